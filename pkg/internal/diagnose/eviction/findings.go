package eviction

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// addTargetFindings adds what concerns the target as a whole, and says what is missing.
func (a *analysis) addTargetFindings(asked []*life, judged []judgement, out *v1.Explanation) {
	t := a.target
	about := key{t.kind(), t.Namespace, t.Name}
	if t.isWorkload() {
		out.Untraced = a.untracedFailures()
	}
	if t.IsNode() {
		about.namespace = ""
		out.Nodes = a.fates(t.Name)
	}
	isUnknown := func(j judgement) bool { return j.cause == v1.CauseUnknown }
	leftNoTrace := t.Name != "" && len(asked) == 0 && len(out.Nodes) == 0 && (t.IsPod() || a.Offline || !a.exists(about))
	if !leftNoTrace && len(out.Untraced) == 0 && !slices.ContainsFunc(judged, isUnknown) {
		return
	}
	if !t.IsNode() && (leftNoTrace || len(out.Untraced) > 0 || slices.ContainsFunc(judged, func(j judgement) bool { return isUnknown(j) && j.node == "" })) {
		out.Nodes = a.fates(a.nodeNames()...)
	}
	if !t.IsPod() && (leftNoTrace || len(out.Untraced) > 0) {
		out.Next = append(out.Next, a.auditInquiry(&life{key: about}, evidence.Time{}, "What removed its pods?"))
	}
	if t.IsPod() && len(judged) > 0 && len(judged[0].owners) > 0 {
		about = judged[0].owners[len(judged[0].owners)-1].key
	} else if t.IsPod() {
		about.name = "" // its successor may have another name
	}
	out.Next = append(out.Next, a.recordInquiry(about))
	if a.hasEvents {
		out.Gaps = append(out.Gaps, v1.Gap{What: "older events", Reason: v1.GapExpired, Detail: eventsExpire})
	} else if a.Offline {
		out.Gaps = append(out.Gaps, v1.Gap{What: "the cluster", Reason: v1.GapNotCaptured, Detail: "only the given files were read"})
	}
}

func (a *analysis) exists(object key) bool {
	if object.kind == kindNode {
		return a.nodes[object.name] != nil
	}
	for name, record := range a.objects {
		if a.target.names(name) && !record.isGone {
			return true
		}
	}
	return false
}

func (a *analysis) nodeNames() (names []string) {
	for about := range a.facts {
		if about.kind == kindNode {
			names = append(names, about.name)
		}
	}
	slices.Sort(names)
	return names
}

func (a *analysis) fates(nodes ...string) (fates []v1.NodeFate) {
	for _, name := range nodes {
		until := evidence.At(a.Now)
		if removal := a.facts[nodeKey(name)].of(instanceGone, nodeRemoved, deleted).last(); removal != nil {
			until = removal.at
		}
		v := a.fateOf(name, evidence.Time{Time: until.Add(-removalSpan)}, until)
		if v != nil && (a.target.Since == 0 || a.Now.Sub(until.Time) <= a.target.Since) {
			fates = append(fates, v1.NodeFate{Name: name, Cause: v.cause, Actor: v.actor, Confidence: v.confidence, Summary: v.summary, Chain: v.chain, Next: v.next})
		}
	}
	return fates
}

// untracedFailures compares each Job's count of failed pods with the pods that ended badly.
func (a *analysis) untracedFailures() (untraced []v1.UntracedFailures) {
	for _, name := range slices.SortedFunc(maps.Keys(a.objects), func(x, y key) int { return cmp.Compare(x.namespace+"/"+x.name, y.namespace+"/"+y.name) }) {
		record := a.objects[name]
		if name.kind != kindJob || (!a.target.names(name) && !a.target.names(record.owner.key)) {
			continue
		}
		if end := a.facts[name].of(jobCompleted, jobFailed, jobDeadline).last(); end != nil && a.target.Since > 0 && a.Now.Sub(end.at.Time) > a.target.Since {
			continue
		}
		missing := int(record.failed)
		for _, l := range a.byController[name] {
			isItsOwn := l.controller().uid == "" || l.controller().uid == record.uid
			hasEnded := l.isGone() || l.removal() != nil || l.lastStop() != nil || l.record.endPhase == corev1.PodFailed || a.judge(l).mechanism == v1.MechanismNodeLost
			if isItsOwn && hasEnded && a.judge(l).cause != v1.CauseNone {
				missing--
			}
		}
		if missing > 0 {
			workload := source.Jobs.Named(name.namespace, name.name)
			workload.UID = record.uid
			untraced = append(untraced, v1.UntracedFailures{Workload: workload, Count: missing})
		}
	}
	return untraced
}
