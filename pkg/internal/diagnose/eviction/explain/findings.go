package explain

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// addTargetFindings adds what concerns the target as a whole, and says what is missing.
func (a *analysis) addTargetFindings(asked []*podHistory, judged []judgement, out *v1.Explanation) {
	t := a.Target
	about := facts.Key{Kind: t.Kind(), Namespace: t.Namespace, Name: t.Name}
	if t.IsWorkload() {
		out.Untraced = a.untracedFailures()
	}
	if t.IsNode() {
		about.Namespace = ""
		out.Nodes = a.fates(t.Name)
	}
	isUnknown := func(j judgement) bool { return j.cause == v1.CauseUnknown }
	leftNoTrace := t.Name != "" && len(asked) == 0 && len(out.Nodes) == 0 && (t.IsPod() || a.Offline || !a.exists(about))
	if !leftNoTrace && len(out.Untraced) == 0 && !slices.ContainsFunc(judged, isUnknown) {
		return
	}
	hasUnknownNode := slices.ContainsFunc(judged, func(j judgement) bool { return isUnknown(j) && j.node == "" })
	if !t.IsNode() && (leftNoTrace || len(out.Untraced) > 0 || hasUnknownNode) {
		out.Nodes = a.fates(a.nodeNames()...)
	}
	if !t.IsPod() && (leftNoTrace || len(out.Untraced) > 0) {
		out.Next = append(out.Next, a.auditInquiry(&podHistory{Key: about}, evidence.Time{}, "What removed its pods?"))
	}
	if t.IsPod() && len(judged) > 0 && len(judged[0].owners) > 0 {
		about = judged[0].owners[len(judged[0].owners)-1].Key
	} else if t.IsPod() {
		about.Name = "" // its successor may have another name
	}
	out.Next = append(out.Next, a.recordInquiry(about))
	if a.HasEvents {
		out.Gaps = append(out.Gaps, v1.Gap{What: "older events", Reason: v1.GapExpired, Detail: eventsExpire})
	} else if a.Offline {
		out.Gaps = append(out.Gaps, v1.Gap{What: "the cluster", Reason: v1.GapNotCaptured, Detail: "only the given files were read"})
	}
}

func (a *analysis) exists(object facts.Key) bool {
	if object.Kind == facts.KindNode {
		return a.Nodes[object.Name] != nil
	}
	for name, record := range a.Objects {
		if a.Target.Names(name) && !record.IsGone {
			return true
		}
	}
	return false
}

func (a *analysis) nodeNames() (names []string) {
	for about := range a.Facts {
		if about.Kind == facts.KindNode {
			names = append(names, about.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (a *analysis) fates(nodes ...string) (fates []v1.NodeFate) {
	for _, name := range nodes {
		until := evidence.At(a.Now)
		if removal := a.Facts[facts.NodeKey(name)].Of(facts.InstanceGone, facts.NodeRemoved, facts.Deleted).Last(); removal != nil {
			until = removal.At
		}
		v := a.fateOf(name, evidence.Time{Time: until.Add(-facts.RemovalSpan)}, until)
		if v != nil && (a.Target.Since == 0 || a.Now.Sub(until.Time) <= a.Target.Since) {
			fates = append(fates, v1.NodeFate{
				Name: name, Cause: v.cause, Actor: v.actor, Confidence: v.confidence, Summary: v.summary, Chain: v.timeline(), Next: v.next,
			})
		}
	}
	return fates
}

// untracedFailures compares each Job's count of failed pods with the pods that ended badly.
func (a *analysis) untracedFailures() (untraced []v1.UntracedFailures) {
	for _, name := range slices.SortedFunc(maps.Keys(a.Objects), func(x, y facts.Key) int {
		return cmp.Compare(x.Namespace+"/"+x.Name, y.Namespace+"/"+y.Name)
	}) {
		record := a.Objects[name]
		if name.Kind != facts.KindJob || (!a.Target.Names(name) && !a.Target.Names(record.Owner.Key)) {
			continue
		}
		end := a.Facts[name].Of(facts.JobCompleted, facts.JobFailed, facts.JobDeadline).Last()
		if end != nil && a.Target.Since > 0 && a.Now.Sub(end.At.Time) > a.Target.Since {
			continue
		}
		missing := int(record.Failed)
		for _, pod := range a.byController[name] {
			isItsOwn := pod.controller().UID == "" || pod.controller().UID == record.UID
			hasEnded := pod.isGone() || pod.removal() != nil || pod.lastStop() != nil ||
				pod.record.EndPhase == corev1.PodFailed || a.judge(pod).mechanism == v1.MechanismNodeLost
			if isItsOwn && hasEnded && a.judge(pod).cause != v1.CauseNone {
				missing--
			}
		}
		if missing > 0 {
			workload := source.Jobs.Named(name.Namespace, name.Name)
			workload.UID = record.UID
			untraced = append(untraced, v1.UntracedFailures{Workload: workload, Count: missing})
		}
	}
	return untraced
}
