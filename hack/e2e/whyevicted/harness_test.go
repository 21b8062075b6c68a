// Package whyevicted_test runs the built plugin, through kubectl, on real clusters.
package whyevicted_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var release = flag.String("release", "", "the Kubernetes release to test on, in place of the current one")

const admin = lab.Admin

// kubectl gives each user's shell.
type kubectl func(user string) lab.Shell

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (k kubectl) do(t testing.TB, user, line string) string {
	t.Helper()
	output, err := k(user).Kubectl(t.Context(), "", strings.Fields(line)...)
	must(t, err)
	return output
}

func (k kubectl) apply(t testing.TB, manifests ...string) {
	t.Helper()
	must(t, k(admin).Apply(t.Context(), manifests...))
}

// await repeats a kubectl command until the pattern matches all that it prints.
func (k kubectl) await(t testing.TB, line, pattern string) {
	t.Helper()
	must(t, k(admin).Await(t.Context(), pattern, strings.Fields(line)...))
}

// awaitEvent waits for an event with these fields, as components send theirs some time after they act.
func (k kubectl) awaitEvent(t testing.TB, namespace, fields string) {
	t.Helper()
	k.await(t, "get events -o name -n "+namespace+" --field-selector "+fields, ".+")
}

// awaitFailedJob waits until the Job's controller has reported its failure for this reason.
func (k kubectl) awaitFailedJob(t testing.TB, namespace, name, reason string) {
	t.Helper()
	k.await(t, "get job/"+name+" -n "+namespace+` -o jsonpath={.status.conditions[?(@.type=="Failed")].reason}`, reason)
	k.awaitEvent(t, namespace, "involvedObject.name="+name+",reason="+reason)
}

// why also checks that the exit code matches the outcome.
func (k kubectl) why(t testing.TB, user, line string) *v1.Explanation {
	t.Helper()
	explanation := new(v1.Explanation)
	must(t, k(user).Run(t.Context(), strings.Fields("why-evicted -o json "+line)...).Decode(explanation))
	return explanation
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

// expect asks once, so first wait for the traces that the verdict rests on.
func (k kubectl) expect(t *testing.T, user, line string, w want) *v1.Explanation {
	t.Helper()
	explanation := k.why(t, user, line)
	if err := w.check(explanation); err != nil {
		t.Fatalf("why-evicted %s: %v", line, err)
	}
	if testing.Verbose() {
		t.Log(k(user).Run(t.Context(), strings.Fields("why-evicted "+line)...))
	}
	return explanation
}

// from is the flag that names the audit log, once that has all the requests so far.
func from(t testing.TB, log lab.AuditLog) string {
	t.Helper()
	must(t, log.Flush(t.Context()))
	return " --from " + log.Path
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
