package whyevicted_test

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// flightRecorder restarts the API server, so nothing else may run beside it.
func flightRecorder(t *testing.T, p *plane) {
	spec := p.room(t, "flight")
	p.apply(t, admin, workload("Deployment", "flight", "web", "replicas: 1", spec), pod("flight", "tainted", spec))
	p.placed(t, "flight", 2)
	file := filepath.Join(t.TempDir(), "flight.jsonl")
	watch := p.kubectl(t.Context(), admin, "why-evicted", "-n", "flight", "--watch", "--record", file, "-o", "json")
	var warnings strings.Builder
	watch.Stderr = &warnings
	output, err := watch.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(3**patience, func() { _ = watch.Process.Kill() })
	defer timer.Stop()
	lines := bufio.NewScanner(output)
	next := func() *v1.Explanation {
		t.Helper()
		explanation := new(v1.Explanation)
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), explanation) != nil {
			t.Fatalf("the watch printed %q", lines.Text())
		}
		return explanation
	}
	if first := next(); first.Outcome != v1.OutcomeHealthy || first.Undisturbed != 2 {
		t.Fatalf("at the start: %+v", first)
	}

	p.do(t, "alice", "scale deploy/web --replicas=0 -n flight")
	scaled := want{cause: v1.CauseScaleDown}
	if err := scaled.check(next()); err != nil {
		t.Fatal(err)
	}
	p.finish(t, "flight")

	if err := p.RestartAPIServer(t.Context(), func() { time.Sleep(time.Second) }); err != nil {
		t.Fatal(err)
	}
	p.do(t, "alice", "taint node flight repair:NoExecute")
	tainted := want{cause: v1.CauseTaint, says: []string{"repair:NoExecute"}}
	if err := tainted.check(next()); err != nil {
		t.Fatal(err)
	}
	_ = watch.Process.Kill()
	if _ = watch.Wait(); !strings.Contains(warnings.String(), "lost the connection") {
		t.Errorf("the watch did not warn: %s", &warnings)
	}

	p.expect(t, admin, "deploy/web --offline --from "+file, scaled)
	p.expect(t, admin, "tainted --offline --from "+file, tainted)
	recorded, err := os.ReadFile(file)
	if err != nil || strings.Contains(string(recorded), "hunter2") || !strings.Contains(string(recorded), `"TOKEN"`) {
		t.Errorf("the recording must name the variable, and not its value: %v", err)
	}
	if folder := os.Getenv("KEEP_EVIDENCE"); folder != "" {
		keep(t, folder, file, p.AuditLog())
	}
}
