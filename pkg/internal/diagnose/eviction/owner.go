package eviction

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// withItsNamespace is nil unless the namespace was being deleted when the pod ended. The end may be nil.
func (a *analysis) withItsNamespace(l *life, end *fact) *verdict {
	all := a.facts[namespaceKey(l.namespace)]
	// A pod that started long after a deletion was in a later namespace of that name.
	all = all.where(func(f *fact) bool {
		return l.isDuring(f) && len(l.facts.of(started).where(func(start *fact) bool { return precedes(f.at, start.at, reactionSpan) })) == 0
	})
	deletions := all.of(deleted, deleting)
	sweeps := all.of(swept).where(func(f *fact) bool { return f.tool == toolNamespaces })
	if end != nil {
		deletions, sweeps = deletions.around(end.at, cascadeSpan, time.Second), sweeps.around(end.at, cascadeSpan, reportLag)
	} else if at := cmp.Or(deletions.first(), sweeps.first()); at != nil && l.endedBefore(at.at) {
		return nil
	}
	deletion, sweep := deletions.best(), sweeps.first()
	if record := a.objects[namespaceKey(l.namespace)]; deletion == nil && sweep == nil {
		if record == nil || !record.isGone || end != nil || len(l.stops()) > 0 {
			return nil
		}
		return because(v1.CauseNamespaceDeleted, "is gone along with namespace %s", l.namespace).atMost(v1.Likely).
			observing("namespace list", "namespace %s no longer exists", l.namespace).asking(a.auditInquiry(l, evidence.Time{}, "Who deleted the namespace?"))
	}
	v := because(v1.CauseNamespaceDeleted, "was deleted along with namespace %s%s", l.namespace, prefixed(", by ", who(deletion))).by(who(deletion)).
		through(v1.MechanismDeleted, cmp.Or(sweep, deletion).at).likelyIf(end == nil && !a.hasAuditLog).
		then(deletion, "namespace %s was deleted%s", l.namespace, prefixed(" by ", caller(deletion))).then(sweep, "the namespace controller deleted every pod in it")
	if who(deletion) == "" {
		v.asking(a.auditInquiry(l, v.at, "Who deleted the namespace?"))
	}
	return v
}

func (l *life) endedBefore(at evidence.Time) bool {
	return slices.ContainsFunc(slices.Concat(l.stops(), l.facts.of(gone)), func(f *fact) bool { return precedes(f.at, at, time.Second) }) ||
		(l.successor != nil && l.successor.start.Before(at.Time))
}

// bySweep is for one request that deleted all the pods with some labels.
func (a *analysis) bySweep(l *life, stop *fact) *verdict {
	sweep := a.facts[namespaceKey(l.namespace)].of(swept).where(func(f *fact) bool {
		selector, err := labels.Parse(f.get("labels"))
		return f.tool != toolNamespaces && err == nil && (!l.record.hasSpec || selector.Matches(labels.Set(l.record.labels)))
	}).leadingTo(stop.at, reportLag, 0)
	if sweep == nil {
		return nil
	}
	return because(v1.CauseDeleted, "was deleted by %s, in one request with other pods", sweep.actor).by(sweep.actor).through(v1.MechanismDeleted, sweep.at).
		then(sweep, "%s deleted a collection of pods%s", caller(sweep), bracketed(sweep.get("labels")))
}

