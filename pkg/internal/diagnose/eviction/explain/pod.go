package explain

import (
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// Pod is what the facts say of one pod so far, for a caller that decides what else to read.
// It is valid only as long as the index is.
type Pod struct {
	facts.Key
	// UID and Node are empty where no fact gives them.
	UID, Node string
	// Start is its creation, or else its first trace.
	Start time.Time
	// Owners go from its controller outwards.
	Owners []facts.Reference

	analysis *analysis
	history  *podHistory
}

// KnownPods lists every pod that left a trace.
func KnownPods(index *facts.Index, now time.Time) []Pod {
	a := analyse(index, Setting{Now: now})
	return lists.Map(a.histories, func(pod *podHistory) Pod {
		return Pod{Key: pod.Key, UID: pod.apiUID(), Node: pod.node, Start: pod.start.Time, Owners: pod.owners, analysis: a, history: pod}
	})
}

// IsAskedAbout reports whether the target covers the pod, its selector aside.
func (p Pod) IsAskedAbout() bool { return p.analysis.isAskedAbout(p.history) }

// IsGone reports whether the pod is known to exist no longer.
func (p Pod) IsGone() bool { return p.history.isGone() }

// WasRemoved reports whether the pod is gone, or its removal was requested.
func (p Pod) WasRemoved() bool { return p.IsGone() || p.history.removal() != nil }

// WasMarkedNotReady reports whether the pod was marked along with its node.
func (p Pod) WasMarkedNotReady() bool { return p.history.facts.Has(facts.MarkedNotReady) }

// IsUndisturbed reports whether nothing has killed, evicted or restarted the pod.
func (p Pod) IsUndisturbed() bool { return p.analysis.judge(p.history).cause == v1.CauseNone }

// Autoscalers are the HorizontalPodAutoscalers that have scaled anything in the pod's namespace.
func (p Pod) Autoscalers() (autoscalers []facts.Key) {
	for _, f := range p.analysis.rescales[p.Namespace] {
		if f.About.Kind == facts.KindHPA {
			autoscalers = append(autoscalers, f.About)
		}
	}
	return autoscalers
}
