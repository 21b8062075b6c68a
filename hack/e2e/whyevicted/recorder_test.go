package whyevicted_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// recorder is a running --watch --record.
type recorder struct {
	file     string
	process  *exec.Cmd
	reports  chan *v1.Explanation
	warnings strings.Builder
}

func (k kubectl) record(t *testing.T, target string) *recorder {
	r := &recorder{file: filepath.Join(t.TempDir(), "evidence.jsonl"), reports: make(chan *v1.Explanation, 1000)}
	r.process = k(admin).Command(t.Context(), "kubectl", append(strings.Fields("why-evicted -o json --watch "+target), "--record", r.file)...)
	r.process.Stderr = &r.warnings
	output, err := r.process.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := r.process.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(r.reports)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			report := new(v1.Explanation)
			if json.Unmarshal(lines.Bytes(), report) != nil {
				return // each line must be a whole document
			}
			r.reports <- report
		}
	}()
	return r
}

func (r *recorder) next(t *testing.T) *v1.Explanation {
	t.Helper()
	select {
	case report, isOpen := <-r.reports:
		if isOpen {
			return report
		}
	case <-time.After(45 * time.Second):
	}
	r.kill()
	t.Fatalf("the watch reported nothing more: %s", &r.warnings)
	return nil
}

// kill gives it no chance to finish its file, and returns the verdicts that were not read yet.
func (r *recorder) kill() (pods []v1.ExplainedPod) {
	_ = r.process.Process.Kill() // it may have ended
	for report := range r.reports {
		pods = append(pods, report.Pods...)
	}
	_ = r.process.Wait()
	return pods
}

// flightRecorder restarts the API server, so nothing else may run beside it.
func flightRecorder(t *testing.T, p *plane) {
	spec := p.room(t, "flight")
	p.apply(t, workload("Deployment", "flight", "web", "replicas: 1", spec), pod("flight", "tainted", spec))
	p.placed(t, "flight", 2)
	watch := p.record(t, "-n flight")
	if first := watch.next(t); first.Outcome != v1.OutcomeHealthy || first.Undisturbed != 2 {
		t.Fatalf("at the start: %+v", first)
	}

	p.do(t, "alice", "scale deploy/web --replicas=0 -n flight")
	scaled := want{cause: v1.CauseScaleDown}
	if err := scaled.check(watch.next(t)); err != nil {
		t.Fatal(err)
	}
	p.finish(t, "flight")

	if err := p.RestartAPIServer(t.Context(), func() { time.Sleep(time.Second) }); err != nil {
		t.Fatal(err)
	}
	p.do(t, "alice", "taint node flight repair:NoExecute")
	tainted := want{cause: v1.CauseTaint, says: []string{"repair:NoExecute"}}
	if err := tainted.check(watch.next(t)); err != nil {
		t.Fatal(err)
	}
	if watch.kill(); !strings.Contains(watch.warnings.String(), "lost the connection") {
		t.Errorf("the watch did not warn: %s", &watch.warnings)
	}

	p.expect(t, admin, "deploy/web --offline --from "+watch.file, scaled)
	p.expect(t, admin, "tainted --offline --from "+watch.file, tainted)
	recorded, err := os.ReadFile(watch.file)
	if err != nil || strings.Contains(string(recorded), "hunter2") || !strings.Contains(string(recorded), `"TOKEN"`) {
		t.Errorf("the recording must name the variable, and not its value: %v", err)
	}
}
