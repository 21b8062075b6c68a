package whyevicted_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// describedPods reads what real kubectl describes of the pods that the other tests have left.
func describedPods(t *testing.T, h *hosts) {
	path := filepath.Join(t.TempDir(), "ticket.md")
	ticket := "```\n$ kubectl describe pods -A\n" + h.do(t, admin, "describe pods -A") + "\n$ kubectl describe nodes\n" + h.do(t, admin, "describe nodes") + "\n```\n"
	must(t, os.WriteFile(path, []byte(ticket), 0o600))
	for name, w := range map[string]want{
		"greedy":    {cause: v1.CauseOOMKilled, says: []string{"32Mi"}},
		"unhealthy": {cause: v1.CauseProbeFailed, actor: "kubelet"},
		"crashing":  {cause: v1.CauseCrashed, says: []string{"code 3"}},
		"late":      {cause: v1.CauseDeadlineExceeded, actor: "kubelet"},
		"oversized": {cause: v1.CauseAdmissionRejected, actor: "kubelet"},
		"hog":       {cause: v1.CauseNodePressure, actor: "kubelet"},
	} {
		t.Run(name, func(t *testing.T) {
			if file := h.expect(t, admin, name+" --offline --from "+path, w).Files[0]; file.SkippedLines > 0 {
				t.Errorf("got %+v", file)
			}
		})
	}
	// Beside the cluster, which has its UID, it is still one pod.
	h.expect(t, admin, "hog -n batch --from "+path, want{cause: v1.CauseNodePressure, actor: "kubelet"})

	var report v1.Report
	must(t, h.Shell().Run(t.Context(), "fix", "--from", path, "-o", "json").Decode(&report))
	if !slices.ContainsFunc(report.Findings, func(f v1.Finding) bool { return f.Subject.Name == "greedy" && f.Code == v1.CodeCrashOutOfMemory }) {
		t.Errorf("got %+v", report)
	}
}
