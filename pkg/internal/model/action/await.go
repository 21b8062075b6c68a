package action

import (
	"fmt"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// DefaultTimeout is how long a step may wait if it names no time of its own.
const DefaultTimeout = 90 * time.Second

// Await waits for a check to hold, and holds back the later steps of its remedy.
// Other remedies make their writes first, as far as their own order allows.
func Await(check v1.Check) v1.Action {
	summary := fmt.Sprintf("wait until %s is %s", text.Place(check.Object), check.State)
	switch check.State {
	case v1.StateSwept:
		summary = fmt.Sprintf("wait until %s is emptied", text.Place(check.Object))
	case v1.StateEquals:
		summary = fmt.Sprintf("wait until %s of %s is %s", check.Field, text.Place(check.Object), text.Clip(string(check.Value)))
		if check.Value == nil {
			summary = fmt.Sprintf("wait until %s has no %s", text.Place(check.Object), check.Field)
		}
	default:
	}
	return v1.Action{
		Kind: v1.ActionAwait, Stage: v1.StageAwait, Target: check.Object, Summary: summary,
		Until: check.State, Finalizer: check.Finalizer, Field: check.Field, To: check.Value,
	}
}

// AwaitRepairs is an Await for a check that needs only the run's repairs.
// It comes before the nudges and follow-ups of other remedies, which may gain from it too.
func AwaitRepairs(check v1.Check) v1.Action {
	step := Await(check)
	step.Stage = v1.StageNudge
	return step
}

// Awaited is the check that an await action waits for.
func Awaited(step v1.Action) v1.Check {
	return v1.Check{Object: step.Target, State: step.Until, Finalizer: step.Finalizer, Field: step.Field, Value: step.To}
}

// Within gives a step that waits a timeout of its own, rounded up to seconds.
func Within(timeout time.Duration, step v1.Action) v1.Action {
	step.TimeoutSeconds = int((timeout + time.Second - 1) / time.Second)
	return step
}

// Timeout is how long the step may wait.
func Timeout(step v1.Action) time.Duration {
	if step.TimeoutSeconds <= 0 {
		return DefaultTimeout
	}
	return time.Duration(step.TimeoutSeconds) * time.Second
}
