package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
)

// Each step takes 10 ms. A look sees the cluster as it was when the look began.
func TestALongRepairLooksAgainAsItGoes(t *testing.T) {
	const steps, never = 2000, 2001
	for _, c := range []struct{ backDuring, stopsAt, looks int }{{2, 3, 3}, {500, 510, 15}, {never, never, 29}} {
		synctest.Test(t, func(t *testing.T) {
			step := 1
			start := func(*diagnosis.Env) diagnosis.StepCheck {
				var objection error
				if step > c.backDuring {
					objection = errors.New("it is back")
				}
				return func(context.Context, v1.Action) error { return objection }
			}
			checker := &rechecker{
				Recheck: &diagnosis.Recheck{Concerns: func(v1.Action) bool { return true }, Start: start},
				newEnv:  func() (*diagnosis.Env, error) { return &diagnosis.Env{}, nil },
			}
			for ; step <= steps && checker.admit(t.Context(), v1.Action{}) == nil; step++ {
				time.Sleep(10 * time.Millisecond)
			}
			if step != c.stopsAt || checker.looks != c.looks {
				t.Errorf("%+v: it stopped at step %d, after %d looks", c, step, checker.looks)
			}
		})
	}
}
