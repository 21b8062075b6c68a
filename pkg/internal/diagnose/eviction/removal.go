package eviction

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// firstWithConditions is the minor version from which evictions mark their pods.
const firstWithConditions = 26

// byRemoval follows a removal through the API back to its reason.
func (a *analysis) byRemoval(l *life, removal *fact) *verdict {
	// The same removal leaves several traces, each with other details.
	traces := l.facts.of(removal.kind).where(func(f *fact) bool {
		return f == removal || len(facts{f}.around(removal.at, 3*time.Minute, reportLag)) > 0
	})
	switch removal.kind {
	case preempted:
		return a.byPreemption(l, removal, traces).through(v1.MechanismPreempted, removal.at)
	case taintDeleted:
		return a.byTaint(l, removal).through(v1.MechanismTaint, removal.at).then(removal, "the taint controller deleted it")
	case evicted:
		return a.byEviction(l, removal, traces).through(v1.MechanismAPIEviction, removal.at).doubtingRehearsal(l, removal)
	case orphaned, collected:
		return a.byPodCollector(l, removal)
	case controllerDeleted:
		return a.byItsController(l, removal).through(v1.MechanismDeleted, removal.at).then(removal, "%s deleted it", l.controllerName(removal))
	case ownerCollected:
		v := cmp.Or(a.withItsNamespace(l, removal), a.byOwnerDeletion(l, removal))
		if v == nil {
			v = because(v1.CauseOwnerDeleted, "was deleted along with its owner%s", prefixed(" ", l.outermost())).asking(a.auditInquiry(l, removal.at, "Who deleted the owner?"))
		}
		return v.through(v1.MechanismDeleted, removal.at).then(removal, "the garbage collector deleted it")
	case deleted:
		return a.byRequest(l, removal).through(v1.MechanismDeleted, removal.at).doubtingRehearsal(l, removal)
	default:
		return a.byAnonymousDeletion(l, removal)
	}
}

func (l *life) controllerName(removal *fact) string {
	if owner := l.controller(); owner.name != "" {
		return owner.String()
	}
	return cmp.Or(who(removal), "its controller")
}

func (l *life) outermost() string {
	if len(l.owners) == 0 {
		return ""
	}
	return l.owners[len(l.owners)-1].String()
}

// doubtingRehearsal is for a request without a logged body, which may have been a dry run.
func (v *verdict) doubtingRehearsal(l *life, removal *fact) *verdict {
	if removal.get("bodiless") == "" || len(l.facts.of(stopping, deleting).around(removal.at, time.Second, reportLag)) > 0 {
		return v
	}
	other := l.facts.of(removals...).where(func(f *fact) bool { return f.basis == fromAudit && f.actor != removal.actor }).last()
	if other == nil {
		return v
	}
	return v.atMost(v1.Likely).noting("If that request was a dry run, which this audit log does not record, then %s removed it later.", other.actor)
}

func (a *analysis) byPreemption(l *life, removal *fact, traces facts) *verdict {
	preemptor := traces.detail("preemptor")
	if name, isKnown := a.podNames[traces.detail("preemptorUID")]; isKnown && preemptor == "" && traces.detail("preemptorUID") != "" {
		preemptor = name.namespace + "/" + name.name
	}
	named := cmp.Or(prefixed("pod ", preemptor), prefixed("the pod with UID ", traces.detail("preemptorUID")), "a pod")
	v := because(v1.CausePreempted, "was preempted to make room on %s for %s, which has a higher priority", l.nodeName(), named).
		by(cmp.Or(removal.actor, traces.detail("scheduler"), toolScheduler)).
		then(cmp.Or(traces.where(isEvent).last(), removal), "the scheduler chose it as a victim for %s", named)
	if removal.basis == fromAudit {
		v.then(removal, "%s deleted it", removal.actor)
	}
	if preemptor == "" {
		v.asking(v1.Inquiry{Question: "Which pod took its place?", Command: a.Commands.Kubectl("get", "pods", "-A", "--field-selector", "spec.nodeName="+l.node,
			"--sort-by", ".spec.priority", "-o", "custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,PRIORITY:.spec.priority,UID:.metadata.uid")})
	}
	return v
}

