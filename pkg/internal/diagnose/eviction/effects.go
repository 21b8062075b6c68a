package eviction

import (
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// complete adds what follows from any verdict: its effects, its red herrings, and its advice.
func (a *analysis) complete(l *life, found *verdict) *verdict {
	v := *found
	v.chain, v.ruledOut, v.notes = slices.Clone(v.chain), slices.Clone(v.ruledOut), slices.Clone(v.notes)
	if v.advice == nil {
		v.advice = slices.DeleteFunc(slices.Clone(advice[v.cause]), func(line string) bool {
			return (line == adviceFailure && l.controller().kind != kindJob) || (v.cause == v1.CauseNodeLost && line != adviceFailure && l.controller().kind == kindJob)
		})
	}
	if v.cause == v1.CauseUnknown && len(v.next) == 0 {
		v.asking(a.auditInquiry(l, v.at, "How did it end?"))
	}
	if v.cause != v1.CauseNone {
		a.addEffects(l, &v)
		a.ruleOutKEDA(l, &v)
	} else if a.mayHideANamesake(l) {
		v.noting("A StatefulSet reuses its pods' names, and the events that would show an earlier %s are missing.", l.name).
			asking(a.auditInquiry(l, l.start, "Was there an earlier one, and what ended it?"))
	}
	if len(l.facts.of(taintCancelled)) > 0 && len(l.facts.of(taintDeleted)) == 0 {
		v.not(v1.CauseTaint, `its TaintManagerEviction event says "Cancelling deletion", so no taint evicted it`)
	}
	if refusal := l.facts.of(evictionRefused).last(); refusal != nil && v.mechanism != v1.MechanismAPIEviction {
		v.not(v1.CauseAPIEviction, "%s tried to evict it, and was refused", refusal.actor)
	}
	if attempt := l.facts.of(removals...).where(l.survived).last(); attempt != nil && l.removal() == nil {
		v.noting("Something set out to remove it (%s), but it stayed.", attempt.source)
	}
	return &v
}

func (a *analysis) addEffects(l *life, v *verdict) {
	isAboutAContainer := v.mechanism == v1.MechanismContainerExited || v.mechanism == v1.MechanismOOMKilled
	if !isAboutAContainer {
		if stop := l.stops().last(); stop != nil && (v.at.IsZero() || !precedes(stop.at, v.at, cascadeSpan)) {
			v.then(stop, "the kubelet stopped its containers")
		}
		a.addExits(l, v)
	}
	isGivenUp := slices.ContainsFunc(v.chain, func(link v1.TimelineLink) bool {
		return link.Source == "event BackoffLimitExceeded" || link.Source == "job condition Failed" || link.Source == "job condition FailureTarget"
	})
	if failure := a.facts[l.controller().key].of(jobFailed).where(l.isDuring).around(v.at, time.Second, cascadeSpan).first(); failure != nil && !isGivenUp {
		v.then(failure, "as a result, %s failed: %s", l.controller(), failure.message)
	}
}

// addExits tells the exits that the pod's end caused from the deaths before it.
func (a *analysis) addExits(l *life, v *verdict) {
	isEarlier := func(f *fact) bool {
		return f.get("restarted") != "" && !f.at.IsZero() && (v.at.IsZero() || f.at.Before(v.at.Time))
	}
	if v.mechanism != v1.MechanismNodeLost && v.cause != v1.CauseCrashed && v.cause != v1.CauseOOMKilled && v.cause != v1.CauseProbeFailed {
		if earlier := a.lastDeath(l, l.deaths().where(isEarlier), l.facts.of(probeKill)); earlier != nil && earlier.cause != v1.CauseUnknown {
			v.noting("Before that, it %s.", earlier.summary)
		}
	}
	exit := l.deaths().where(func(f *fact) bool {
		return !isEarlier(f) && f.exit.ExitCode == exitKilled && f.exit.Reason != reasonOOM
	}).last()
	if exit != nil && v.cause != v1.CauseUnknown && !slices.ContainsFunc(v.ruledOut, func(out v1.RuledOut) bool { return out.Cause == v1.CauseOOMKilled }) {
		v.not(v1.CauseOOMKilled, "exit code 137 of container %s only shows that it was stopped", exit.get("container"))
	}
}
