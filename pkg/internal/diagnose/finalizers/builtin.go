package finalizers

import (
	"context"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/controller"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	definitionCleanup = "customresourcecleanup.apiextensions.k8s.io"
	claimProtection   = "kubernetes.io/pvc-protection"
	volumeProtection  = "kubernetes.io/pv-protection"
)

// finalizerHold follows a built-in finalizer to what it waits for, and any other to its controller.
func (d *diagnoser) finalizerHold(ctx context.Context, o *object, finalizer string) hold {
	h := d.holder(ctx, o, finalizer)
	switch {
	case finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents:
		return d.collectorHold(ctx, h)
	case finalizer == definitionCleanup && o.is(source.Definitions):
		return d.definitionHold(ctx, h)
	case finalizer == claimProtection && o.is(source.Claims):
		return d.claimHold(ctx, h)
	case finalizer == volumeProtection && o.is(source.Volumes):
		return d.volumeHold(ctx, h)
	case finalizer == batchv1.JobTrackingFinalizer && o.is(source.Pods):
		return d.jobHold(ctx, h)
	default:
		return d.held(ctx, h)
	}
}

// collectorHold covers foreground and orphan deletion.
func (d *diagnoser) collectorHold(ctx context.Context, h holder) hold {
	all := d.contents(ctx, h.namespace)
	dependents := all.byOwner[h.uid]
	if h.finalizer == metav1.FinalizerDeleteDependents {
		dependents = d.blockingDependents(ctx, h.object)
		if len(dependents) == 0 && all.hasFailedList() {
			h.isGuarded = true
			h.verdict.Evidence = append(h.verdict.Evidence, "it may wait for a dependent that could not be read")
		}
		marked := lists.Filter(dependents, (*object).isDeleting)
		if len(marked) > 0 && len(marked) == len(dependents) {
			return hold{on: "for its dependents", children: marked}
		}
		result := d.withPendingWork(ctx, h, lists.Filter(dependents, func(o *object) bool { return !o.isDeleting() }))
		result.children = marked
		return result
	}
	return d.withPendingWork(ctx, h, dependents)
}

// withPendingWork rehearses what the garbage collector has yet to do, to see what stops it.
// A bypass then does that work itself, as nothing cuts the collector's back-off short.
func (d *diagnoser) withPendingWork(ctx context.Context, h holder, dependents []*object) hold {
	for _, sketched := range dependents {
		whole, err := verify.Current(ctx, d.Source, sketched.ref())
		if d.Gaps.Add(text.Place(sketched.ref()), err) || whole == nil {
			continue
		}
		dependent := *sketched
		dependent.labels = whole.GetLabels()
		verb, step := registration.Delete, action.Delete(dependent.ref(), "")
		if h.finalizer == metav1.FinalizerOrphanDependents || d.hasOtherOwner(ctx, sketched, h.uid) {
			field := "/metadata/ownerReferences/" + fieldpath.Item("uid", h.uid)
			summary := fmt.Sprintf("detach %s from %s", text.Place(dependent.ref()), text.Name(h.ref()))
			verb, step = registration.Update, action.Patch(dependent.ref(), field, fieldpath.Find(whole.Object, field).Value, nil, summary)
			step.Undoable = false // its owner will be gone
			h.pending.Actions = append(h.pending.Actions, step)
		} else {
			h.pending = d.withStep(ctx, h.pending, step, deleting(sketched))
		}
		h.pendingObstacles = append(h.pendingObstacles, d.obstaclesTo(ctx, &dependent, verb, step)...)
	}
	if len(dependents) > 0 {
		h.verdict.Evidence = append(h.verdict.Evidence, "it still owns "+text.Names(lists.Map(dependents, (*object).ref)))
	}
	return d.held(ctx, h)
}

// definitionHold never offers to release a CRD that has objects: they would
// stay in etcd, and come back with the next install.
func (d *diagnoser) definitionHold(ctx context.Context, h holder) hold {
	served, isServed := d.types.Lookup(schema.ParseGroupResource(h.name))
	if !isServed {
		h.isGuarded = true
		h.verdict.Evidence = append(h.verdict.Evidence, "no version of it is served, so its objects cannot be listed")
		return d.held(ctx, h)
	}
	instances, err := d.instances(ctx, served.Type, "")
	if len(instances) == 0 {
		h.isGuarded = err != nil
		return d.held(ctx, h)
	}
	result := hold{on: "for its objects"}
	for _, neighbours := range lists.Group(instances, func(o *object) string { return o.namespace }) {
		if namespace := neighbours[0].namespace; namespace != "" && d.isMissing(ctx, namespace) {
			result.findings = append(result.findings, d.stranded(ctx, namespace)...)
		} else {
			result.children = append(result.children, neighbours...)
		}
	}
	return result
}

func (d *diagnoser) jobHold(ctx context.Context, h holder) hold {
	jobs := lists.Filter(h.owners, func(by owner) bool {
		return by.kind == schema.GroupKind{Group: batchv1.GroupName, Kind: source.Jobs.Kind}
	})
	for _, by := range jobs {
		ref := source.Jobs.Named(h.namespace, by.name)
		ref.UID = by.uid
		if job, err := verify.Current(ctx, d.Source, ref); d.Gaps.Add(text.Place(ref), err) || job != nil {
			return d.held(ctx, h)
		}
	}
	h.verdict = controller.Verdict{Code: v1.CodeJobGone, Confidence: v1.Proven, Evidence: []string{"no Job is left to count this pod"}}
	h.row.Loss, h.row.Loses = catalogue.LossNothing, "nothing (its Job is gone)"
	return d.held(ctx, h)
}