func (a *analysis) byEviction(l *life, removal *fact, traces facts) *verdict {
	tool := removal.tool
	announced := traces.where(func(f *fact) bool {
		return f.basis != fromAudit && f.tool != "" && (removal.actor == "" || tool == "" || f.tool == tool)
	}).last()
	if tool == "" && announced != nil && (removal.actor == "" || isServiceAccount(removal.actor)) {
		tool = announced.tool
	}
	v := a.byTool(l, removal, tool, announced.get("why"))
	if v == nil && (removal.actor == "" || removal.actor == "eks:node-manager") { // that one drains for a managed group
		if v = a.intentFor(l.node, removal.at); v != nil {
			v.atMost(v1.Likely).summary = "was evicted because " + v.summary
		}
	}
	if v == nil {
		v = a.byDrain(l, removal)
	}
	if announced != nil && announced.tool == tool {
		v.then(announced, "%s evicted it: %s", tool, announced.message)
		if tool == toolKarpenter {
			v.not(v1.CauseNodePressure, "this Evicted event is Karpenter's, not the kubelet's")
		}
	}
	if removal.basis == fromAudit {
		return v.then(removal, "%s evicted it through the Eviction API", caller(removal))
	}
	return v.then(traces.where(func(f *fact) bool { return f.basis == fromCondition }).first(), "it was evicted through the Eviction API")
}

// byTool is nil for a program that it does not know.
func (a *analysis) byTool(l *life, removal *fact, tool, why string) *verdict {
	var v *verdict
	switch tool {
	case toolDescheduler:
		v = because(v1.CauseDescheduler, "was evicted by the descheduler%s", bracketed(why))
	case toolVPA:
		v = because(v1.CauseVPA, "was evicted by the Vertical Pod Autoscaler, to change its requests")
	case toolAutoscaler:
		v = because(v1.CauseAutoscalerScaleDown, "was evicted because cluster-autoscaler removed %s", l.nodeName()).
			then(a.facts[nodeKey(l.node)].of(autoscalerRemoval).around(removal.at, removalSpan, reportLag).first(), "cluster-autoscaler chose %s for removal", l.nodeName())
	case toolKarpenter, toolHandler:
		return a.byInterruptionHandler(l, removal, tool, why)
	default:
		return nil
	}
	return v.by(cmp.Or(removal.actor, tool))
}

// byInterruptionHandler looks behind the two programs that also drain nodes on the cloud's notice.
func (a *analysis) byInterruptionHandler(l *life, removal *fact, tool, why string) *verdict {
	intent := a.intentFor(l.node, removal.at)
	announced := []v1.Cause{v1.CauseSpotInterruption, v1.CauseInstanceTerminated, v1.CauseZoneRebalance, v1.CauseForeignAutoscaler}
	if intent != nil && (slices.Contains(announced, intent.cause) || (tool == toolKarpenter && intent.cause == v1.CauseKarpenter)) {
		if intent.summary = "was evicted because " + intent.summary; intent.cause == v1.CauseKarpenter {
			intent.by(cmp.Or(removal.actor, tool))
		}
		return intent
	}
	node := a.facts[nodeKey(l.node)]
	if tool == toolHandler {
		notice := node.of(advisory).leadingTo(removal.at, removalSpan, reportLag)
		return because(v1.CauseAPIEviction, "was evicted when the node termination handler drained %s", l.nodeName()).by(cmp.Or(removal.actor, tool)).
			then(notice, "the cloud sent a notice: %s", said(notice))
	}
	if request := node.of(deleted).leadingTo(removal.at, removalSpan, 0); request != nil && request.tool != toolKarpenter {
		return because(v1.CauseKarpenter, "was evicted by Karpenter, because %s deleted %s", request.actor, l.nodeName()).by(request.actor).
			then(request, "%s deleted %s", caller(request), l.nodeName())
	}
	return because(v1.CauseKarpenter, "was evicted because Karpenter removed %s%s", l.nodeName(), bracketed(why)).by(cmp.Or(removal.actor, tool))
}

