package execute

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// A run holds what it has relaxed as a controller holds a Lease: it renews its
// note, and other runs restore only once the renewals have stopped.
const (
	renewInterval = 10 * time.Second
	holdTime      = 25 * time.Second
	// renewalManager tells renewals from steps in an audit log.
	renewalManager = kube.Agent + "-renewal"
)

var errHeld = errors.New("another run still needs it relaxed, and will restore it")

// HoldFor names the run's scope. A later run in the same scope takes over what this one relaxes without waiting.
func (e *Executor) HoldFor(scope v1.Scope) {
	digest := sha256.Sum256(fieldpath.JSON([]string{scope.Command, scope.Namespace, scope.Type, scope.Name, scope.Selector}))
	e.holder = fmt.Sprintf("%x", digest[:8])
}

// keepHolding renews the run's notes until stop is called.
func (e *Executor) keepHolding(ctx context.Context, steps []v1.Action) (stop func()) {
	restores := lists.Filter(steps, func(step v1.Action) bool { return step.Kind == v1.ActionRestore })
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, renewInterval, false, func(ctx context.Context) (bool, error) { // it ends only when stopped
			for _, step := range restores {
				_ = e.renew(ctx, step) // a hold outlasts one failure, and losing it only restores early
			}
			return false, nil
		})
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// renew tests the old annotation, so it cannot bring back a note that was just dropped.
func (e *Executor) renew(ctx context.Context, restore v1.Action) error {
	from := e.newSource()
	object, err := verify.Current(ctx, from, restore.Target)
	if err != nil || object == nil {
		return err
	}
	notes, err := action.Relaxations(object.GetAnnotations()[action.RelaxedAnnotation])
	own := slices.IndexFunc(notes, func(note action.Relaxation) bool { return note.Field == restore.Field && note.Holder == e.holder })
	if own < 0 {
		return err
	}
	notes[own].Renewed = noteTime(from.Now())
	changes := newPatch(object)
	changes.annotate(action.RelaxedAnnotation, string(fieldpath.JSON(notes)))
	request := draft{step: restore, changes: changes}.asPatch()
	request.Query = url.Values{"fieldManager": {renewalManager}}
	return e.send(ctx, request, nil)
}

func noteTime(now time.Time) time.Time { return now.UTC().Truncate(time.Second) }

// awaitRelease waits while another run holds what the step would restore.
// If that cannot be read, restoring is the safer mistake.
func (e *Executor) awaitRelease(ctx context.Context, restore v1.Action, progress func(string)) error {
	isHeld := false
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { // isHeld tells the result
		guarded, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdTime)
		defer cancel()
		if isHeld = e.isHeldByAnother(guarded, restore); isHeld {
			progress("Waiting for another run to " + restore.Summary)
		}
		return !isHeld, nil
	})
	if isHeld {
		return fmt.Errorf("%w (%w)", errHeld, context.Cause(ctx))
	}
	return nil
}

func (e *Executor) isHeldByAnother(ctx context.Context, restore v1.Action) bool {
	from := e.newSource()
	object, err := verify.Current(ctx, from, restore.Target)
	if err != nil || object == nil {
		return false
	}
	notes, _ := action.Relaxations(object.GetAnnotations()[action.RelaxedAnnotation]) // a damaged note holds nothing
	return slices.ContainsFunc(notes, func(note action.Relaxation) bool {
		// A time far ahead must not keep a webhook relaxed for ever.
		return note.Field == restore.Field && note.Holder != e.holder && from.Now().Sub(note.Renewed).Abs() < holdTime
	})
}
