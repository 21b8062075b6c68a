package explain

import (
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
)

// complete adds what follows from any verdict: its effects, its red herrings, and its advice.
func (a *analysis) complete(pod *podHistory, found *verdict) *verdict {
	v := *found
	v.chain, v.ruledOut, v.notes = slices.Clone(v.chain), slices.Clone(v.ruledOut), slices.Clone(v.notes)
	if v.advice == nil {
		v.advice = adviceFor(v.cause, pod.controller().Kind == facts.KindJob)
	}
	if v.cause == v1.CauseUnknown && len(v.next) == 0 {
		v.asking(a.auditInquiry(pod, v.at, "How did it end?"))
	}
	if v.cause != v1.CauseNone {
		a.addEffects(pod, &v)
		a.ruleOutKEDA(pod, &v)
	} else if a.mayHideANamesake(pod) {
		v.noting("A StatefulSet reuses its pods' names, and the events that would show an earlier %s are missing.", pod.Name).
			asking(a.auditInquiry(pod, pod.start, "Was there an earlier one, and what ended it?"))
	}
	if pod.facts.Has(facts.TaintCancelled) && !pod.facts.Has(facts.TaintDeleted) {
		v.not(v1.CauseTaint, `its TaintManagerEviction event says "Cancelling deletion", so no taint evicted it`)
	}
	pod.addFailedAttempts(&v)
	return &v
}

func (a *analysis) addEffects(pod *podHistory, v *verdict) {
	isAboutAContainer := v.mechanism == v1.MechanismContainerExited || v.mechanism == v1.MechanismOOMKilled
	if !isAboutAContainer {
		if stop := pod.stops().Last(); stop != nil && (v.at.IsZero() || !facts.Precedes(stop.At, v.at, cascadeSpan)) {
			v.then(stop, "the kubelet stopped its containers")
		}
		a.addExits(pod, v)
	}
	isGivenUp := slices.ContainsFunc(v.chain, func(each link) bool { return each.fact.Is(facts.JobFailed, facts.JobDeadline) })
	if failure := a.Facts[pod.controller().Key].Of(facts.JobFailed).Where(pod.isDuring).
		Around(v.at, time.Second, cascadeSpan).First(); failure != nil && !isGivenUp {
		v.then(failure, "as a result, %s failed: %s", pod.controller(), failure.Message)
	}
}

// addExits tells the exits that the pod's end caused from the deaths before it.
func (a *analysis) addExits(pod *podHistory, v *verdict) {
	isEarlier := func(f *facts.Fact) bool {
		return f.Get("restarted") != "" && !f.At.IsZero() && (v.at.IsZero() || f.At.Before(v.at.Time))
	}
	if v.mechanism != v1.MechanismNodeLost && v.cause != v1.CauseCrashed && v.cause != v1.CauseOOMKilled && v.cause != v1.CauseProbeFailed {
		if earlier := a.lastDeath(pod, pod.deaths().Where(isEarlier), pod.facts.Of(facts.ProbeKill)); earlier != nil &&
			earlier.cause != v1.CauseUnknown {
			v.noting("Before that, it %s.", earlier.summary)
		}
	}
	exit := pod.deaths().Where(func(f *facts.Fact) bool {
		return !isEarlier(f) && f.Exit.ExitCode == exitKilled && f.Exit.Reason != reasonOOM
	}).Last()
	if exit != nil && v.cause != v1.CauseUnknown && !v.rulesOut(v1.CauseOOMKilled) {
		v.not(v1.CauseOOMKilled, "exit code 137 of container %s only shows that it was stopped", exit.Get("container"))
	}
}
