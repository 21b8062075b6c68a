package explain

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// withItsNamespace is nil unless the namespace was being deleted when the pod ended. The end may be nil.
func (a *analysis) withItsNamespace(pod *podHistory, end *facts.Fact) *verdict {
	all := a.Facts[facts.NamespaceKey(pod.Namespace)]
	// A pod that started long after a deletion was in a later namespace of that name.
	all = all.Where(func(f *facts.Fact) bool {
		return pod.isDuring(f) && len(pod.facts.Of(facts.Started).Where(func(start *facts.Fact) bool {
			return facts.Precedes(f.At, start.At, reactionSpan)
		})) == 0
	})
	deletions := all.Of(facts.Deleted, facts.Deleting)
	bulkDeletes := all.Of(facts.CollectionDeleted).Where(func(f *facts.Fact) bool { return f.Tool == facts.ToolNamespaces })
	if end != nil {
		deletions, bulkDeletes = deletions.Around(end.At, cascadeSpan, time.Second), bulkDeletes.Around(end.At, cascadeSpan, reportLag)
	} else if at := cmp.Or(deletions.First(), bulkDeletes.First()); at != nil && pod.endedBefore(at.At) {
		return nil
	}
	deletion, bulkDelete := deletions.Best(), bulkDeletes.First()
	if record := a.Objects[facts.NamespaceKey(pod.Namespace)]; deletion == nil && bulkDelete == nil {
		if record == nil || !record.IsGone || end != nil || len(pod.stops()) > 0 {
			return nil
		}
		return because(v1.CauseNamespaceDeleted, "is gone along with namespace %s", pod.Namespace).atMost(v1.Likely).
			observing("namespace list", "namespace %s no longer exists", pod.Namespace).
			asking(a.auditInquiry(pod, evidence.Time{}, "Who deleted the namespace?"))
	}
	v := because(v1.CauseNamespaceDeleted, "was deleted along with namespace %s%s", pod.Namespace, prefixed(", by ", actorOf(deletion))).
		by(actorOf(deletion)).
		through(v1.MechanismDeleted, cmp.Or(bulkDelete, deletion).At).likelyIf(end == nil && !a.HasAuditLog).
		then(deletion, "namespace %s was deleted%s", pod.Namespace, prefixed(" by ", callerOf(deletion))).
		then(bulkDelete, "the namespace controller deleted every pod in it")
	if actorOf(deletion) == "" {
		v.asking(a.auditInquiry(pod, v.at, "Who deleted the namespace?"))
	}
	return v
}

func (pod *podHistory) endedBefore(at evidence.Time) bool {
	return slices.ContainsFunc(slices.Concat(pod.stops(), pod.facts.Of(facts.Gone)), func(f *facts.Fact) bool {
		return facts.Precedes(f.At, at, time.Second)
	}) ||
		(pod.successor != nil && pod.successor.start.Before(at.Time))
}

// byCollectionDelete is for one request that deleted all the pods with some labels.
func (a *analysis) byCollectionDelete(pod *podHistory, stop *facts.Fact) *verdict {
	bulkDelete := a.Facts[facts.NamespaceKey(pod.Namespace)].Of(facts.CollectionDeleted).Where(func(f *facts.Fact) bool {
		selector, err := labels.Parse(f.Get("labels"))
		return f.Tool != facts.ToolNamespaces && err == nil && (!pod.record.HasSpec || selector.Matches(labels.Set(pod.record.Labels)))
	}).LeadingTo(stop.At, reportLag, 0)
	if bulkDelete == nil {
		return nil
	}
	return because(v1.CauseDeleted, "was deleted by %s, in one request with other pods", bulkDelete.Actor).
		by(bulkDelete.Actor).through(v1.MechanismDeleted, bulkDelete.At).
		then(bulkDelete, "%s deleted a collection of pods%s", callerOf(bulkDelete), bracketed(bulkDelete.Get("labels")))
}

