package eviction

import (
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const eventsExpire = "the cluster keeps an event for an hour, unless it was set up otherwise"

// noteHistory is told the time of every record that could have spoken of a pod that is gone.
func (e *Evidence) noteHistory(moment time.Time) {
	if !moment.IsZero() && (e.historyFrom.IsZero() || moment.Before(e.historyFrom)) {
		e.historyFrom = moment
	}
}

// blindSpots are where a pod could have died unseen, although every read succeeded.
func (a *analysis) blindSpots(asked []*life) (gaps []v1.Gap) {
	t := a.target
	if t.IsPod() {
		return nil
	}
	if record := a.objects[namespaceKey(t.Namespace)]; record != nil && record.isGone && len(asked) == 0 {
		gaps = append(gaps, v1.Gap{What: "namespace " + t.Namespace, Reason: v1.GapExpired, Detail: "it does not exist, and a deleted namespace takes its events with it"})
	}
	if a.SkippedLines > 0 {
		gaps = append(gaps, v1.Gap{What: text.Count(a.SkippedLines, "line") + " of the files", Reason: v1.GapNotCaptured, Detail: "cut off, malformed, or of no known kind"})
	}
	isCovered := t.Since == 0 || (!a.historyFrom.IsZero() && a.Now.Sub(a.historyFrom) >= t.Since)
	switch {
	case a.Offline && a.historyFrom.IsZero():
		gaps = append(gaps, v1.Gap{What: "the traces of pods that are gone", Reason: v1.GapNotCaptured, Detail: "the files hold no events and no audit log"})
	case a.Offline && !isCovered:
		gaps = append(gaps, v1.Gap{What: "the start of --since", Reason: v1.GapNotCaptured, Detail: "the files begin later"})
	case !isCovered && t.Since > time.Hour:
		gaps = append(gaps, v1.Gap{What: "older events", Reason: v1.GapExpired, Detail: eventsExpire})
	}
	if unseen := lists.Filter(asked, func(l *life) bool { return a.judge(l).isUneventful }); a.Offline && len(unseen) > 0 {
		gaps = append(gaps, v1.Gap{What: "the status of " + text.Count(len(unseen), "pod"), Reason: v1.GapNotCaptured, Detail: "an OOM kill or a crash shows only there"})
	}
	return gaps
}

// mayHideANamesake is true for the first known pod of a StatefulSet's name, unless events would show one before it.
func (a *analysis) mayHideANamesake(l *life) bool {
	isFirst := !slices.ContainsFunc(a.byController[l.controller().key], func(other *life) bool { return other.successor == l })
	return l.controller().kind == kindStatefulSet && isFirst && (!a.hasEvents || a.Now.Sub(l.start.Time) > eventLifetime)
}
