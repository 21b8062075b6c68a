package scripts

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// replayed PLUGIN ARG... takes a capture, and checks that the command finds in
// it, with no kubeconfig, what it finds in the cluster. It leaves the latter's JSON as the output.
func replayed(ts *testscript.TestScript, _ bool, args []string) {
	_ = os.Remove(ts.MkAbs("replayed.gz"))
	ts.Check(ts.Exec("kubectl", "fix", "capture", "replayed.gz"))
	command := append(slices.Clone(args), "-o", "json")
	run := func(flags ...string) string {
		err := ts.Exec("kubectl", slices.Concat(command, flags)...)
		return fmt.Sprintf("exit code %d\n%s", lab.ExitCode(err), gist(ts))
	}
	if got, want := run("--from", "replayed.gz", "--kubeconfig", os.DevNull), run(); got != want {
		ts.Fatalf("the capture gives\n%s\nand the cluster\n%s", got, want)
	}
}

// gist leaves out the words that tell of ages and counts, which move on.
func gist(ts *testscript.TestScript) string {
	var document struct {
		v1.Report
		Pods []v1.ExplainedPod
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	var lines []string
	for _, f := range document.Findings {
		lines = append(lines, fmt.Sprintln(f.ID, f.Code, f.Severity, f.Confidence, f.Subject, f.CausedBy, len(f.Affected), len(f.Evidence)))
		for _, remedy := range f.Remedies {
			lines = append(lines, fmt.Sprintln(" ", remedy.Name, remedy.Risks, len(remedy.Actions)))
		}
	}
	for _, pod := range document.Pods {
		lines = append(lines, fmt.Sprintln(pod.UID, pod.Cause, pod.Confidence))
	}
	for _, gap := range document.Gaps {
		lines = append(lines, fmt.Sprintln("gap:", gap.What, gap.Reason))
	}
	return strings.Join(lines, "")
}
