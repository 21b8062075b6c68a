package fix

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

// These files are model-written.
const (
	describedCrash = `Name:         web-1
Namespace:    shop
Node:         n1/192.0.2.1
Status:       Running
Controlled By:  ReplicaSet/web
Containers:
  app:
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       Error
      Exit Code:    1
    Restart Count:  5
Events:       <none>
`
	wrongProcessor = "exec /app: exec format error\n"
	kubeletLog     = `E0304 10:00:00.000000   1 kubelet_node_status.go:92] "Unable to register node with API server" err="Unauthorized" node="n1"` + "\n"
	failedJoin     = "[preflight] Running pre-flight checks\n[check-etcd] Checking that the etcd cluster is healthy\n" +
		"error execution phase check-etcd: error syncing endpoints with etc: dial tcp 192.0.2.1:2379: connect: no route to host\n"
)

// fixFile gives the content as a file and on standard input, which must come to the same.
func fixFile(t *testing.T, content string, args ...string) (report v1.Report, stderr string) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var outcomes []v1.Outcome
	for _, from := range []string{"-", path} {
		var out, errOut strings.Builder
		report = v1.Report{}
		code := Plugin{}.Run(t.Context(), append(args, "-o", "json", "--from", from), terminal.Streams{In: strings.NewReader(content), Out: &out, Err: &errOut})
		if err := json.Unmarshal([]byte(out.String()), &report); err != nil || code != report.Outcome.ExitCode() {
			t.Fatalf("exit code %d, %v:\n%s%s", code, err, &out, &errOut)
		}
		outcomes, stderr = append(outcomes, report.Outcome), errOut.String()
	}
	if outcomes[0] != outcomes[1] {
		t.Errorf("from standard input and from a file: %q", outcomes)
	}
	return report, stderr
}

func TestAFileFindsItsDiagnosis(t *testing.T) {
	for name, c := range map[string]struct {
		content, command string
		code             v1.Code
	}{
		"a crash log":               {wrongProcessor, "crashloop", v1.CodeCrashArchitecture},
		"an error of no known kind": {"starting\npanic: oh no\n", "crashloop", v1.CodeCrashUnexplained},
		"a kubelet's log":           {kubeletLog, "node", v1.CodeNodeCannotRegister},
		"a failed join":             {failedJoin, "crashloop", v1.CodeCrashKnownError},
		"a described pod":           {strings.Replace(describedCrash, "Error", "OOMKilled", 1), "crashloop", v1.CodeCrashOutOfMemory},
		"a pod's last words":        {strings.Replace(describedCrash, "      Exit", "      Message:  starting\n"+wrongProcessor+"      Exit", 1), "crashloop", v1.CodeCrashArchitecture},
		"a ticket with pod and log": {"It fails:\n```\n" + describedCrash + "```\nIts log:\n```\n" + wrongProcessor + "```\n", "crashloop", v1.CodeCrashArchitecture},
	} {
		report, stderr := fixFile(t, c.content)
		if report.Scope.Command != c.command || len(report.Findings) != 1 || report.Findings[0].Code != c.code || !strings.Contains(stderr, "kubectl fix "+c.command+" --from") {
			t.Errorf("%s: got %+v\n%s", name, report, stderr)
		}
	}
}

func TestAFileForNoDiagnosisSaysWhatToRun(t *testing.T) {
	for content, want := range map[string]string{
		`{"auditID":"a","verb":"delete","user":{}}`:                             "kubectl why-evicted --offline --from",
		"Name: web\nNamespace: shop\nNode: n1\nStatus: Failed\nReason: Evicted": "kubectl why-evicted --offline --from",
		"NAME  READY  STATUS\nweb   0/1    Error\n":                             "looks like the table of `kubectl get pods`",
		`{"AutoScalingGroups": []}`:                                             "Running: kubectl fix autoscaler",
		`{"Role": {"AssumeRolePolicyDocument": {}}}`:                            "Running: kubectl fix irsa",
	} {
		if report, stderr := fixFile(t, content); report.Outcome != v1.OutcomeError || !strings.Contains(stderr, want) {
			t.Errorf("%q: got %s, want %q in\n%s", content, report.Outcome, want, stderr)
		}
	}
}

func TestASavedPodIsNeverHealthy(t *testing.T) {
	const ready = "Name: web\nNamespace: shop\nNode: n1\nStatus: Running\nContainers:\n  app:\n    State: Running\n    Ready: True\nConditions:\n  Ready True\n"
	if report, _ := fixFile(t, ready, "crashloop"); report.Outcome != v1.OutcomeInconclusive || len(report.Findings) > 0 {
		t.Errorf("got %+v", report)
	}
	if report, _ := fixFile(t, ready, "crashloop", "other"); report.Outcome != v1.OutcomeError {
		t.Errorf("for a pod that is not in the file: %+v", report)
	}
}

func TestPodsOfTwoOwnersAreTwoFindings(t *testing.T) {
	report, _ := fixFile(t, describedCrash+strings.ReplaceAll(describedCrash, "web", "api"), "crashloop")
	if len(report.Findings) != 2 {
		t.Errorf("got %+v", report.Findings)
	}
}
