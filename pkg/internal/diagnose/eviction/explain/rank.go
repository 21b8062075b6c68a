package explain

import (
	"cmp"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// urgency puts failures before what somebody chose to do.
func urgency(cause v1.Cause) int {
	switch cause {
	case v1.CauseNone:
		return 0
	case v1.CauseScaleDown, v1.CauseRollout:
		return 1
	case v1.CauseAPIEviction, v1.CauseDeleted, v1.CauseOwnerDeleted, v1.CauseNodeMismatch,
		v1.CauseAutoscalerScaleDown, v1.CauseKarpenter, v1.CauseDescheduler, v1.CauseVPA:
		return 2
	case v1.CauseUnknown:
		return 3
	default:
		return 4
	}
}

// rank numbers the patterns, and then the other incidents: by urgency, then by size, then the latest first. It counts the ordinary rollouts.
func rank(judged []judgement, out *v1.Explanation) {
	isInPattern := make([]bool, len(judged))
	for i := range out.Patterns {
		out.Patterns[i].Rank = i + 1
		for _, position := range out.Patterns[i].Pods {
			isInPattern[position] = true
		}
	}
	var ranked []*v1.Incident
	for i := range out.Incidents {
		incident := &out.Incidents[i]
		incident.Namespaces = lists.Unique(lists.Map(incident.Pods, func(position int) string { return judged[position].Namespace }))
		incident.Workloads = lists.Unique(lists.Map(incident.Pods, func(position int) string { return workloadOf(judged[position].podHistory).String() }))
		others := lists.Filter(incident.Pods, func(position int) bool { return !isInPattern[position] })
		if len(others) == 0 {
			continue
		}
		if first := judged[others[0]]; first.cause == v1.CauseRollout && first.mechanism != v1.MechanismContainerExited && len(first.owners) > 0 {
			out.Routine.Rollouts += len(lists.Distinct(others, func(position int) string { return judged[position].template() }))
			out.Routine.ReplacedPods += len(others)
			continue
		}
		ranked = append(ranked, incident)
	}
	slices.SortFunc(ranked, func(x, y *v1.Incident) int {
		return cmp.Or(cmp.Compare(urgency(y.Cause), urgency(x.Cause)), cmp.Compare(len(y.Pods), len(x.Pods)), cmp.Compare(y.Pods[0], x.Pods[0]))
	})
	for i, incident := range ranked {
		incident.Rank = len(out.Patterns) + i + 1
	}
}

// template tells the revisions of a workload apart.
func (pod *podHistory) template() string { return pod.controller().Name + pod.revision() }

// finishedJobs counts the Jobs that completed, among the owners of pods that are in scope and not listed.
func (a *analysis) finishedJobs(undisturbed []*podHistory) int {
	finished := map[facts.Key]bool{}
	for _, pod := range undisturbed {
		job := pod.controller().Key
		if job.Kind != facts.KindJob {
			continue
		}
		end := cmp.Or(a.Facts[job].Of(facts.JobCompleted).Last(), &facts.Fact{At: a.judge(pod).at})
		if !end.At.IsZero() && a.judge(pod).cause == v1.CauseNone && (a.Target.Since == 0 || a.Now.Sub(end.At.Time) <= a.Target.Since) {
			finished[job] = true
		}
	}
	return len(finished)
}