// byOwnerDeletion is nil unless the evidence shows an owner's deletion just before the pod's end.
func (a *analysis) byOwnerDeletion(pod *podHistory, end *facts.Fact) *verdict {
	span := reactionSpan
	if end.Is(facts.GarbageCollected) {
		span = cascadeSpan
	}
	if v := a.byKEDA(pod, end, span); v != nil {
		return v
	}
	for _, owner := range slices.Backward(pod.owners) {
		deletion := a.Facts[owner.Key].Of(facts.Deleted, facts.Deleting).Where(func(f *facts.Fact) bool {
			return f.Tool != facts.ToolGarbageCollector && pod.isDuring(f)
		}).Around(end.At, span, 2*time.Second).Best()
		if deletion == nil {
			continue
		}
		v := because(v1.CauseOwnerDeleted, "was deleted because %s was deleted%s", owner, prefixed(" by ", actorOf(deletion))).by(actorOf(deletion)).
			then(deletion, "%s was deleted%s", owner, prefixed(" by ", callerOf(deletion)))
		switch deletion.Tool {
		case facts.ToolCronJobs:
			v.summary = "was deleted because its CronJob replaced " + owner.String() + " with the next run"
			v.advice = []string{"concurrencyPolicy: Replace ends a run that is still going at the next start. Use Forbid, or a longer interval."}
			v.likelyIf(len(pod.stops()) == 0 && !pod.record.HasSpec)
		case facts.ToolJobTTL:
			return unknown("was cleared away with %s, after an end that the evidence does not show", owner).
				then(deletion, "%s was deleted, as its time to live was over", owner)
		case "":
			if deletion.Actor == "" {
				v.asking(a.auditInquiry(pod, end.At, "Who deleted "+owner.String()+"?"))
			}
		}
		return v
	}
	return nil
}

func (a *analysis) byKEDA(pod *podHistory, end *facts.Fact, span time.Duration) *verdict {
	job := pod.controller()
	deletion := a.Facts[job.Key].Of(facts.Deleted).Around(end.At, span, 2*time.Second).First()
	if job.Kind != facts.KindJob || len(pod.owners) < 2 ||
		pod.owners[1].Kind != facts.KindScaledJob || (deletion != nil && deletion.Tool != facts.ToolKEDA) {
		return nil
	}
	scaledJob := a.Facts[pod.owners[1].Key]
	rollout := scaledJob.Of(facts.KEDARollout).LeadingTo(end.At, span, reportLag)
	change := scaledJob.Of(facts.Written).Where(func(f *facts.Fact) bool {
		return f.Tool != facts.ToolKEDA && f.Get("changes") != facts.ChangesOther
	}).LeadingTo(end.At, span, 0)
	if rollout == nil && (deletion == nil || change == nil) {
		return nil
	}
	return because(v1.CauseKEDARollout, "was deleted by KEDA, because %s was changed%s", pod.owners[1], prefixed(" by ", actorOf(change))).
		by(cmp.Or(actorOf(change), actorOf(deletion), facts.ToolKEDA)).likelyIf(rollout == nil).
		then(change, "%s changed %s", callerOf(change), pod.owners[1]).
		then(rollout, "KEDA deleted the Jobs of the previous version").then(deletion, "KEDA deleted %s", job)
}

// withItsOwner is for a pod whose owner is gone too, and never replaced it. The stop may be nil.
func (a *analysis) withItsOwner(pod *podHistory, stop *facts.Fact) *verdict {
	controller, end := pod.controller(), cmp.Or(stop, &facts.Fact{At: pod.start})
	missing := slices.DeleteFunc(slices.Clone(pod.owners), func(owner facts.Reference) bool { return !a.isGone(owner, pod) })
	if len(missing) == 0 || missing[0] != controller || (stop == nil && controller.Kind == facts.KindJob) {
		return nil
	}
	wasReplaced := slices.ContainsFunc(a.byController[controller.Key], func(other *podHistory) bool {
		if other == pod || !other.isStartExact || !other.start.After(pod.start.Time) {
			return false
		}
		cameAfter := facts.Precedes(end.At, other.start, time.Second) || (stop != nil && !facts.Precedes(other.start, end.At, time.Second))
		return cameAfter && (controller.UID == "" || other.controller().UID == controller.UID)
	})
	if wasReplaced || len(a.Facts[controller.Key].Of(facts.JobFailed, facts.JobDeadline, facts.JobCompleted).Where(pod.isDuring)) > 0 {
		return nil
	}
	owner := missing[len(missing)-1]
	if owner.Kind == facts.KindReplicaSet && len(pod.owners) > len(missing) {
		return nil // its Deployment clears away old sets once they are empty
	}
	v := because(v1.CauseOwnerDeleted, "was deleted because %s was deleted", owner).atMost(v1.Likely).
		observing(owner.Kind+" list", "%s no longer exists, and never replaced the pod", owner)
	if stop != nil {
		v.at = stop.At
	}
	return v.asking(a.auditInquiry(pod, v.at, "Who deleted "+owner.String()+"?"))
}

func (a *analysis) isGone(owner facts.Reference, of *podHistory) bool {
	record := a.Objects[owner.Key]
	if record == nil {
		return false
	}
	wasRecreated := owner.UID != "" && record.UID != owner.UID && !record.Created.Before(of.start.Truncate(time.Second))
	return record.IsGone || wasRecreated
}
