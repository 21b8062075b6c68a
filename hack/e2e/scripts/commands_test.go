package scripts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

func commands() map[string]command {
	return map[string]command{
		"fix": fix, "k": kubectl, "until": until, "gone": gone, "field": field, "keep": keep, "writes": writes,
		"replayed": replayed, "runbook": runbook, "replace": replace, "follow": follow, "terminal": terminal,
		"crd": crd, "make": makeObject, "restarted": restarted, "operator": operator, "stuck-dask": stuckDask,
		"webhook": webhook, "comeback": comeback, "apiservice": apiService,
	}
}

// shellOf runs programs as the script would now, but leaves its standard input and output alone.
func shellOf(ts *testscript.TestScript) lab.Shell {
	shell := lab.Shell{Dir: ts.MkAbs(".")}
	for _, name := range []string{"PATH", "HOME", "KUBECONFIG", "KUBECACHEDIR", "XDG_STATE_HOME", "TERM", "NO_COLOR"} {
		shell = shell.With(name + "=" + ts.Getenv(name))
	}
	return shell
}

func checkExitCode(ts *testscript.TestScript, got int, want string) {
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
}

// fix CODE ARG... runs `kubectl fix` with the roles that the manual names for the command, and checks its exit code.
func fix(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) > 1 && !slices.Contains(args, "--as") {
		defer assume(ts, args[1])()
	}
	err := ts.Exec("kubectl", append([]string{"fix"}, args[1:]...)...)
	checkExitCode(ts, lab.ExitCode(err), args[0])
}

// k ARG... runs kubectl, and does not wait for deletions.
func kubectl(ts *testscript.TestScript, negated bool, args []string) {
	if args[0] == "delete" {
		args = append(args, "--wait=false")
	}
	if err := ts.Exec("kubectl", args...); (err != nil) != negated {
		ts.Fatalf("kubectl: error is %v", err)
	}
}

// until REGEXP ARG... repeats kubectl until its output matches. It runs no plugin.
func until(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(lab.CheckWait(args[1:]))
	pattern := regexp.MustCompile(args[0])
	ts.Check(lab.Until(context.Background(), func() error {
		_ = ts.Exec("kubectl", args[1:]...)
		if !pattern.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			return errors.New("no match for " + args[0])
		}
		return nil
	}))
}

// gone ARG... checks at once that `kubectl get` finds no such object, or negated that it does.
func gone(ts *testscript.TestScript, negated bool, args []string) {
	err := ts.Exec("kubectl", append([]string{"get", "-o", "name"}, args...)...)
	if isGone := err != nil && strings.Contains(ts.ReadFile("stderr"), "NotFound"); (negated && err != nil) || (!negated && !isGone) {
		ts.Fatalf("unexpected: error is %v", err)
	}
}

func extract(ts *testscript.TestScript, path string) string {
	var document any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	ts.Check(decoder.Decode(&document))
	if decoder.More() {
		ts.Fatalf("more than one document")
	}
	ts.Check(checkSchema(document))
	template := jsonpath.New("").AllowMissingKeys(true)
	ts.Check(template.Parse("{" + path + "}"))
	var value bytes.Buffer
	ts.Check(template.Execute(&value, document))
	return value.String()
}

// field JSONPATH WORD... checks a value in the last output. With ~ as the first word, the next is a regexp.
func field(ts *testscript.TestScript, negated bool, args []string) {
	got, want := extract(ts, args[0]), strings.Join(args[1:], " ")
	matches := got == want
	if len(args) > 2 && args[1] == "~" {
		matches = regexp.MustCompile(args[2]).MatchString(got)
	}
	if matches == negated {
		ts.Fatalf("%s is %q, want %q (negated: %t)", args[0], got, want, negated)
	}
}

// keep VARIABLE JSONPATH stores a value of the last output.
func keep(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], extract(ts, args[1])) }

// replace FROM TO OLD NEW copies a file, with every OLD replaced.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[2]) {
		ts.Fatalf("%s lacks %q", args[0], args[2])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(strings.ReplaceAll(content, args[2], args[3])), 0o600))
}

// writes [VERB:RESOURCE/NAME]... checks, in the API server's audit log, all
// that the plugin has changed for this script since the last such check.
func writes(ts *testscript.TestScript, _ bool, want []string) {
	w := worldOf(ts)
	all, err := w.AuditLog().Writes(context.Background())
	ts.Check(err)
	var own []string
	for _, write := range all {
		if write.Succeeded() && scriptOf(write.User.Username) == w.name {
			own = append(own, write.Verb+":"+write.Target())
		}
	}
	got := own[w.checkedWrites:]
	w.checkedWrites = len(own)
	if !slices.Equal(got, want) {
		ts.Fatalf("the plugin wrote %q, want %q", got, want)
	}
}

// scriptOf takes a script's user, its guest, or one of its service accounts.
func scriptOf(username string) string {
	user, _, _ := strings.Cut(strings.TrimPrefix(username, "system:serviceaccount:"+accounts+":"), ".")
	return strings.TrimSuffix(user, "-guest")
}
