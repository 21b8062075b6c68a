package engine

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/live"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/execute"
)

// The ReplicaSet still counts the removed pod at the first look, and has its replacement at the third.
func TestACheckThatHeldTooEarlyIsAwaitedAgain(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	var isWritten atomic.Bool
	var looksAtPod, looksAtOwner atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "replicasets") {
			ready := 1
			if looksAtOwner.Add(1) == 2 {
				ready = 0
			}
			fmt.Fprintf(w, `{"apiVersion":"apps/v1","kind":"ReplicaSet","spec":{"replicas":1},"status":{"readyReplicas":%d}}`, ready)
			return
		}
		if isWritten.Load() && strings.Contains(r.URL.Path, "pods") && looksAtPod.Add(1) > 1 {
			w.Header().Set("Audit-Id", "1")
			w.WriteHeader(http.StatusNotFound)
		}
		if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") {
			isWritten.Store(true)
		}
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Pod","metadata":{"uid":"1","deletionTimestamp":"2020-01-01T00:00:00Z","finalizers":["hold"]}}`)
	}))
	defer server.Close()
	connection, err := kube.Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pod, owner := source.Pods.Named("shop", "web-1"), source.ReplicaSets.Named("shop", "web")
	diagnose := func(context.Context, *diagnosis.Env) (result diagnosis.Result, _ error) {
		if !isWritten.Load() {
			result.Findings = []v1.Finding{{
				ID:       "stuck",
				Verify:   []v1.Check{verify.Gone(pod), {Object: owner, State: v1.StateReady}},
				Remedies: []v1.Remedy{{Automatic: true, Actions: []v1.Action{action.RemoveFinalizer(pod, "hold", "")}}},
			}}
		}
		return result, nil
	}
	cluster := Cluster{API: live.Cluster{Connection: connection}, Server: execute.Connected(connection)}
	question := Question{Definition: &diagnosis.Definition{Diagnose: diagnose}, Timeout: time.Minute, Progress: func(string) {}}
	if report := Repair(t.Context(), cluster, question, Options{Apply: true, Yes: true}); report.Outcome != v1.OutcomeRepaired {
		t.Errorf("%s: %s", report.Outcome, report.Message)
	}
}
