package eviction

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// byJob is nil unless the pod's Job stopped its pods at about that time. A Job may report that only once they have gone.
func (a *analysis) byJob(l *life, end *fact, lag time.Duration) *verdict {
	job := l.controller()
	if job.kind != kindJob {
		return nil
	}
	all := a.facts[job.key].where(l.isDuring)
	reasons := all.of(jobDeadline, jobFailed, jobSuspended, jobPreempted).around(end.at, reactionSpan, lag)
	if !end.is(controllerDeleted) {
		// Without the controller's word that it deleted this pod, a failure of the Job is only this pod's effect.
		reasons = reasons.of(jobDeadline, jobSuspended, jobPreempted)
	}
	switch reason := cmp.Or(reasons.of(jobPreempted).first(), reasons.first()); {
	case reason == nil:
		return nil
	case reason.is(jobDeadline):
		return because(v1.CauseDeadlineExceeded, "was deleted because %s ran for longer than its activeDeadlineSeconds", job).by("job-controller").
			then(reason, "%s passed its deadline", job)
	case reason.is(jobPreempted):
		return because(v1.CausePreempted, "was deleted because Kueue preempted %s", job).by("kueue").then(reason, "%s was stopped: %s", job, reason.message)
	case reason.is(jobSuspended):
		write := all.of(written).leadingTo(end.at, reactionSpan, 0)
		v := because(v1.CauseScaleDown, "was deleted because %s was suspended%s", job, prefixed(" by ", who(write))).by(who(write)).
			then(write, "%s changed %s", caller(write), job).then(reason, "%s was suspended", job)
		if v.advice = []string{"Suspending a Job deletes its running pods. Save their progress on SIGTERM."}; write == nil {
			v.asking(a.auditInquiry(l, end.at, "Who suspended "+job.String()+"?"))
		}
		return v
	default:
		return a.byJobFailure(l, end, reason)
	}
}

// byJobFailure looks for the failures that made the Job give up: in this pod, or else in the last one to fail.
func (a *analysis) byJobFailure(l *life, end, failure *fact) *verdict {
	job := l.controller()
	earlier := func(f *fact) bool { return !precedes(end.at, f.at, 0) }
	deaths := l.deaths().where(func(f *fact) bool {
		return earlier(f) && (f.get("restarted") != "" || precedes(f.at, end.at, time.Second))
	})
	if v := a.lastDeath(l, deaths, l.facts.of(probeKill).where(earlier)); v != nil {
		v.next = nil // the pod's logs went with it
		return v.then(failure, "%s gave up: %s", job, failure.message)
	}
	var culprit *life
	for _, other := range a.byController[job.key] {
		if other == l {
			continue
		}
		v := a.judge(other)
		isEarlier := v.mechanism != v1.MechanismDeleted || precedes(v.at, end.at, time.Second)
		if v.cause != v1.CauseNone && v.cause != v1.CauseUnknown && isEarlier && len(facts{{at: v.at}}.around(end.at, cascadeSpan, time.Second)) > 0 &&
			(culprit == nil || v.at.After(a.judge(culprit).at.Time)) {
			culprit = other
		}
	}
	if culprit == nil || (!l.record.hasSpec && len(l.facts.of(backOff)) > 0) {
		return unknown("was deleted when %s gave up, after failures whose cause the evidence does not show", job).then(failure, "%s gave up: %s", job, failure.message)
	}
	root := a.judge(culprit)
	v := because(root.cause, "was deleted when %s gave up, because pod %s %s", job, culprit.name, root.summary).atMost(v1.Likely).by(root.actor)
	for _, link := range slices.Clone(root.chain) {
		link.Text = "pod " + culprit.name + ": " + link.Text
		v.chain = append(v.chain, link)
	}
	return v.then(failure, "%s gave up: %s", job, failure.message)
}
