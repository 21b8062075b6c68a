package explain

import (
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const eventsExpire = "the cluster keeps an event for an hour, unless it was set up otherwise"

// coverageGaps are where a pod could have died unseen, although every read succeeded.
func (a *analysis) coverageGaps(asked []*podHistory) (gaps []v1.Gap) {
	t := a.Target
	if t.IsPod() {
		return nil
	}
	if record := a.Objects[facts.NamespaceKey(t.Namespace)]; record != nil && record.IsGone && len(asked) == 0 {
		gaps = append(gaps, v1.Gap{
			What: "namespace " + t.Namespace, Reason: v1.GapExpired, Detail: "it does not exist, and a deleted namespace takes its events with it",
		})
	}
	if a.SkippedLines > 0 {
		gaps = append(gaps, v1.Gap{
			What: text.Count(a.SkippedLines, "line") + " of the files", Reason: v1.GapNotCaptured, Detail: "cut off, malformed, or of no known kind",
		})
	}
	isCovered := t.Since == 0 || (!a.HistoryFrom.IsZero() && a.Now.Sub(a.HistoryFrom) >= t.Since)
	switch {
	case a.Offline && a.HistoryFrom.IsZero():
		gaps = append(gaps, v1.Gap{
			What: "the traces of pods that are gone", Reason: v1.GapNotCaptured, Detail: "the files hold no events and no audit log",
		})
	case a.Offline && !isCovered:
		gaps = append(gaps, v1.Gap{What: "the start of --since", Reason: v1.GapNotCaptured, Detail: "the files begin later"})
	case !isCovered && t.Since > time.Hour:
		gaps = append(gaps, v1.Gap{What: "older events", Reason: v1.GapExpired, Detail: eventsExpire})
	}
	if unseen := lists.Filter(asked, func(pod *podHistory) bool { return a.judge(pod).isUneventful }); a.Offline && len(unseen) > 0 {
		gaps = append(gaps, v1.Gap{
			What: "the status of " + text.Count(len(unseen), "pod"), Reason: v1.GapNotCaptured, Detail: "an OOM kill or a crash shows only there",
		})
	}
	return gaps
}

// mayHideANamesake is true for the first known pod of a StatefulSet's name, unless events would show one before it.
func (a *analysis) mayHideANamesake(pod *podHistory) bool {
	isFirst := !slices.ContainsFunc(a.byController[pod.controller().Key], func(other *podHistory) bool { return other.successor == pod })
	return pod.controller().Kind == facts.KindStatefulSet && isFirst && (!a.HasEvents || a.Now.Sub(pod.start.Time) > eventLifetime)
}
