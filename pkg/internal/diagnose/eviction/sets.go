package eviction

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// revisionBefore is a new template that came during the pod's life, and that its set rolls out by itself.
func (a *analysis) revisionBefore(l *life, removal *fact, wasReplaced bool) *fact {
	set := l.controller().key
	if record := a.objects[set]; record != nil && record.strategy == "OnDelete" {
		return nil
	}
	span := 24 * time.Hour
	if !wasReplaced && !l.record.hasSpec && !l.isStartExact { // the pod may itself have come from that template
		span = cascadeSpan
	}
	born := a.facts[set].of(created).last()
	return a.facts[set].of(revised).where(func(f *fact) bool {
		own := l.record.labels["controller-revision-hash"]
		isFirst := born != nil && len(facts{f}.around(born.at, 0, time.Second)) > 0 && len(a.facts[set].of(revised).around(f.at, time.Second, -1)) == 0 && f.basis == fromAudit
		isOlder := l.isStartExact && f.at.Before(l.start.Truncate(time.Second))
		return !isFirst && !isOlder && (own == "" || !strings.HasSuffix(f.message, own))
	}).leadingTo(removal.at, span, 0)
}

func (a *analysis) byStatefulSet(l *life, removal *fact) *verdict {
	set := l.controller().key
	isBack := l.successor != nil && !precedes(removal.at, l.successor.start, 2*time.Minute)
	record, revision := a.objects[set], a.revisionBefore(l, removal, isBack)
	ordinal, err := strconv.ParseInt(l.name[strings.LastIndex(l.name, "-")+1:], 10, 64)
	isSurplus := err == nil && record != nil && !record.isGone && record.replicas >= 0 && ordinal >= record.replicas && l.successor == nil

	scaling := a.rescaleOf(set, removal.at, "", cascadeSpan)
	if write := a.lastWrite(set, removal.at, changesReplicas, cascadeSpan); write.get("changes") == changesReplicas {
		scaling = write
	}
	if scaling != nil && (!l.isDuring(scaling) || (revision != nil && scaling.at.Before(revision.at.Time))) {
		scaling = nil
	}
	switch {
	case isSurplus || (scaling != nil && (revision == nil || !isBack)):
		return a.scaleDownOf(l, set, removal.at, "", cascadeSpan).likelyIf(!isSurplus && revision != nil).not(v1.CauseRollout, "the StatefulSet no longer wanted this ordinal")
	case revision != nil:
		return a.rolloutOf(l, set, revision.at).likelyIf(!isBack).then(revision, "%s got a new template", set)
	case isBack && l.record.hasSpec && l.successor.record.hasSpec && l.record.labels["controller-revision-hash"] != l.successor.record.labels["controller-revision-hash"]:
		return a.rolloutOf(l, set, removal.at).atMost(v1.Likely).observing("pod labels", "its successor has another revision of the template")
	}
	if write := a.lastWrite(set, removal.at, changesTemplate, cascadeSpan); write.get("changes") == changesTemplate && l.isDuring(write) {
		return a.rolloutOf(l, set, write.at).atMost(v1.Likely)
	}
	return nil
}

func (a *analysis) byDaemonSet(l *life, removal *fact) *verdict {
	set := l.controller().key
	if len(a.facts[nodeKey(l.node)].of(nodeRemoved, instanceGone, deleted).around(removal.at, cascadeSpan, time.Second)) > 0 {
		return a.lostWithNode(l, removal.at)
	}
	if taint := a.dueTaint(l, removal.at); taint.added != nil && !meansNodeIsDown(taint.Taint) && (l.record.hasSpec || len(facts{taint.added}.around(removal.at, reactionSpan, time.Second)) > 0) {
		return a.byChosenTaint(l, removal, taint).atMost(v1.Likely)
	}
	wasReplaced := false
	for _, other := range a.byController[set] {
		wasReplaced = wasReplaced || (other != l && other.node == l.node && other.start.After(l.start.Time))
	}
	revision := a.revisionBefore(l, removal, wasReplaced)
	if !wasReplaced && a.isExcluded(set, l.node) {
		return because(v1.CauseNodeMismatch, "was deleted because %s no longer matches the node selector or affinity of %s", l.nodeName(), set).atMost(v1.Likely).
			then(revision, "%s got a new template", set).observing("node labels", "%s does not select %s", set, l.nodeName()).
			asking(a.auditInquiry(l, removal.at, "Who changed the labels or the selector?"))
	}
	if revision != nil {
		return a.rolloutOf(l, set, revision.at).likelyIf(!wasReplaced).then(revision, "%s got a new template", set)
	}
	return nil
}

func (a *analysis) isExcluded(set key, node string) bool {
	record, labelled := a.objects[set], a.nodes[node]
	if record == nil || labelled == nil {
		return false
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: record.placement}).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: labelled.labels}})
	return err == nil && !matches
}
