package finalizers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/graph"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// stuckByRepair examines what the repair has deleted, however young and wherever it is.
func (d *diagnoser) stuckByRepair(ctx context.Context, known []v1.Finding) []v1.Finding {
	remains := make([]*object, len(d.Repair.Deleted))
	parallel.Each(len(remains), func(i int) {
		ref := d.Repair.Deleted[i]
		o, err := d.get(ctx, source.TypeOf(ref), ref.Namespace, ref.Name)
		if !source.IsAbsent(err) && !d.Gaps.Add(text.Place(ref), err) && o.uid == ref.UID {
			remains[i] = o
		}
	})
	isKnown := map[string]bool{}
	for _, finding := range known {
		isKnown[finding.ID] = true
	}
	findings := d.walk(ctx, lists.Filter(remains, func(o *object) bool { return o != nil }))
	return lists.Filter(findings, func(finding v1.Finding) bool { return !isKnown[finding.ID] })
}

// absent is the result for a target that no longer exists. Whoever may read only that
// type still learns this, so an unread type is a gap only if the target is known to own it.
func (d *diagnoser) absent(ctx context.Context, target v1.ObjectRef) diagnosis.Result {
	aside := &reader{Env: d.Aside(), types: d.types, excluded: d.excluded}
	all := aside.contents(ctx, target.Namespace)
	result := diagnosis.Result{Absent: true, Findings: d.leftBehind(ctx, target, all)}
	var unread []string
	for of, err := range all.unread {
		if child, isWorkload := childTypes[source.TypeOf(target).String()]; isWorkload && of.Is(child) {
			d.Gaps.Add(source.Query{Type: of, Namespace: target.Namespace}.String(), err)
		} else if err != nil {
			unread = append(unread, of.String())
		}
	}
	if slices.Sort(unread); len(unread) > 0 {
		result.Notes = []string{fmt.Sprintf("It may have left something among %s, which could not be read.", text.Some(unread))}
	}
	return result
}

// childTypes are what the controllers of the built-in workloads create.
var childTypes = map[string]source.Type{
	source.Deployments.String(): source.ReplicaSets, source.CronJobs.String(): source.Jobs, source.Jobs.String(): source.Pods,
	source.ReplicaSets.String(): source.Pods, source.StatefulSets.String(): source.Pods, source.DaemonSets.String(): source.Pods,
}

// leftBehind reports those of the listed objects that have outlived the target.
func (d *diagnoser) leftBehind(ctx context.Context, target v1.ObjectRef, all *listing) []v1.Finding {
	of := source.TypeOf(target)
	isTarget := func(by owner) bool {
		return by.name == target.Name && by.kind == schema.GroupKind{Group: of.Group, Kind: of.Kind}
	}
	var marked, uncollected, kept []*object
	for _, o := range all.objects {
		switch {
		case len(o.owners) == 0 && !o.isDeleting() && o.isNamedAfter(target):
			kept = append(kept, o)
		case !slices.ContainsFunc(o.owners, isTarget):
		case o.isDeleting():
			marked = append(marked, o)
		case !d.hasOtherOwner(ctx, o, ""):
			uncollected = append(uncollected, o)
		}
	}
	findings := d.walk(ctx, marked)
	if len(uncollected) > 0 {
		finding := survivors(target, all, uncollected)
		finding.ID, finding.Code = model.ID("uncollected", target), v1.CodeDependentsNotCollected
		finding.Severity, finding.Confidence = v1.SeverityWarning, v1.Proven
		finding.Evidence = append([]string{"they still name it as their owner, so the garbage collector should have deleted them"}, d.search.ControllerManager(ctx)...)
		finding.Verify = lists.Map(uncollected, func(o *object) v1.Check { return verify.Gone(o.ref()) })
		finding.Remedies = []v1.Remedy{model.Manual(remedyInvestigate, "find out what stops the garbage collector",
			v1.ManualStep{Text: "Look for a controller manager that is down, a webhook that refuses deletions, or an API that fails.", Command: d.Commands.Fix()})}
		findings = append(findings, finding)
	}
	if len(kept) > 0 {
		finding := survivors(target, all, kept)
		finding.ID, finding.Code = model.ID("orphans", target), v1.CodeDependentsOrphaned
		finding.Severity, finding.Confidence = v1.SeverityInfo, v1.Likely
		finding.Evidence = []string{"they are named after it and have no owner, as after kubectl delete --cascade=orphan"}
		finding.Remedies = []v1.Remedy{model.Manual(remedyInvestigate, "delete them, unless they were kept on purpose",
			v1.ManualStep{Text: "See whether they are still needed.", Command: d.Commands.On("describe", kept[0].ref())})}
		findings = append(findings, finding)
	}
	return findings
}

// survivors starts the finding for these objects, and for all that they own.
func survivors(target v1.ObjectRef, all *listing, objects []*object) v1.Finding {
	gone := &object{}
	below := graph.Walk(gone, func(o *object) []*object {
		if o == gone {
			return objects
		}
		return all.byOwner[o.uid]
	})
	refs := lists.Map(below, (*object).ref)
	return v1.Finding{Subject: target, Affected: refs, Summary: fmt.Sprintf("%s is gone, and has left %s behind", text.Place(target), text.Names(refs))}
}

// isNamedAfter reports whether the workload's controller would have given this name to an object of this type.
func (o *object) isNamedAfter(workload v1.ObjectRef) bool {
	suffix, hasPrefix := strings.CutPrefix(o.name, workload.Name+"-")
	if !hasPrefix || strings.Contains(suffix, "-") {
		return false
	}
	switch of := source.TypeOf(workload); {
	case of.Is(source.Deployments):
		return o.is(source.ReplicaSets) && o.labels[appsv1.DefaultDeploymentUniqueLabelKey] == suffix
	case of.Is(source.CronJobs):
		return o.is(source.Jobs) && strings.Trim(suffix, "0123456789") == ""
	case of.Is(source.Jobs):
		return o.is(source.Pods) && o.labels["job-name"] == workload.Name
	case of.Is(source.ReplicaSets):
		return o.is(source.Pods) && o.labels[appsv1.DefaultDeploymentUniqueLabelKey] != ""
	case of.Is(source.StatefulSets), of.Is(source.DaemonSets):
		return o.is(source.Pods) && o.labels[appsv1.ControllerRevisionHashLabelKey] != ""
	default:
		return false
	}
}
