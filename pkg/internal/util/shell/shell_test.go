package shell

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestAShellReadsBackTheSameWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"`, "$(echo x)", "`echo x`", "a;b", "*", "~", "#", "a\nb", `\`, "{a,b}", "k=v", "=x", "!"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+Join(Values(words...)...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoValueBecomesAFlag(t *testing.T) {
	for _, name := range []string{"--all", "-A", "--", "--save-plan=notes.txt", "-n", "\x00--all", "-", "plain"} {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		namespace, all := flags.StringP("namespace", "n", "", ""), flags.BoolP("all", "A", false, "")
		err := flags.Parse(Arguments("annotate", Value(name), "-n", Value(name), "a=b", Value(name)))
		name = strings.TrimPrefix(name, "\x00")
		if err != nil || *all || *namespace != name || !slices.Equal(flags.Args(), []string{"annotate", name, "a=b", name}) {
			t.Errorf("%q: %v, with the namespace %q, --all=%t and the operands %q", name, err, *namespace, *all, flags.Args())
		}
	}
}

func TestCommandsKeepTheirFlagsBeforeTheOperands(t *testing.T) {
	commands := Commands{Connection: []string{"--context", "prod"}}
	for _, c := range [][2]string{
		{commands.Fix("node", Value("--save-plan=notes.txt")), "kubectl fix node --context prod -- --save-plan=notes.txt"},
		{commands.On("describe", v1.ObjectRef{Kind: "--all", Name: "a", Namespace: "-A"}), "kubectl describe -n=-A --context prod -- --all/a"},
		{commands.Helm("upgrade", Value("--dry-run"), "chart", "--version", "1"), "helm upgrade --version 1 --kube-context prod -- --dry-run chart"},
		{Join("aws", "--role-name", Value("--debug")), "aws --role-name=--debug"},
		{Join("etcdctl", "--key="+Value("a"), Value("--debug")), "etcdctl --key=a -- --debug"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestNobodyConvertsAStringPastValue(t *testing.T) {
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		code, err := os.ReadFile(path)
		if strings.Contains(string(code), "shell.Word"+"(") {
			t.Errorf("%s converts a string to a Word: use shell.Value", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
