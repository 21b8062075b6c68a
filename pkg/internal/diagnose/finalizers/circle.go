package finalizers

import (
	"context"
	"fmt"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// waitsForItself is true of a foreground deletion that is among its own dependents.
func (n *node) waitsForItself() bool {
	if !slices.Contains(n.finalizers, metav1.FinalizerDeleteDependents) {
		return false
	}
	return slices.ContainsFunc(append(n.ancestors(), n), func(above *node) bool {
		return slices.ContainsFunc(above.parents, func(parent edge) bool { return parent.from == n })
	})
}

// circleHold breaks a circle of owners at this object. The finalizer only
// orders deletions, and a circle has no order to lose.
func (d *diagnoser) circleHold(ctx context.Context, o *object) hold {
	ref, h := o.ref(), d.holder(ctx, o, metav1.FinalizerDeleteDependents)
	why := "it is owned by one of its own dependents"
	if slices.ContainsFunc(o.owners, func(by owner) bool { return by.uid == o.uid }) {
		why = "it is its own owner"
	}
	step := action.RemoveFinalizer(ref, h.finalizer, "nothing (it waits for itself)")
	remedy := v1.Remedy{Name: remedyRemoveFinalizer, Summary: "remove this one finalizer", Automatic: true}
	if d.wouldStrand(ctx, o) {
		remedy.Risks = []v1.Risk{v1.RiskStrandObjects}
	}
	obstacles := d.obstaclesTo(ctx, o, registration.Update, step)
	finding := v1.Finding{
		ID: model.ID("circle", ref), Code: v1.CodeOwnerCycle, Severity: v1.SeverityWarning, Confidence: v1.Proven, Subject: ref,
		Summary: fmt.Sprintf("%s waits for itself, as %s", text.Place(ref), why),
		Chain:   []v1.Link{{Text: why + ", so it waits for itself"}},
		Verify:  []v1.Check{verify.Released(ref, h.finalizer)},
		Advice:  "Correct whatever sets these owner references.",
	}
	if !d.mayBeInUse(ctx, o) {
		finding.Remedies = ifPassable(obstacles, d.withStep(ctx, remedy, step, skipping(h)))
	}
	return caused(hold{on: "for its dependents"}, finding, obstacles)
}
