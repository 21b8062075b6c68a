package explain

import (
	"maps"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/clusterautoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	// missingSpan is how long a cluster may take to miss a terminated instance.
	missingSpan = 4 * time.Minute
	// An autoscaler counts from an instance's launch. Joining and being missed each take a few minutes.
	joiningTakes, missTakes = 3 * time.Minute, 5 * time.Minute

	matchedByTime = "Nothing that is left of node %s names its instance, so that was matched by time: only %s ended just before."
)

func isWithin(moment time.Time, at evidence.Time, before, after time.Duration) bool {
	return facts.IsAround(evidence.At(moment), at, before, after)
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
	if record == nil || (!record.endedBy(at, facts.RemovalSpan) && !record.ended().IsZero()) {
		return nil
	}
	if record.ended().IsZero() && len(a.Facts[facts.NodeKey(node)].Of(facts.NotReady, facts.InstanceGone).Around(at, 0, missingSpan)) == 0 {
		return nil // a line of a log says nothing of an end at another time
	}
	return a.terminationOf(node, record, at)
}

// byCloudRecords goes on from a loss that nothing announced, and that byInstance does not explain.
func (a *analysis) byCloudRecords(node string, at evidence.Time, inside *verdict) *verdict {
	if inside.actor != "" {
		return inside
	}
	if record := a.records.instances[a.instanceOf(node)]; record != nil && isWithin(record.ended(), at, 0, facts.Always) {
		return a.terminatedLater(node, record, at)
	}
	candidates := a.candidatesFor(node, at)
	verdicts := lists.Map(candidates, func(record *instanceRecord) *verdict { return a.terminationOf(node, record, at) })
	names := text.Some(lists.Map(candidates, func(record *instanceRecord) string { return record.id }))
	isOneStory := len(lists.Distinct(verdicts, func(v *verdict) string { return v.summary + v.actor })) == 1
	rival := a.byRivalsLog(node, at, candidates)
	switch {
	case rival != nil && (!isOneStory || verdicts[0].cause == v1.CauseInstanceTerminated):
		return rival
	case isOneStory:
		return verdicts[0].atMost(v1.Likely).noting(matchedByTime, node, names)
	case len(verdicts) > 1:
		inside.noting("Nothing that is left of node %s names its instance, and %s all ended just before, for different reasons.", node, names).
			asking(a.auditInquiry(&podHistory{Key: facts.NodeKey(node)}, at, "Which instance was it?"))
	case a.records.hasActivities || a.records.hasTrail:
		inside.noting("The records from AWS have no termination that fits. They may be of another account or region, and CloudTrail can lag by 15 minutes.")
	}
	return a.withForeignAutoscalerHints(node, inside)
}

// candidatesFor are the instances that may have been the node's, if only the time of its loss is known.
func (a *analysis) candidatesFor(node string, at evidence.Time) (candidates []*instanceRecord) {
	if !a.hasLostUnknownInstance(node, at) {
		return nil
	}
	creation := a.Facts[facts.NodeKey(node)].Of(facts.Created).Around(at, facts.Always, 0).Last()
	for _, id := range slices.Sorted(maps.Keys(a.records.instances)) {
		record := a.records.instances[id]
		isYounger := creation != nil && facts.Precedes(creation.At, evidence.At(record.launched), time.Minute)
		if record.endedBy(at, missingSpan) && !isYounger && !a.isAnotherNodes(id) {
			candidates = append(candidates, record)
		}
	}
	return candidates
}

// hasLostUnknownInstance is false for a node that is only silent, or was only deleted: it may still have its machine.
func (a *analysis) hasLostUnknownInstance(node string, at evidence.Time) bool {
	all := a.Facts[facts.NodeKey(node)]
	wasDownAndRemoved := a.outageAt(node, at) != nil && len(all.Of(facts.NodeRemoved).Around(at, 0, cascadeSpan)) > 0
	return a.instanceOf(node) == "" && (all.Has(facts.InstanceGone) || wasDownAndRemoved)
}

func (a *analysis) isAnotherNodes(instance string) bool {
	for _, record := range a.Nodes {
		if record.Instance() == instance {
			return true
		}
	}
	return a.records.nodes.ByInstance[instance] != "" || a.neighbourWithNode(instance) != nil
}

