package eviction

import (
	"cmp"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// byKubelet is for a pod that its kubelet failed as a whole.
func (a *analysis) byKubelet(l *life, end *fact) *verdict {
	if end.is(kubeletEviction) { // a log does not say which sort
		end = cmp.Or(l.facts.of(pressureEviction, storageEviction).first(), end)
	}
	end = l.facts.of(end.kind).where(func(f *fact) bool { return f.basis <= fromEvent || len(l.facts.of(end.kind).where(isEvent)) == 0 }).first()
	switch end.kind {
	case pressureEviction:
		return a.underPressure(l, end, end.get("resource"))
	case storageEviction:
		return overStorageLimit(end).then(end, "the kubelet evicted it: %s", end.message).
			not(v1.CauseNodePressure, "the limit was the pod's own, whatever room the node had")
	case kubeletEviction:
		return a.evictedByKubelet(l, end)
	case rejected:
		why := cmp.Or(end.get("condition"), end.get("reason"), end.get("why"))
		v := because(v1.CauseAdmissionRejected, "was turned away by the kubelet of %s%s", l.nodeName(), bracketed(why)).
			through(v1.MechanismAdmissionRejected, end.at).by(toolKubelet).then(end, "the kubelet refused to run it: %s", cmp.Or(end.get("why"), end.message))
		if end.get("condition") != "" {
			v.not(v1.CauseNodePressure, "its status says Evicted, but the node was already short when it arrived, and it never ran there")
		}
		return v
	case kubeletPreemption:
		return because(v1.CausePreempted, "was preempted by the kubelet of %s, to make room for a critical pod", l.nodeName()).
			through(v1.MechanismPreempted, end.at).by(toolKubelet).then(end, "the kubelet preempted it: %s", end.message)
	case podDeadline:
		return because(v1.CauseDeadlineExceeded, "ran for longer than its own activeDeadlineSeconds").
			through(v1.MechanismDeadlineExceeded, end.at).by(toolKubelet).then(end, "the kubelet ended it: %s", end.message)
	default:
		return a.atShutdown(l, end)
	}
}

func isEvent(f *fact) bool { return f.basis == fromEvent }

func overStorageLimit(end *fact) *verdict {
	return because(v1.CauseStorageLimit, "was evicted for passing its own limit on local storage").through(v1.MechanismKubeletEvicted, end.at).by(toolKubelet)
}

func (a *analysis) underPressure(l *life, end *fact, resource string) *verdict {
	threshold := a.facts[nodeKey(l.node)].of(pressure).leadingTo(end.at, cascadeSpan, reportLag)
	resource = cmp.Or(resource, threshold.get("resource"), "a resource")
	v := because(v1.CauseNodePressure, "was evicted because %s ran short of %s", l.nodeName(), resource).through(v1.MechanismKubeletEvicted, end.at).by(toolKubelet).
		then(threshold, "%s reached its eviction threshold for %s", l.nodeName(), threshold.get("resource")).
		then(end, "the kubelet evicted it: %s", end.message)
	if resource == "memory" {
		v.not(v1.CauseOOMKilled, "the kubelet chose it for the node's sake, not for a limit of its own")
	} else {
		v.not(v1.CauseStorageLimit, "the shortage was the node's, not a limit of the pod's own")
	}
	if end.is(pressureEviction) && resource == "memory" && !strings.Contains(end.message, " was using ") {
		v.noting("None of its containers is named as over its request, so a neighbour probably used the memory.")
	}
	return v
}

// evictedByKubelet has no message to go by. The kubelet ranks pods only when the node is short.
func (a *analysis) evictedByKubelet(l *life, end *fact) *verdict {
	const stoppingTakes = time.Minute
	if ranking := l.facts.of(ranked).leadingTo(end.at, stoppingTakes, 0); ranking != nil {
		return a.underPressure(l, end, "")
	}
	v := unknown("was evicted by the kubelet of %s, for a reason that the evidence does not give", l.nodeName()).through(v1.MechanismKubeletEvicted, end.at).
		asking(a.journalInquiry(l.node, end.at, "Why did the kubelet evict it?"))
	if end.basis == fromLog {
		v = overStorageLimit(end).atMost(v1.Likely).not(v1.CauseNodePressure, "the log shows no ranking of pods, which the kubelet makes when the node is short")
	}
	return v.by(toolKubelet).then(end, "the kubelet evicted it: %s", end.message)
}

func (a *analysis) atShutdown(l *life, end *fact) *verdict {
	v := because(v1.CauseNodeShutdown, "was stopped because %s shut down", l.nodeName())
	if fate := a.fateOf(l.node, end.at, end.at); fate != nil && fate.cause != v1.CauseNodeLost && fate.cause != v1.CauseNodeShutdown {
		v = fate.atMost(v1.Likely)
		v.summary = "was stopped because " + fate.summary
	} else {
		v.then(a.facts[nodeKey(l.node)].of(shuttingDown).leadingTo(end.at, cascadeSpan, reportLag), "%s began to shut down", l.nodeName()).
			asking(a.nodeInquiries(l.node, end.at, "What shut it down?")...)
	}
	return v.through(v1.MechanismNodeShutdown, end.at).then(end, "the kubelet ended it: %s", end.message)
}
