package execute

import (
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
)

const (
	// relaxedTime bounds all waiting while anything is relaxed, whatever the steps' timeouts are.
	relaxedTime = 90 * time.Second
	// timeoutsPerRun bounds all waiting in a run, as a multiple of its longest timeout.
	timeoutsPerRun = 10
)

// waitBudget decides how long the steps of one run may wait for controllers.
type waitBudget struct {
	left         time.Duration
	relaxedUntil time.Time
	// since and until are those of the current step, and zero if it has not had to wait.
	since, until time.Time
}

func newWaitBudget(steps []v1.Action) waitBudget {
	var longest time.Duration
	for _, step := range steps {
		longest = max(longest, action.Timeout(step))
	}
	return waitBudget{left: timeoutsPerRun * longest}
}

// allows reports whether the current step may go on waiting. The first call starts its time.
func (b *waitBudget) allows(timeout time.Duration, isRelaxed bool) bool {
	now := time.Now()
	if b.since.IsZero() {
		b.since, b.until = now, now.Add(min(timeout, b.left))
	}
	if !isRelaxed {
		return now.Before(b.until)
	}
	if b.relaxedUntil.IsZero() {
		b.relaxedUntil = now.Add(relaxedTime)
	}
	return now.Before(b.until) && now.Before(b.relaxedUntil)
}

// endStep takes the current step's waiting out of the budget.
func (b *waitBudget) endStep() {
	if !b.since.IsZero() {
		b.left -= time.Since(b.since)
	}
	b.since, b.until = time.Time{}, time.Time{}
}