// terminatedLater is the look-alike: the instance was cleared away because its node was lost.
func (a *analysis) terminatedLater(node string, record *instanceRecord, at evidence.Time) *verdict {
	later := a.terminationOf(node, record, at)
	if a.outageAt(node, at) == nil {
		return because(v1.CauseNodeLost, "node %s was deleted", node).noting("Only after that, %s.", later.summary).
			asking(a.auditInquiry(&podHistory{Key: facts.NodeKey(node)}, at, "Who deleted the node?"))
	}
	v := because(v1.CauseNodeLost, "node %s stopped responding", node).noting("Only after that, %s.", later.summary).
		not(v1.CauseInstanceTerminated, "its instance was terminated only after the node had stopped responding")
	v.chain = later.chain
	return v
}

// withForeignAutoscalerHints adds the signs of another cluster's autoscaler that prove nothing.
func (a *analysis) withForeignAutoscalerHints(node string, v *verdict) *verdict {
	for _, wait := range a.provisionTimes() {
		shortLived := a.shortLivedNodes(wait)
		if len(shortLived) < 2 || !slices.Contains(shortLived, node) || !a.isOnAWS(node) {
			continue
		}
		v.noting("%s (%s) each died about %s after joining. That is how long cluster-autoscaler waits for an instance to join its own cluster "+
			"(--max-node-provision-time), so another cluster's autoscaler may have adopted their group.",
			text.Count(len(shortLived), "node"), text.Some(shortLived), text.Minutes(wait))
		if len(a.Cloud.Others) == 0 {
			v.asking(a.cloudInquiry(node,
				"Is it another cluster's autoscaler? Its own events say. With that cluster's context:", "--other-context", "CONTEXT"))
		}
		break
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

// provisionTimes are how long the other clusters' autoscalers wait for an instance, or the default if none was read.
func (a *analysis) provisionTimes() (waits []time.Duration) {
	for _, neighbour := range a.records.neighbours {
		for _, theirs := range neighbour.Autoscalers {
			waits = append(waits, theirs.ProvisionTime())
		}
	}
	if len(waits) == 0 {
		return []time.Duration{clusterautoscaler.DefaultProvisionTime}
	}
	return waits
}

// shortLivedNodes are those that went at about that age.
func (a *analysis) shortLivedNodes(age time.Duration) []string {
	names, isKnown := a.shortLived[age]
	if isKnown {
		return names
	}
	for _, name := range a.nodeNames() {
		all := a.Facts[facts.NodeKey(name)]
		removal := all.Of(facts.InstanceGone, facts.NodeRemoved).First()
		if removal == nil {
			continue
		}
		creation := all.Of(facts.Created).Around(removal.At, facts.Always, 0).First()
		if creation != nil && facts.Precedes(creation.At, removal.At, age-joiningTakes) && !facts.Precedes(creation.At, removal.At, age+missTakes) {
			names = append(names, name)
		}
	}
	a.shortLived[age] = names
	return names
}

// ruleOutKEDA is for a ScaledJob's pod that went with its node. KEDA is the usual suspect there.
func (a *analysis) ruleOutKEDA(pod *podHistory, v *verdict) {
	causes := []v1.Cause{
		v1.CauseNodeLost, v1.CauseNodeShutdown, v1.CauseInstanceTerminated, v1.CauseSpotInterruption,
		v1.CauseNodeMaintenance, v1.CauseNodeUpgrade, v1.CauseNodeRepair,
		v1.CauseZoneRebalance, v1.CauseForeignAutoscaler, v1.CauseAutoscalerScaleDown,
	}
	job := pod.controller()
	if len(pod.owners) < 2 || pod.owners[1].Kind != facts.KindScaledJob || !slices.Contains(causes, v.cause) {
		return
	}
	record, all := a.Objects[job.Key], a.Facts[job.Key].Where(pod.isDuring)
	isStillThere := record != nil && !a.isGone(job, pod) && record.Seen.After(v.at.Time) && !all.Has(facts.Deleting, facts.Deleted)
	if isStillThere || len(all.Of(facts.JobFailed, facts.JobCompleted).Around(v.at, 0, facts.Always)) > 0 {
		v.not(v1.CauseKEDARollout, "KEDA ends a pod only by deleting its Job, and %s outlived the pod", job)
	}
}