func (a *analysis) byDrain(l *life, removal *fact) *verdict {
	v := because(v1.CauseAPIEviction, "was evicted through the Eviction API%s", prefixed(" by ", removal.actor)).by(removal.actor)
	cordon := a.cordonAt(l.node, removal.at)
	if cordon != nil && (cordon.actor == "" || removal.actor == "" || cordon.actor == removal.actor) {
		v.summary = "was evicted when " + removal.actor + " drained " + l.nodeName()
		if removal.actor == "" {
			v.summary = "was evicted when " + l.nodeName() + " was drained"
		}
		v.then(cordon, "%s was cordoned%s", l.nodeName(), prefixed(" by ", who(cordon)))
	}
	if removal.actor == "" {
		v.asking(a.auditInquiry(l, removal.at, "Who evicted it?"))
	}
	return v
}

// cordonAt is the cordon that was in force at the time, if it was recent.
func (a *analysis) cordonAt(node string, at evidence.Time) *fact {
	all := a.facts[nodeKey(node)]
	last := all.of(cordoned, uncordoned).leadingTo(at, removalSpan, 2*reportLag) // the kubelet reports it with its next status
	if last.is(uncordoned) {
		last = all.of(cordoned).around(at, 0, 2*reportLag).first()
	}
	if last == nil {
		return nil
	}
	return all.of(cordoned).around(last.at, 2*reportLag, time.Second).best()
}

// byRequest is for a plain delete whose caller is known.
func (a *analysis) byRequest(l *life, removal *fact) *verdict {
	if removal.tool == toolNamespaces {
		if v := a.withItsNamespace(l, removal); v != nil {
			return v
		}
	}
	v := a.byTool(l, removal, removal.tool, "")
	if v == nil && len(a.facts[nodeKey(l.node)].of(instanceGone).where(l.isDuring).around(removal.at, removalSpan, 0)) > 0 {
		v = a.lostWithNode(l, removal.at)
	}
	if v == nil {
		v = because(v1.CauseDeleted, "was deleted by %s", who(removal)).by(who(removal)).
			not(v1.CauseAPIEviction, "the request was a plain delete, which no PodDisruptionBudget can stop")
		if outage := a.outageAt(l.node, removal.at); outage != nil {
			v.noting("Its node was not ready by then, so the pod may already have been down.")
		}
	}
	return v.then(removal, "%s deleted it", caller(removal))
}

func (a *analysis) byPodCollector(l *life, removal *fact) *verdict {
	isOrphan := len(l.facts.of(orphaned)) > 0
	v := a.lostWithNode(l, removal.at)
	switch {
	case v != nil:
		v.likelyIf(!isOrphan && len(a.facts[nodeKey(l.node)].of(nodeRemoved, instanceGone, deleted).around(removal.at, cascadeSpan, 0)) == 0)
	case isOrphan:
		v = because(v1.CauseNodeLost, "was lost when %s was removed from the cluster", l.nodeName()).asking(a.auditInquiry(l, removal.at, "Who deleted the node?"))
	default:
		return unknown("was cleared away by the pod garbage collector, after an end that the evidence does not show").through(v1.MechanismUnknown, removal.at).
			then(removal, "the pod garbage collector deleted it")
	}
	return v.through(v1.MechanismNodeLost, removal.at).then(removal, "the pod garbage collector deleted it, as its node no longer existed")
}

