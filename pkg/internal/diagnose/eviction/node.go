package eviction

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// outageAt is the start of the time that the node was not ready, if it was not at that moment.
func (a *analysis) outageAt(node string, at evidence.Time) *fact {
	var start *fact
	for _, f := range a.facts[nodeKey(node)].of(ready, notReady).around(at, always, 0) {
		if f.is(ready) {
			start = nil
		} else if start == nil {
			start = f
		}
	}
	return start
}

// intentFor is what set out to remove the node shortly before the moment, the deepest cause
// first. Its summary is a clause about the node. It is nil if nothing did.
func (a *analysis) intentFor(name string, at evidence.Time) *verdict {
	node := a.facts[nodeKey(name)]
	find := func(kind factKind, span time.Duration) *fact {
		// Most taints carry no time, and say nothing of what happened long before they were seen.
		isFresh := a.nodes[name] == nil || !precedes(at, evidence.At(a.nodes[name].seen), span)
		return cmp.Or(node.of(kind).around(at, span, reportLag).first(), node.of(kind).where(func(f *fact) bool { return f.at.IsZero() && isFresh }).first())
	}
	if f := find(spotNotice, cascadeSpan); f != nil {
		return because(v1.CauseSpotInterruption, "the cloud took back the Spot instance of node %s", name).likelyIf(f.at.IsZero()).
			then(f, "node %s got a Spot interruption notice: %s", name, f.message)
	}
	if f := a.disownedBy(name, at); f.get("own") != "" {
		v := because(v1.CauseAutoscalerScaleDown, "this cluster's autoscaler terminated the instance of node %s", name).by(toolAutoscaler).
			then(f, "cluster-autoscaler took instance %s for unregistered", f.about.name).not(v1.CauseForeignAutoscaler, "the event is this cluster's own")
		v.advice = []string{"The autoscaler removes an instance that matches no Node's spec.providerID. Check what the kubelet sets there."}
		return v
	} else if f != nil {
		return because(v1.CauseForeignAutoscaler, "another cluster's autoscaler terminated the instance of node %s", name).by(toolAutoscaler).atMost(v1.Likely).
			then(f, "an autoscaler took instance %s for unregistered, though it was node %s in this cluster", f.about.name, name)
	}
	if f := find(autoscalerRemoval, removalSpan); f != nil && !slices.ContainsFunc(node.of(autoscalerGaveUp).around(at, removalSpan, 0), func(end *fact) bool {
		return len(node.of(autoscalerRemoval).around(at, at.Sub(end.at.Time), reportLag)) == 0
	}) {
		return because(v1.CauseAutoscalerScaleDown, "cluster-autoscaler removed node %s", name).by(cmp.Or(f.actor, toolAutoscaler)).
			then(f, "cluster-autoscaler chose node %s for removal", name)
	}
	notice := find(terminationNotice, removalSpan)
	if f := find(karpenterRemoval, removalSpan); f != nil && (notice == nil || precedes(f.at, notice.at, reportLag)) && !a.wasDeletedByHand(name, at) {
		why := node.of(karpenterRemoval).around(at, removalSpan, reportLag).detail("why")
		return because(v1.CauseKarpenter, "Karpenter removed node %s%s", name, bracketed(why)).by(cmp.Or(f.actor, toolKarpenter)).
			then(f, "Karpenter chose node %s for removal%s", name, bracketed(why))
	}
	if v := a.byInstance(name, at); v != nil {
		return v.then(notice, "node %s got notice that its instance was being terminated: %s", name, said(notice))
	}
	if notice != nil {
		return because(v1.CauseInstanceTerminated, "the instance of node %s was terminated from outside the cluster", name).likelyIf(notice.at.IsZero()).
			then(notice, "node %s got notice that its instance was being terminated: %s", name, notice.message).asking(a.nodeInquiries(name, at, "Who terminated the instance?")...)
	}
	return nil
}

// wasDeletedByHand matters under Karpenter, which then drains the node as if it had chosen to.
func (a *analysis) wasDeletedByHand(name string, at evidence.Time) bool {
	node := a.facts[nodeKey(name)]
	request := node.of(deleted).around(at, removalSpan, 0).first()
	return request != nil && request.tool != toolKarpenter && len(node.of(karpenterRemoval).around(request.at, removalSpan, 0)) == 0
}

