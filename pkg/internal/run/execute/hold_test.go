package execute

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

const webhookSpec = `,"webhooks":[{"name":"b","failurePolicy":"Fail"}]`

func holding(t *testing.T, server *racer, name string) *Executor {
	executor := executorOn(t, server.ServeHTTP)
	executor.HoldFor(v1.Scope{Name: name})
	return executor
}

func TestAnotherRunsRelaxationIsLeftToIt(t *testing.T) {
	for name, c := range map[string]struct {
		timeout time.Duration
		want    v1.Result
	}{
		"it ends":              {time.Hour, v1.ResultAlreadyDone},
		"it outlasts this run": {time.Minute, v1.ResultFailed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &racer{object: thing(`"uid":"1"`, webhookSpec)}
				bypass := action.Relax(target, relaxation, "", "")
				never := action.Await(v1.Check{Object: target, State: v1.StateGone})
				first := []v1.Action{bypass[0], never, bypass[1]}
				ended := make(chan error)
				go func() { ended <- holding(t, server, "first").Run(t.Context(), first, &journal{}, func(string) {}) }()
				synctest.Wait()

				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				second := slices.Clone(bypass[1:])
				err := holding(t, server, "second").Run(ctx, second, &journal{}, func(string) {})
				<-ended
				if second[0].Result != c.want || first[2].Result != v1.ResultDone || strings.Contains(server.object, "Ignore") {
					t.Errorf("first %v, second %v (%v), left %s", results(first), results(second), err, server.object)
				}
			})
		})
	}
}

func TestAKilledRunsRelaxationIsRestored(t *testing.T) {
	for name, c := range map[string]struct {
		scope     string
		ahead     time.Duration
		isUndated bool
		took      time.Duration
	}{
		"by another scope, once its hold is over": {scope: "other", took: holdTime},
		"by its own scope at once":                {scope: "killed"},
		"with a time far ahead":                   {scope: "other", ahead: time.Hour},
		"from an earlier release":                 {scope: "other", isUndated: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, note := &racer{}, relaxation
				if !c.isUndated {
					note.Holder, note.Renewed = holding(t, server, "killed").holder, time.Now().Add(c.ahead)
				}
				annotations := fieldpath.JSON(map[string]string{action.RelaxedAnnotation: string(fieldpath.JSON([]action.Relaxation{note}))})
				server.object = thing(`"uid":"1","annotations":`+string(annotations), strings.Replace(webhookSpec, "Fail", "Ignore", 1))
				start := time.Now()
				err := holding(t, server, c.scope).Run(t.Context(), []v1.Action{action.Restore(target, relaxation)}, &journal{}, func(string) {})
				if took := time.Since(start); err != nil || took != c.took || strings.Contains(server.object, "Ignore") {
					t.Errorf("after %s: %v, left %s", took, err, server.object)
				}
			})
		})
	}
}