// byAnonymousDeletion has only the pod's deletionTimestamp to start from.
func (a *analysis) byAnonymousDeletion(l *life, removal *fact) *verdict {
	isPlain := a.minor >= firstWithConditions && removal.basis == fromState
	v := a.byCircumstance(l, removal)
	if v == nil {
		v = a.withItsOwner(l, removal)
	}
	switch {
	case v == nil && removal.basis == fromLog:
		v = unknown("was removed through the API, and the kubelet's log cannot say how or by whom").asking(a.auditInquiry(l, removal.at, "Who removed it?"))
	case v == nil:
		v = because(v1.CauseDeleted, "was deleted through the API, by a caller that only the audit log names").likelyIf(!isPlain).asking(a.auditInquiry(l, removal.at, "Who deleted it?"))
		if !isPlain {
			v.noting("Before Kubernetes 1.%d, an eviction leaves the same trace on a pod.", firstWithConditions)
		}
	case v.cause != v1.CauseNamespaceDeleted:
		v.atMost(v1.Likely)
	}
	if v.mechanism != v1.MechanismDeleted {
		v.mechanism = v1.MechanismUnknown
	}
	if v.at = removal.at; isPlain && len(l.facts.of(orphaned)) == 0 {
		v.mechanism = v1.MechanismDeleted
		for _, cause := range []v1.Cause{v1.CauseAPIEviction, v1.CausePreempted, v1.CauseTaint} {
			v.not(cause, "it would have left a DisruptionTarget condition on the pod")
		}
	}
	return v.then(removal, "its deletion was requested")
}

// byCircumstance looks for what else happened just as the pod was stopped. It is nil if nothing did.
func (a *analysis) byCircumstance(l *life, stop *fact) *verdict {
	mayBeEviction := !stop.is(deleting) || stop.basis == fromLog || a.minor < firstWithConditions
	for _, explain := range []func() *verdict{
		func() *verdict { return a.withItsNamespace(l, stop) },
		func() *verdict { return a.bySweep(l, stop) },
		func() *verdict { return a.byOwnerDeletion(l, stop) },
		func() *verdict { return a.byJob(l, stop, reportLag) },
		func() *verdict { return a.byUnreportedScaleDown(l, stop) },
		func() *verdict { return a.byNodeRemoval(l, stop, mayBeEviction) },
	} {
		if v := explain(); v != nil {
			v.at = stop.at
			return v
		}
	}
	return nil
}

func (a *analysis) byNodeRemoval(l *life, stop *fact, mayBeEviction bool) *verdict {
	const noticing = 3 * time.Minute
	node := a.facts[nodeKey(l.node)]
	wasRemoved := len(node.of(nodeRemoved, instanceGone, deleted).around(stop.at, noticing, 0)) > 0
	if wasRemoved || (len(l.facts.of(orphaned)) > 0 && a.outageAt(l.node, stop.at) != nil) {
		return a.lostWithNode(l, stop.at)
	}
	if !mayBeEviction {
		return nil
	}
	if v := a.intentFor(l.node, stop.at); v != nil {
		v.summary = "was stopped because " + v.summary
		return v
	}
	diesSoon := len(node.of(notReady, instanceGone).around(stop.at, 0, noticing)) > 0
	if cordon := a.cordonAt(l.node, stop.at); cordon != nil && (diesSoon || a.stoppedWithNeighbours(l, stop)) {
		return because(v1.CauseAPIEviction, "was evicted when %s was drained", l.nodeName()).
			then(cordon, "%s was cordoned%s", l.nodeName(), prefixed(" by ", who(cordon))).asking(a.auditInquiry(l, stop.at, "Who evicted it?"))
	}
	// A machine that is shut down stops its containers, and is missed only later.
	if diesSoon && stop.is(stopping) && len(node.of(nodeRemoved, instanceGone).around(stop.at, 0, cascadeSpan)) > 0 {
		return a.lostWithNode(l, evidence.Time{Time: stop.at.Add(noticing), Slack: stop.at.Slack})
	}
	return nil
}

// stoppedWithNeighbours reports whether pods of other owners on its node stopped at the same time.
func (a *analysis) stoppedWithNeighbours(l *life, stop *fact) bool {
	const moment = 5 * time.Second
	return slices.ContainsFunc(a.byNode[l.node], func(other *life) bool {
		return other != l && (other.controller() != l.controller() || l.controller().name == "") && len(other.stops().around(stop.at, moment, moment)) > 0
	})
}
