package eviction

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// judge finds what ended the pod first. Whatever came after only cleaned up.
func (a *analysis) judge(l *life) *verdict {
	if v, isJudged := a.verdicts[l]; isJudged {
		return v
	}
	a.verdicts[l] = unknown("is being judged") // the pods of a Job consult each other
	v := a.firstEnding(l)
	v.mechanism = cmp.Or(v.mechanism, v1.MechanismUnknown)
	a.verdicts[l] = v
	return v
}

func (a *analysis) firstEnding(l *life) *verdict {
	removal := l.removal()
	if end := l.facts.of(kubeletEndings...).first(); end != nil && (removal == nil || !precedes(removal.at, end.at, 2*time.Second)) {
		return a.byKubelet(l, end).cleanedUpBy(removal)
	}
	if l.finishedBefore(removal) {
		return a.byContainers(l).cleanedUpBy(removal)
	}
	if removal != nil && !a.isAfterItsJob(l, removal) {
		return a.byRemoval(l, removal)
	}
	stop := l.lastStop()
	if stop != nil {
		if v := a.byCircumstance(l, stop); v != nil {
			return v.atMost(v1.Likely)
		}
	} else if v := a.withItsNode(l); v != nil {
		return v
	}
	if stop != nil || removal != nil || l.isGone() {
		return a.vanished(l, stop).cleanedUpBy(removal)
	}
	return a.byContainers(l)
}

func (v *verdict) cleanedUpBy(removal *fact) *verdict {
	if removal == nil {
		return v
	}
	return v.noting("It was deleted later%s, when it had already ended.", prefixed(" by ", who(removal)))
}

// removal is the request that first set out to remove the pod, by its most telling trace.
func (l *life) removal() *fact {
	all := l.withoutRehearsals(l.facts.of(removals...).where(func(f *fact) bool { return !l.survived(f) }))
	// An event can announce a removal that then takes minutes, or fails. These show one that happened.
	effective := all.where(func(f *fact) bool { return f.basis <= fromCondition || f.is(deleting) }).first()
	if effective == nil {
		effective = all.first()
	}
	if effective == nil || effective.at.IsZero() {
		return effective
	}
	const announcement = 3 * time.Minute
	candidates := all.where(func(f *fact) bool {
		if f.basis == fromAudit {
			return !precedes(effective.at, f.at, 2*time.Second)
		}
		// A controller's report of a deletion outweighs a condition or an event that a later one wrote.
		return !precedes(effective.at, f.at, reportLag) && (f.is(taintDeleted, controllerDeleted, preempted) || !precedes(f.at, effective.at, announcement))
	})
	if earlier := candidates.of(taintDeleted, controllerDeleted, preempted).first(); earlier != nil && earlier.basis > fromCondition && precedes(earlier.at, effective.at, reportLag) {
		return earlier
	}
	return cmp.Or(candidates.where(func(f *fact) bool { return !f.is(deleting) }).best(), effective)
}

// survived reports whether the pod was seen unharmed after the fact.
func (l *life) survived(f *fact) bool {
	const writing = 5 * time.Second // a condition is set just before the deletion
	intact := l.record.intactAt
	if intact.IsZero() || f.at.IsZero() || f.is(deleting) {
		return false
	}
	wasDeleted := len(l.facts.of(deleting, gone)) > 0 || l.successor != nil
	return intact.Sub(f.at.Time) > writing || (!wasDeleted && !intact.Before(f.at.Time))
}

// withoutRehearsals drops what must have been dry runs, which a log without
// bodies cannot tell from real requests: those well before the request that the pod obeyed.
func (l *life) withoutRehearsals(all facts) facts {
	effect := l.facts.of(stopping, deleting).first()
	if effect == nil {
		return all
	}
	requests := all.where(func(f *fact) bool { return f.basis == fromAudit && f.is(deleted, evicted) })
	obeyed := requests.leadingTo(effect.at, reportLag, 0)
	if obeyed == nil {
		return all
	}
	margin := reportLag
	if effect.is(deleting) {
		margin = 0
	}
	return all.where(func(f *fact) bool {
		return f.get("bodiless") == "" || !f.is(deleted, evicted) || !precedes(f.at, effect.at, margin) || f == obeyed
	})
}