// disownedBy is an autoscaler's removal of the node's instance as unregistered. This cluster's own would have known the node.
func (a *analysis) disownedBy(name string, at evidence.Time) *fact {
	instance := a.instanceOf(name)
	removal := a.facts[key{kindInstance, "", instance}].around(at, cascadeSpan, time.Minute).best()
	if removal != nil && len(a.facts[nodeKey(name)].of(nodeRemoved, deleted).around(removal.at, always, 0)) > 0 {
		return nil
	}
	return removal
}

// fateOf tells how the node was lost between two moments, or is nil if it was not.
// Its summary is a clause about the node.
func (a *analysis) fateOf(name string, from, until evidence.Time) *verdict {
	node := a.facts[nodeKey(name)]
	const lateness = 2 * time.Minute // a pod can be sent to a node that has just gone
	after := node.where(func(f *fact) bool { return !precedes(f.at, from, lateness) && !precedes(until, f.at, cascadeSpan) })
	if comeback := node.of(ready).around(until, always, 0).last(); comeback != nil {
		after = after.where(func(f *fact) bool { return !precedes(f.at, comeback.at, 0) })
	}
	if comeback := node.of(ready).where(func(f *fact) bool { return f.at.After(until.Time) }).first(); comeback != nil {
		after = after.where(func(f *fact) bool { return f.at.Before(comeback.at.Time) })
	}
	instance, request, removed := after.of(instanceGone).first(), after.of(deleted).first(), after.of(nodeRemoved).first()
	removal := after.of(instanceGone, deleted, nodeRemoved).first()
	silence := a.outageAt(name, until)
	if removal != nil {
		silence = a.outageAt(name, removal.at)
	}
	first := cmp.Or(silence, removal)
	if first == nil {
		return nil
	}
	v := a.intentFor(name, first.at)
	if v == nil {
		v = a.behindLoss(name, first.at, a.unannouncedLoss(name, silence, instance, request, first))
	}
	v.at = first.at
	v.then(silence, "node %s stopped being ready%s", name, bracketed(silenceReason(silence))).
		then(instance, "its Node was deleted, because the cloud no longer had the instance").then(request, "%s deleted node %s", caller(request), name)
	if instance == nil && request == nil {
		v.then(removed, "node %s was deleted, by a caller that only the audit log names", name)
	}
	if blocked := node.of(autoscalerBlocked).leadingTo(first.at, cascadeSpan, 0); blocked != nil && v.cause != v1.CauseAutoscalerScaleDown {
		v.not(v1.CauseAutoscalerScaleDown, "the autoscaler's log says that the node cannot be removed: %s", blocked.get("why"))
	} else if v.cause == v1.CauseInstanceTerminated && v.actor == "" && a.hasNodeEvents && a.Now.Sub(first.at.Time) < eventLifetime-cascadeSpan {
		v.not(v1.CauseAutoscalerScaleDown, "this cluster's autoscaler would have left a ScaleDown event on the node")
	}
	return v
}

func silenceReason(silence *fact) string {
	if silence == nil || silence.basis != fromState {
		return ""
	}
	return strings.TrimSuffix(silence.message, ".")
}

func (a *analysis) unannouncedLoss(name string, silence, instance, request, first *fact) *verdict {
	shutdown := a.facts[nodeKey(name)].of(shuttingDown).around(first.at, cascadeSpan, time.Minute).first()
	switch {
	case instance != nil && (request == nil || silence != nil):
		return because(v1.CauseInstanceTerminated, "the instance of node %s was terminated from outside the cluster", name).then(shutdown, "node %s began to shut down", name).
			noting("From inside the cluster, Spot, zone rebalancing, a health check, a person and another cluster's autoscaler all look like this.").
			asking(a.nodeInquiries(name, first.at, "Who terminated the instance?")...)
	case shutdown != nil:
		return because(v1.CauseNodeShutdown, "node %s shut down", name).then(shutdown, "node %s began to shut down", name).asking(a.nodeInquiries(name, first.at, "What shut it down?")...)
	case silence != nil:
		return because(v1.CauseNodeLost, "node %s stopped responding", name).asking(a.nodeInquiries(name, first.at, "Why did it stop responding?")...)
	}
	v := because(v1.CauseNodeLost, "node %s was deleted%s", name, prefixed(" by ", who(request))).by(who(request))
	v.advice = []string{"Drain a node before deleting it. Deleting a Node evicts nothing: its pods are collected about a minute later, and count as failures."}
	if request == nil {
		v.asking(a.auditInquiry(&life{key: nodeKey(name)}, first.at, "Who deleted the node?"))
	}
	return v
}

