package compat

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/fix"
	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/whyevicted"
	fixcli "github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/fix"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	whyevictedcli "github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/whyevicted"
)

// flagsWithNames take their values from a list, which completion offers.
var flagsWithNames = []string{"remedy", "accept-risk", "output"}

type plugin struct {
	name string
	root *cobra.Command
	run  func(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int
	home string
}

func TestTheReleasedCommandsAndFlagsAreKept(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "none"))
	t.Setenv("KUBECACHEDIR", "")
	streams := terminal.Streams{Out: io.Discard, Err: io.Discard}
	promises := record{}
	for _, p := range []plugin{
		{"fix", fixcli.Plugin{}.Command(streams), fix.Run, home},
		{"why-evicted", whyevictedcli.Plugin{}.Command(streams), whyevicted.Run, home},
	} {
		p.root.InitDefaultHelpCmd()
		p.addCommand(t, promises, p.root, nil)
	}
	holdAgainstRelease(t, "commands.txt", promises)
}

// addCommand records a command as the user reaches it, with the flags that it inherits.
func (p plugin) addCommand(t *testing.T, promises record, command *cobra.Command, words []string) {
	line := strings.Join(append([]string{p.name}, words...), " ")
	promises[line] = exists
	command.InitDefaultHelpFlag()
	addFlag := func(flag *pflag.Flag) {
		promises[line+" --"+flag.Name] = fmt.Sprintf("%s, shorthand %q, default %q, without a value %q",
			flag.Value.Type(), flag.Shorthand, strings.ReplaceAll(flag.DefValue, p.home, "~"), flag.NoOptDefVal)
		if slices.Contains(flagsWithNames, flag.Name) {
			for _, value := range p.valuesOf(t, words, flag.Name) {
				promises[line+" --"+flag.Name+"="+value] = exists
			}
		}
	}
	command.LocalFlags().VisitAll(addFlag)
	command.InheritedFlags().VisitAll(addFlag)
	for _, child := range command.Commands() {
		for _, name := range append([]string{child.Name()}, child.Aliases...) {
			p.addCommand(t, promises, child, slices.Concat(words, []string{name}))
		}
	}
}

func (p plugin) valuesOf(t *testing.T, words []string, flag string) []string {
	var out strings.Builder
	args := slices.Concat([]string{cobra.ShellCompNoDescRequestCmd}, words, []string{"--" + flag, ""})
	if code := p.run(t.Context(), args, strings.NewReader(""), &out, io.Discard); code != 0 {
		t.Fatalf("%s %q exits with %d", p.name, args, code)
	}
	values, _, _ := strings.Cut(out.String(), ":") // the last line is a directive to the shell
	return strings.Fields(values)
}
