package eviction

import (
	"maps"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	// missingSpan is how long a cluster may take to miss a terminated instance.
	missingSpan = 4 * time.Minute
	// An autoscaler gives an instance 15 minutes from its launch. Joining and being missed each take a few.
	youngFrom, youngUntil = 12 * time.Minute, 20 * time.Minute
)

func isWithin(moment time.Time, at evidence.Time, before, after time.Duration) bool {
	return len(facts{{at: evidence.At(moment)}}.around(at, before, after)) > 0
}

// endedBy reports whether its end began in the span before the moment. Its group may find it dead later than the cluster does.
func (r *instanceRecord) endedBy(at evidence.Time, span time.Duration) bool {
	if reasonOf(r.activity).phrase == foundDead && (r.call == nil || isByGroup(r.call)) {
		return isWithin(r.ended(), at, span, missingSpan)
	}
	return isWithin(r.ended(), at, span, reportLag)
}

// byInstance is what had set out to terminate the node's instance by that moment, if the instance is known.
func (a *analysis) byInstance(node string, at evidence.Time) *verdict {
	record := a.records.instances[a.instanceOf(node)]
	if record == nil || (!record.endedBy(at, removalSpan) && !record.ended().IsZero()) {
		return nil
	}
	if record.ended().IsZero() && len(a.facts[nodeKey(node)].of(notReady, instanceGone).around(at, 0, missingSpan)) == 0 {
		return nil // a line of a log says nothing of an end at another time
	}
	return a.terminationOf(node, record, at)
}

// behindLoss goes on from a loss that nothing announced, and that byInstance does not explain.
func (a *analysis) behindLoss(node string, at evidence.Time, inside *verdict) *verdict {
	if inside.actor != "" {
		return inside
	}
	if record := a.records.instances[a.instanceOf(node)]; record != nil && isWithin(record.ended(), at, 0, always) {
		return a.terminatedLater(node, record, at)
	}
	candidates := a.candidatesFor(node, at)
	verdicts := lists.Map(candidates, func(record *instanceRecord) *verdict { return a.terminationOf(node, record, at) })
	names := text.Some(lists.Map(candidates, func(record *instanceRecord) string { return record.id }))
	switch {
	case len(lists.Distinct(verdicts, func(v *verdict) string { return v.summary + v.actor })) == 1:
		return verdicts[0].atMost(v1.Likely).noting("Nothing that is left of node %s names its instance, so that was matched by time: only %s ended just before.", node, names)
	case len(verdicts) > 1:
		inside.noting("Nothing that is left of node %s names its instance, and %s all ended just before, for different reasons.", node, names).
			asking(a.auditInquiry(&life{key: nodeKey(node)}, at, "Which instance was it?"))
	case a.records.hasActivities || a.records.hasTrail:
		inside.noting("The records from AWS have no termination that fits. They may be of another account or region, and CloudTrail can lag by 15 minutes.")
	}
	return a.suspecting(node, inside)
}

// candidatesFor are the instances that may have been the node's, if only the time of its loss is known.
func (a *analysis) candidatesFor(node string, at evidence.Time) (candidates []*instanceRecord) {
	all := a.facts[nodeKey(node)]
	// A node that is only silent, or was only deleted, may still have its machine.
	hasLostItsMachine := len(all.of(instanceGone)) > 0 || (a.outageAt(node, at) != nil && len(all.of(nodeRemoved).around(at, 0, cascadeSpan)) > 0)
	if a.instanceOf(node) != "" || !hasLostItsMachine {
		return nil
	}
	birth := all.of(created).around(at, always, 0).last()
	for _, id := range slices.Sorted(maps.Keys(a.records.instances)) {
		record := a.records.instances[id]
		isYounger := birth != nil && precedes(birth.at, evidence.At(record.launched), time.Minute)
		if record.endedBy(at, missingSpan) && !isYounger && !a.isAnotherNodes(id) {
			candidates = append(candidates, record)
		}
	}
	return candidates
}

func (a *analysis) isAnotherNodes(instance string) bool {
	for _, record := range a.nodes {
		if record.instance() == instance {
			return true
		}
	}
	return a.records.nodes.ByInstance[instance] != "" || a.neighbourWithNode(instance) != nil
}

// terminatedLater is the look-alike: the instance was cleared away because its node was lost.
func (a *analysis) terminatedLater(node string, record *instanceRecord, at evidence.Time) *verdict {
	later := a.terminationOf(node, record, at)
	if a.outageAt(node, at) == nil {
		return because(v1.CauseNodeLost, "node %s was deleted", node).noting("Only after that, %s.", later.summary).asking(a.auditInquiry(&life{key: nodeKey(node)}, at, "Who deleted the node?"))
	}
	v := because(v1.CauseNodeLost, "node %s stopped responding", node).noting("Only after that, %s.", later.summary).
		not(v1.CauseInstanceTerminated, "its instance was terminated only after the node had stopped responding")
	v.chain = later.chain
	return v
}

// suspecting adds the signs of another cluster's autoscaler that prove nothing.
func (a *analysis) suspecting(node string, v *verdict) *verdict {
	if young := a.diedYoung(); len(young) > 1 && slices.Contains(young, node) && a.isOnAWS(node) {
		v.noting("%s (%s) each died about 15 minutes after joining. That is how long cluster-autoscaler waits for an instance to join its own cluster, "+
			"so another cluster's autoscaler may have adopted their group.", text.Count(len(young), "node"), text.Some(young))
		if len(a.Cloud.Others) == 0 {
			v.asking(a.cloudInquiry(node, "Is it another cluster's autoscaler? Its own events say. With that cluster's context:", "--other-context", "CONTEXT"))
		}
	}
	for _, neighbour := range a.records.neighbours {
		for _, theirs := range neighbour.Autoscalers {
			if theirs.Discovery().IsUnscoped() && !theirs.IsStopped {
				v.noting("The autoscaler of context %s takes every cluster's groups, though no trace ties it to this node.", neighbour.Name)
			}
		}
	}
	return v
}

func (a *analysis) diedYoung() []string {
	if a.young == nil {
		a.young = append([]string{}, lists.Filter(a.nodeNames(), func(name string) bool {
			all := a.facts[nodeKey(name)]
			removal := all.of(instanceGone, nodeRemoved).first()
			if removal == nil {
				return false
			}
			birth := all.of(created).around(removal.at, always, 0).first()
			return birth != nil && precedes(birth.at, removal.at, youngFrom) && !precedes(birth.at, removal.at, youngUntil)
		})...)
	}
	return a.young
}

// ruleOutKEDA is for a ScaledJob's pod that went with its node. KEDA is the usual suspect there.
func (a *analysis) ruleOutKEDA(l *life, v *verdict) {
	causes := []v1.Cause{v1.CauseNodeLost, v1.CauseNodeShutdown, v1.CauseInstanceTerminated, v1.CauseSpotInterruption, v1.CauseZoneRebalance, v1.CauseForeignAutoscaler, v1.CauseAutoscalerScaleDown}
	job := l.controller()
	if len(l.owners) < 2 || l.owners[1].kind != kindScaledJob || !slices.Contains(causes, v.cause) {
		return
	}
	record, all := a.objects[job.key], a.facts[job.key].where(l.isDuring)
	isStillThere := record != nil && !a.isGone(job, l) && record.seen.After(v.at.Time) && len(all.of(deleting, deleted)) == 0
	if isStillThere || len(all.of(jobFailed, jobCompleted).around(v.at, 0, always)) > 0 {
		v.not(v1.CauseKEDARollout, "KEDA ends a pod only by deleting its Job, and %s outlived the pod", job)
	}
}