// lostWithNode is the fate of the pod's node up to the moment, as a verdict on the pod.
func (a *analysis) lostWithNode(l *life, until evidence.Time) *verdict {
	from := l.start
	if !l.isStartExact {
		from = evidence.Time{Time: l.start.Add(-cascadeSpan), Slack: l.start.Slack}
	}
	v := a.fateOf(l.node, from, until)
	if v == nil {
		return nil
	}
	if v.summary = "was lost because " + v.summary; l.isStartExact && precedes(v.at, l.start, 0) {
		v.noting("It was sent to the node when that was already lost.")
	}
	return v.then(l.facts.of(stranded).around(v.at, reportLag, always).first(), "the pod was marked not ready, as its node was").inOrderOfTime()
}

// withItsNode is for a pod that nothing is known to have stopped or removed. It is nil if its node is no explanation.
func (a *analysis) withItsNode(l *life) *verdict {
	if l.record.endPhase != "" && l.record.finishedIntact {
		return nil
	}
	node := a.facts[nodeKey(l.node)]
	mark, missing := l.facts.of(stranded).last(), l.facts.of(instanceMissing).first()
	until := evidence.At(a.Now)
	removal := node.of(instanceGone, nodeRemoved, deleted).where(func(f *fact) bool {
		return !precedes(f.at, l.start, 2*time.Minute) && l.record.intactAt.Sub(f.at.Time) < 2*time.Minute
	}).first()
	if end := l.facts.of(gone).where(func(f *fact) bool { return f.uid != "" || f.basis == fromAudit }).first(); end != nil && (removal == nil || end.at.Before(removal.at.Time)) {
		until, removal = end.at, nil
	} else if l.successor != nil && (removal == nil || precedes(l.successor.start, removal.at, 0)) {
		until, removal = l.successor.start, nil
	} else if removal != nil {
		until = removal.at
	}
	v := a.lostWithNode(l, until)
	wasThere := mark != nil && v != nil && len(facts{mark}.around(v.at, reportLag, always)) > 0
	isStillThere := l.record.isWatched && !l.isGone()
	switch {
	case missing != nil && (v == nil || v.cause == v1.CauseNodeLost):
		found := because(v1.CauseInstanceTerminated, "was sent to %s, whose instance no longer existed", l.nodeName()).atMost(v1.Likely).through(v1.MechanismNodeLost, missing.at)
		if v != nil {
			found.chain = v.chain
		}
		return found.then(missing, "%s", missing.message).asking(a.nodeInquiries(l.node, missing.at, "Who terminated the instance?")...)
	case v == nil && mark != nil && !isStillThere && len(node.of(ready, notReady)) == 0 && len(l.facts.of(started).around(mark.at, 0, always)) == 0:
		return because(v1.CauseNodeLost, "was lost because %s stopped responding", l.nodeName()).atMost(v1.Likely).through(v1.MechanismNodeLost, mark.at).
			then(mark, "the pod was marked not ready, as its node was").asking(a.nodeInquiries(l.node, mark.at, "What became of the node?")...)
	case v == nil || (!wasThere && !isStillThere && missing == nil && (a.asCompleted(l) != nil || !a.mayHaveBeenThere(l, v.at, removal))):
		return nil
	case isStillThere && removal == nil:
		v.summary = strings.Replace(v.summary, "was lost because", "is out of reach because", 1)
		v.noting("If the node is only cut off, the pod may still be running.")
	}
	v.mechanism = v1.MechanismNodeLost
	return v.likelyIf(removal == nil || (!wasThere && !isStillThere)).then(missing, "%s", said(missing))
}

// mayHaveBeenThere is false if the pod should have been marked along with its node, and was not.
func (a *analysis) mayHaveBeenThere(l *life, lostAt evidence.Time, removal *fact) bool {
	if removal == nil {
		return false
	}
	isRunning := len(l.facts.of(started)) > 0
	wentSilent := a.outageAt(l.node, removal.at) != nil
	wouldBeMarked := a.hasEvents && isRunning && wentSilent
	return !wouldBeMarked && !precedes(evidence.At(a.lastSignOf(l)), lostAt, 24*time.Hour)
}

func (a *analysis) lastSignOf(l *life) time.Time {
	last := l.record.intactAt
	if f := l.facts.where(func(f *fact) bool { return !f.is(gone) }).last(); f != nil && f.at.After(last) {
		last = f.at.Time
	}
	return last
}
