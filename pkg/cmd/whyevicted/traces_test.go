package whyevicted_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/whyevicted"
)

// The traces count seconds from this moment. They are about pods in "shop" on node "n1".
var epoch = time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC)

func at(second int) string {
	return epoch.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
}

func line(manifest string, args ...any) string {
	converted, err := yaml.YAMLToJSON(fmt.Appendf(nil, manifest, args...))
	if err != nil {
		panic(err)
	}
	return string(converted)
}

// event is about "Kind/name", or "Kind/name/uid".
func event(second int, about, reason, message string) string {
	parts := append(strings.Split(about, "/"), "")
	return line("{kind: Event, metadata: {}, involvedObject: {kind: %s, namespace: shop, name: %s, uid: %q}, reason: %q, message: %q, lastTimestamp: %q}",
		parts[0], parts[1], parts[2], reason, message, at(second))
}

func born(second int, pod string) string {
	name, _, _ := strings.Cut(pod, "/")
	return event(second, "Pod/"+pod, "Scheduled", "Successfully assigned shop/"+name+" to n1")
}

func killing(second int, pod string) string {
	return event(second, "Pod/"+pod, "Killing", "Stopping container app")
}

// request is about "resource/name", or "resource/name/subresource".
func request(second int, user, verb, about string, code int, body string) string {
	parts := append(strings.Split(about, "/"), "")
	namespace := map[bool]string{false: "shop"}[parts[0] == "nodes" || parts[0] == "namespaces"]
	return line("{auditID: a, stage: ResponseComplete, verb: %s, user: {username: %q}, objectRef: {resource: %s, namespace: %q, name: %s, subresource: %q}, "+
		"responseStatus: {code: %d}, requestReceivedTimestamp: %q, %s}", verb, user, parts[0], namespace, parts[1], parts[2], code, at(second), body)
}

func account(name string) string { return "system:serviceaccount:kube-system:" + name }

func klog(second int, message string) string {
	return "I" + epoch.Add(time.Duration(second)*time.Second).Format("0102 15:04:05.000000") + "       1 file.go:1] " + message
}

// saved is the pod "web" as kubectl would print it.
func saved(container, status string) string {
	return line("{kind: Pod, metadata: {namespace: shop, name: web, uid: u1, creationTimestamp: %q}, spec: {nodeName: n1, containers: [{name: app, %s}]}, status: {%s}}", at(0), container, status)
}

func exit(second, code int, reason string) string {
	return fmt.Sprintf("containerStatuses: [{name: app, restartCount: 1, lastState: {terminated: {exitCode: %d, reason: %s, startedAt: %q, finishedAt: %q}}}]", code, reason, at(second-60), at(second))
}

// resumed adds to an exit that the container runs again.
func resumed(second int, exit string) string {
	return strings.Replace(exit, "lastState:", fmt.Sprintf("state: {running: {startedAt: %q}}, lastState:", at(second)), 1)
}

func finished(second int) string {
	return "phase: Succeeded, " + strings.NewReplacer("lastState", "state", "restartCount: 1", "restartCount: 0").Replace(exit(second, 0, "Completed"))
}

// recorded is an object as --record would have written it at that time.
func recorded(second int, object string) string {
	annotations := fmt.Sprintf(`"metadata":{"annotations":{"kubectl-fix/record":"v1","kubectl-fix/seen":%q},`, at(second))
	return strings.Replace(strings.Replace(object, `"metadata":{`, annotations, 1), ",}", "}", 1)
}

func disrupted(second int, reason, message string) string {
	return fmt.Sprintf("conditions: [{type: DisruptionTarget, status: 'True', reason: %s, message: %q, lastTransitionTime: %q}]", reason, message, at(second))
}

// terminating adds a deletion to a saved pod.
func terminating(second int, pod string) string {
	return strings.Replace(pod, `"metadata":{`, fmt.Sprintf(`"metadata":{"deletionTimestamp":%q,"deletionGracePeriodSeconds":30,`, at(second+30)), 1)
}

type result struct {
	code           int
	stdout, stderr string
}

func run(t testing.TB, stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := whyevicted.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func explain(t testing.TB, target string, trace []string, flags ...string) *v1.Explanation {
	t.Helper()
	got := run(t, strings.Join(trace, "\n")+"\n", append([]string{target, "--offline", "--from", "-", "-o", "json"}, flags...)...)
	explanation := new(v1.Explanation)
	if err := json.Unmarshal([]byte(got.stdout), explanation); err != nil || got.stderr != "" || got.code != explanation.Outcome.ExitCode() {
		t.Fatalf("%v: %+v", err, got)
	}
	return explanation
}