// byOwnerDeletion is nil unless the evidence shows an owner's deletion just before the pod's end.
func (a *analysis) byOwnerDeletion(l *life, end *fact) *verdict {
	span := reactionSpan
	if end.is(ownerCollected) {
		span = cascadeSpan
	}
	if v := a.byKEDA(l, end, span); v != nil {
		return v
	}
	for _, owner := range slices.Backward(l.owners) {
		deletion := a.facts[owner.key].of(deleted, deleting).where(func(f *fact) bool { return f.tool != toolCollector && l.isDuring(f) }).around(end.at, span, 2*time.Second).best()
		if deletion == nil {
			continue
		}
		v := because(v1.CauseOwnerDeleted, "was deleted because %s was deleted%s", owner, prefixed(" by ", who(deletion))).by(who(deletion)).
			then(deletion, "%s was deleted%s", owner, prefixed(" by ", caller(deletion)))
		switch deletion.tool {
		case toolCronJobs:
			v.summary = "was deleted because its CronJob replaced " + owner.String() + " with the next run"
			v.advice = []string{"concurrencyPolicy: Replace ends a run that is still going at the next start. Use Forbid, or a longer interval."}
			v.likelyIf(len(l.stops()) == 0 && !l.record.hasSpec)
		case toolJobTTL:
			return unknown("was cleared away with %s, after an end that the evidence does not show", owner).then(deletion, "%s was deleted, as its time to live was over", owner)
		case "":
			if deletion.actor == "" {
				v.asking(a.auditInquiry(l, end.at, "Who deleted "+owner.String()+"?"))
			}
		}
		return v
	}
	return nil
}

func (a *analysis) byKEDA(l *life, end *fact, span time.Duration) *verdict {
	job := l.controller()
	deletion := a.facts[job.key].of(deleted).around(end.at, span, 2*time.Second).first()
	if job.kind != kindJob || len(l.owners) < 2 || l.owners[1].kind != kindScaledJob || (deletion != nil && deletion.tool != toolKEDA) {
		return nil
	}
	scaledJob := a.facts[l.owners[1].key]
	rollout := scaledJob.of(kedaRollout).leadingTo(end.at, span, reportLag)
	change := scaledJob.of(written).where(func(f *fact) bool { return f.tool != toolKEDA && f.get("changes") != changesOther }).leadingTo(end.at, span, 0)
	if rollout == nil && (deletion == nil || change == nil) {
		return nil
	}
	return because(v1.CauseKEDARollout, "was deleted by KEDA, because %s was changed%s", l.owners[1], prefixed(" by ", who(change))).
		by(cmp.Or(who(change), who(deletion), toolKEDA)).likelyIf(rollout == nil).
		then(change, "%s changed %s", caller(change), l.owners[1]).then(rollout, "KEDA deleted the Jobs of the previous version").then(deletion, "KEDA deleted %s", job)
}

// withItsOwner is for a pod whose owner is gone too, and never replaced it. The stop may be nil.
func (a *analysis) withItsOwner(l *life, stop *fact) *verdict {
	controller, end := l.controller(), cmp.Or(stop, &fact{at: l.start})
	missing := slices.DeleteFunc(slices.Clone(l.owners), func(owner reference) bool { return !a.isGone(owner, l) })
	if len(missing) == 0 || missing[0] != controller || (stop == nil && controller.kind == kindJob) {
		return nil
	}
	wasReplaced := slices.ContainsFunc(a.byController[controller.key], func(other *life) bool {
		return other != l && other.start.After(l.start.Time) && other.isStartExact && (precedes(end.at, other.start, time.Second) || (stop != nil && !precedes(other.start, end.at, time.Second))) &&
			(controller.uid == "" || other.controller().uid == controller.uid)
	})
	if wasReplaced || len(a.facts[controller.key].of(jobFailed, jobDeadline, jobCompleted).where(l.isDuring)) > 0 {
		return nil
	}
	owner := missing[len(missing)-1]
	if owner.kind == kindReplicaSet && len(l.owners) > len(missing) {
		return nil // its Deployment clears away old sets once they are empty
	}
	v := because(v1.CauseOwnerDeleted, "was deleted because %s was deleted", owner).atMost(v1.Likely).
		observing(owner.kind+" list", "%s no longer exists, and never replaced the pod", owner)
	if stop != nil {
		v.at = stop.at
	}
	return v.asking(a.auditInquiry(l, v.at, "Who deleted "+owner.String()+"?"))
}

func (a *analysis) isGone(owner reference, of *life) bool {
	record := a.objects[owner.key]
	return record != nil && (record.isGone || (owner.uid != "" && record.uid != owner.uid && !record.created.Before(of.start.Truncate(time.Second))))
}
