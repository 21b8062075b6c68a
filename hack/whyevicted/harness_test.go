// Package whyevicted_test runs the built plugin, through kubectl, on real clusters.
package whyevicted_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var (
	release  = flag.String("release", "", "the Kubernetes release to test on, in place of the current one")
	patience = flag.Duration("patience", 45*time.Second, "how long a verdict may take to come true")
)

// kubectl makes a command that runs as the user.
type kubectl func(ctx context.Context, user string, args ...string) *exec.Cmd

func (k kubectl) try(t testing.TB, user, stdin, line string) (string, error) {
	command := k(t.Context(), user, strings.Fields(line)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", line, err, &stderr)
	}
	return string(output), err
}

func (k kubectl) do(t testing.TB, user, line string) string {
	t.Helper()
	output, err := k.try(t, user, "", line)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func (k kubectl) apply(t testing.TB, user string, manifests ...string) {
	t.Helper()
	eventually(t, *patience, func() error { // a namespace's service account takes a moment
		_, err := k.try(t, user, "---\n"+strings.Join(manifests, "\n---\n"), "apply -f -") // without the dashes, an old kubectl takes it for JSON
		return err
	})
}

func eventually(t testing.TB, limit time.Duration, attempt func() error) {
	t.Helper()
	var last error
	if err := wait.PollUntilContextTimeout(t.Context(), 700*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	}); err != nil {
		t.Fatal(last)
	}
}

// why also checks that the exit code matches the outcome.
func (k kubectl) why(t testing.TB, user, line string) (*v1.Explanation, error) {
	output, err := k.try(t, user, "", "why-evicted -o json "+line)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	}
	explanation := new(v1.Explanation)
	if json.Unmarshal([]byte(output), explanation) != nil || explanation.Outcome.ExitCode() != code {
		return nil, fmt.Errorf("why-evicted %s: exit code %d (%w) with %s", line, code, err, output)
	}
	return explanation, nil
}

// want is the verdict on every pod that is listed.
type want struct {
	cause     v1.Cause
	mechanism v1.Mechanism
	actor     string
	// says must be in the summary, the chain or what was ruled out.
	says []string
	// pods is 1 unless set.
	pods int
}

func (w want) check(explanation *v1.Explanation) error {
	printed, _ := json.MarshalIndent(explanation, "", " ")
	isExplained := explanation.Outcome == v1.OutcomeExplained
	if len(explanation.Pods) != max(w.pods, 1) || isExplained == (w.cause == v1.CauseUnknown) {
		return fmt.Errorf("want %+v, got %.6000s", w, printed)
	}
	for _, pod := range explanation.Pods {
		words := fmt.Sprint(pod.Summary, pod.Chain, pod.RuledOut, pod.Notes)
		isSilent := slices.ContainsFunc(w.says, func(part string) bool { return !strings.Contains(words, part) })
		if pod.Cause != w.cause || pod.Actor != w.actor || (w.mechanism != "" && pod.Mechanism != w.mechanism) || isSilent {
			printed, _ = json.MarshalIndent(pod, "", " ")
			return fmt.Errorf("want %+v, got %s", w, printed)
		}
	}
	return nil
}

// expect waits for the verdict, as controllers and audit logs take a moment.
func (k kubectl) expect(t *testing.T, user, line string, w want) (explanation *v1.Explanation) {
	t.Helper()
	eventually(t, *patience, func() (err error) {
		if explanation, err = k.why(t, user, line); err != nil {
			return err
		}
		return w.check(explanation)
	})
	if testing.Verbose() {
		output, _ := k.try(t, user, "", "why-evicted "+line)
		t.Logf("$ kubectl why-evicted %s\n%s", line, output)
	}
	return explanation
}

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func pod(namespace, name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {%s}}", namespace, name, spec)
}

func workload(kind, namespace, name, spec, podSpec string) string {
	version, selector := "apps/v1", "selector: {matchLabels: {app: "+name+"}}, "
	if kind == "Job" {
		version, selector, podSpec = "batch/v1", "", "restartPolicy: Never, "+podSpec
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%stemplate: {metadata: {labels: {app: %[4]s}}, spec: {%[6]s}}, %[7]s}}",
		version, kind, namespace, name, selector, podSpec, spec)
}