// finishedBefore reports whether the pod's containers had ended for good on their own.
func (l *life) finishedBefore(removal *fact) bool {
	r := l.record
	switch {
	case r.endPhase == "":
		return false
	case r.finishedIntact:
		return true
	case removal == nil || r.finishedAt.IsZero() || r.runsForEver: // the kubelet's last delete can move deletionTimestamp past the exit
		return false
	}
	wasStopped := slices.ContainsFunc(l.stops(), func(f *fact) bool { return f.at.Sub(r.finishedAt) < 2*time.Second })
	isLost := slices.ContainsFunc(l.facts.of(exited), func(f *fact) bool { return f.exit.Reason == reasonLost })
	return !wasStopped && !isLost && removal.at.Sub(r.finishedAt) > 2*time.Second
}

// stops leaves out sidecars, which are also stopped when all is well.
func (l *life) stops() facts {
	return l.facts.of(stopping).where(func(f *fact) bool {
		return f.get("list") != "initContainers" && !l.record.containers[f.get("container")].isSidecar
	})
}

// lastStop is the kubelet's stopping of the pod, unless the pod ran again afterwards.
func (l *life) lastStop() *fact {
	stop := l.stops().last()
	if stop == nil || l.record.intactAt.After(stop.at.Time) {
		return nil
	}
	if start := l.facts.of(started).last(); start != nil && precedes(stop.at, start.at, time.Second) {
		return nil
	}
	return stop
}

// isAfterItsJob reports whether the removal only cleared away the pod of a Job that was over.
func (a *analysis) isAfterItsJob(l *life, removal *fact) bool {
	end := a.facts[l.controller().key].of(jobCompleted, jobFailed, jobDeadline).where(l.isDuring).first()
	return end != nil && !removal.is(controllerDeleted) && precedes(end.at, removal.at, time.Second) &&
		(end.is(jobCompleted) || len(l.stops().around(removal.at, reportLag, reportLag)) == 0)
}

// isDuring is false for what was said of a namesake of the pod's owner, or before the pod existed.
func (l *life) isDuring(f *fact) bool {
	isNamesake := slices.ContainsFunc(l.owners, func(owner reference) bool {
		return owner.key == f.about && owner.uid != "" && f.uid != "" && owner.uid != f.uid && !f.is(revised)
	})
	return !isNamesake && (!l.isStartExact || !precedes(f.at, l.start, time.Second))
}

// vanished is for a pod that is gone, or was stopped, for no reason that the evidence gives.
func (a *analysis) vanished(l *life, stop *fact) *verdict {
	if v := a.asCompleted(l); v != nil {
		return v
	}
	if v := a.withItsNamespace(l, nil); v != nil {
		return v
	}
	if v := a.withItsOwner(l, stop); v != nil {
		return v
	}
	v := unknown("is gone, and nothing in the evidence says why")
	if stop != nil {
		v = unknown("was stopped, and nothing in the evidence says why").through(v1.MechanismUnknown, stop.at)
		if cordon := a.cordonAt(l.node, stop.at); cordon != nil {
			v.then(cordon, "%s was cordoned%s", l.nodeName(), prefixed(" by ", cordon.actor))
			v.noting("A drain is possible, as its node was cordoned, but so is a plain delete.")
		}
	}
	if removed := a.facts[nodeKey(l.node)].of(nodeRemoved, gone).first(); removed != nil {
		v.noting("Its node is gone too, but nothing shows that the pod was still there by then.")
	}
	return v.asking(a.auditInquiry(l, v.at, "Who removed it?"))
}

// asCompleted is for the last pod of a Job that completed, and for any pod of one that counted no failure.
func (a *analysis) asCompleted(l *life) *verdict {
	job := l.controller()
	done := a.facts[job.key].of(jobCompleted).where(l.isDuring).first()
	if done == nil || l.record.endPhase == corev1.PodFailed {
		return nil
	}
	record := a.objects[job.key]
	wasReplaced := slices.ContainsFunc(a.byController[job.key], func(other *life) bool { return precedes(l.start, other.start, reportLag) })
	if (record == nil || record.isGone || record.failed > 0) && wasReplaced {
		return nil
	}
	return because(v1.CauseNone, "ran to completion, and was cleared away").atMost(v1.Likely).through(v1.MechanismNone, done.at).then(done, "%s completed", job)
}
