package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
)

const (
	// eagerLooks is how many steps each get a fresh look. Later steps share one,
	// so that a plan of thousands does not read the cluster thousands of times.
	eagerLooks = 10
	// A shared look lasts for a second, or on a large cluster for this many times what it cost.
	leastLookLife  = time.Second
	lookLifeByCost = 4
)

// rechecker looks again during a repair, for a risk that the user has not accepted.
type rechecker struct {
	*diagnosis.Recheck
	newEnv func() (*diagnosis.Env, error)

	check   diagnosis.StepCheck
	looks   int
	expires time.Time
}

// precheck returns the test that each step must pass just before it is sent, or nil.
func (r *repairer) precheck(agreed []v1.Risk) diagnosis.StepCheck {
	recheck := r.Definition.Recheck
	if recheck == nil || slices.Contains(agreed, recheck.Risk) || slices.Contains(r.Preference.Accepted, recheck.Risk) {
		return nil
	}
	newEnv := func() (*diagnosis.Env, error) {
		return diagnosis.NewEnv(r.newSource(), diagnosis.Request{Scope: r.Scope, Commands: r.Commands})
	}
	return (&rechecker{Recheck: recheck, newEnv: newEnv}).admit
}

func (c *rechecker) admit(ctx context.Context, step v1.Action) error {
	if !c.Concerns(step) {
		return nil
	}
	var err error
	if c.looks >= eagerLooks && time.Now().Before(c.expires) {
		err = c.check(ctx, step)
	} else {
		err = c.lookAgain(ctx, step)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("it needs the risk %s, which the plan did not have: %w", c.Risk, err)
	}
}

func (c *rechecker) lookAgain(ctx context.Context, step v1.Action) error {
	started := time.Now()
	env, err := c.newEnv()
	if err != nil {
		return err
	}
	c.check, c.looks = c.Start(env), c.looks+1
	err = c.check(ctx, step)
	c.expires = time.Now().Add(max(leastLookLife, lookLifeByCost*time.Since(started)))
	return err
}
