package explain

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
)

func (pod *podHistory) revision() string {
	return pod.record.Labels[appsv1.ControllerRevisionHashLabelKey]
}

// revisionBefore is a new template that came during the pod's life, and that its set rolls out by itself.
func (a *analysis) revisionBefore(pod *podHistory, removal *facts.Fact, wasReplaced bool) *facts.Fact {
	set := pod.controller().Key
	if record := a.Objects[set]; record != nil && record.Strategy == "OnDelete" {
		return nil
	}
	span := 24 * time.Hour
	if !wasReplaced && !pod.record.HasSpec && !pod.isStartExact { // the pod may itself have come from that template
		span = cascadeSpan
	}
	creation := a.Facts[set].Of(facts.Created).Last()
	return a.Facts[set].Of(facts.RevisionCreated).Where(func(f *facts.Fact) bool {
		own := pod.revision()
		cameWithItsSet := creation != nil && facts.IsAround(f.At, creation.At, 0, time.Second)
		isFirst := f.Basis == facts.FromAudit && cameWithItsSet &&
			len(a.Facts[set].Of(facts.RevisionCreated).Around(f.At, time.Second, -1)) == 0
		isOlder := pod.isStartExact && f.At.Before(pod.start.Truncate(time.Second))
		return !isFirst && !isOlder && (own == "" || !strings.HasSuffix(f.Message, own))
	}).LeadingTo(removal.At, span, 0)
}

func (a *analysis) byStatefulSet(pod *podHistory, removal *facts.Fact) *verdict {
	set := pod.controller().Key
	isBack := pod.successor != nil && !facts.Precedes(removal.At, pod.successor.start, 2*time.Minute)
	record, revision := a.Objects[set], a.revisionBefore(pod, removal, isBack)
	ordinal, err := strconv.ParseInt(pod.Name[strings.LastIndex(pod.Name, "-")+1:], 10, 64)
	isSurplus := err == nil && record != nil && !record.IsGone && record.Replicas >= 0 && ordinal >= record.Replicas && pod.successor == nil

	scaling := a.rescaleOf(set, removal.At, "", cascadeSpan)
	if write := a.lastWrite(set, removal.At, facts.ChangesReplicas, cascadeSpan); write.Get("changes") == facts.ChangesReplicas {
		scaling = write
	}
	if scaling != nil && (!pod.isDuring(scaling) || (revision != nil && scaling.At.Before(revision.At.Time))) {
		scaling = nil
	}
	switch {
	case isSurplus || (scaling != nil && (revision == nil || !isBack)):
		return a.scaleDownOf(pod, set, removal.At, "", cascadeSpan).likelyIf(!isSurplus && revision != nil).
			not(v1.CauseRollout, "the StatefulSet no longer wanted this ordinal")
	case revision != nil:
		return a.rolloutOf(pod, set, revision.At).likelyIf(!isBack).then(revision, "%s got a new template", set)
	case isBack && pod.record.HasSpec && pod.successor.record.HasSpec && pod.revision() != pod.successor.revision():
		return a.rolloutOf(pod, set, removal.At).atMost(v1.Likely).observing("pod labels", "its successor has another revision of the template")
	}
	if write := a.lastWrite(set, removal.At, facts.ChangesTemplate, cascadeSpan); write.Get("changes") == facts.ChangesTemplate &&
		pod.isDuring(write) {
		return a.rolloutOf(pod, set, write.At).atMost(v1.Likely)
	}
	return nil
}

func (a *analysis) byDaemonSet(pod *podHistory, removal *facts.Fact) *verdict {
	set := pod.controller().Key
	if len(a.Facts[facts.NodeKey(pod.node)].Of(facts.NodeRemoved, facts.InstanceGone, facts.Deleted).
		Around(removal.At, cascadeSpan, time.Second)) > 0 {
		return a.lostWithNode(pod, removal.At)
	}
	taint := a.dueTaint(pod, removal.At)
	if taint.added != nil && !meansNodeIsDown(taint.Taint) &&
		(pod.record.HasSpec || facts.IsAround(taint.added.At, removal.At, reactionSpan, time.Second)) {
		return a.byChosenTaint(pod, removal, taint).atMost(v1.Likely)
	}
	wasReplaced := false
	for _, other := range a.byController[set] {
		wasReplaced = wasReplaced || (other != pod && other.node == pod.node && other.start.After(pod.start.Time))
	}
	revision := a.revisionBefore(pod, removal, wasReplaced)
	if change := pod.relabellingBefore(removal, reportLag); change != nil && revision == nil && a.maySelectBy(set, change) {
		return because(v1.CauseNodeMismatch, "was deleted because %s changed the labels of %s, which %s then no longer selected", change.Actor, pod.nodeName(), set).
			by(change.Actor).likelyIf(!a.isExcluded(set, pod.node)).
			then(change, "%s changed the labels of %s: %s", callerOf(change), pod.nodeName(), change.Message)
	}
	if !wasReplaced && a.isExcluded(set, pod.node) {
		return because(v1.CauseNodeMismatch, "was deleted because %s no longer matches the node selector or affinity of %s", pod.nodeName(), set).
			atMost(v1.Likely).
			then(revision, "%s got a new template", set).observing("node labels", "%s does not select %s", set, pod.nodeName()).
			asking(a.auditInquiry(pod, removal.At, "Who changed the labels or the selector?"))
	}
	if revision != nil {
		return a.rolloutOf(pod, set, revision.At).likelyIf(!wasReplaced).then(revision, "%s got a new template", set)
	}
	return nil
}

// maySelectBy is false if the DaemonSet is known to go by none of the labels that changed.
func (a *analysis) maySelectBy(set facts.Key, change *facts.Fact) bool {
	record := a.Objects[set]
	if record == nil || record.IsGone || (record.Placement.Affinity != nil && record.Placement.Affinity.NodeAffinity != nil) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(change.Message), func(label string) bool {
		name, _, _ := strings.Cut(strings.TrimSuffix(label, "-"), "=")
		_, isUsed := record.Placement.NodeSelector[name]
		return isUsed
	})
}

func (a *analysis) isExcluded(set facts.Key, node string) bool {
	record, labelled := a.Objects[set], a.Nodes[node]
	if record == nil || labelled == nil {
		return false
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: record.Placement}).
		Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: labelled.Labels}})
	return err == nil && !matches
}
