package explain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// podHistory is all that is known of one pod. A StatefulSet gives one name to many.
type podHistory struct {
	facts.Key
	uid string
	// record is empty if the pod itself was never seen.
	record *facts.PodRecord
	facts  facts.List
	// start is its creation if isStartExact, and otherwise its first trace.
	start        evidence.Time
	isStartExact bool
	node         string
	nodeFacts    facts.List
	// owners go from its controller outwards.
	owners    []facts.Reference
	successor *podHistory
}

var (
	removals = []facts.Type{
		facts.Preempted, facts.Evicted, facts.TaintDeleted, facts.ControllerDeleted,
		facts.GarbageCollected, facts.Orphaned, facts.PodGCDeleted, facts.Deleted, facts.Deleting,
	}
	endings = slices.Concat(facts.KubeletEndings, removals, []facts.Type{facts.Stopping, facts.Gone})
)

func (pod *podHistory) isGone() bool {
	return pod.successor != nil || pod.facts.Has(facts.Gone)
}

// historiesOf sorts the facts about a name into pods: by UID where a fact has one, and else by time.
func (a *analysis) historiesOf(name facts.Key) []*podHistory {
	byUID := map[string]*podHistory{}
	for uid, record := range a.Pods[name] {
		byUID[uid] = &podHistory{Key: name, uid: uid, record: record, start: evidence.At(record.Created), isStartExact: !record.Created.IsZero()}
	}
	var loose facts.List
	for _, f := range a.Facts[name] {
		if f.UID == "" {
			loose = append(loose, f)
			continue
		}
		pod := cmp.Or(byUID[f.UID], &podHistory{Key: name, uid: f.UID, record: &facts.PodRecord{}})
		byUID[f.UID] = pod
		pod.facts = append(pod.facts, f)
		if pod.start.IsZero() {
			pod.start, pod.isStartExact = f.At, f.Is(facts.Scheduled)
		}
	}
	histories := slices.Collect(maps.Values(byUID))
	if slices.ContainsFunc(histories, (*podHistory).isStatic) {
		loose = loose.Where(func(f *facts.Fact) bool { return f.Basis != facts.FromAudit }) // requests reach only the mirror
	}
	for i, f := range loose {
		sortByStart(histories)
		pod := historyFor(histories, f, loose[i+1:])
		if pod == nil {
			pod = &podHistory{Key: name, record: &facts.PodRecord{}, start: f.At, isStartExact: f.Is(facts.Created, facts.Scheduled)}
			if len(histories) > 0 && !pod.isStartExact {
				pod.start.Time = f.At.Add(-2 * time.Second) // before a successor whose creation was rounded down
			}
			histories = append(histories, pod)
		}
		pod.facts = append(pod.facts, f)
		if f.Is(facts.Created, facts.Scheduled) && !f.At.IsZero() && f.At.Before(pod.start.Time) {
			pod.start, pod.isStartExact = f.At, true
		}
	}
	sortByStart(histories)
	for i, pod := range histories {
		if i+1 < len(histories) {
			pod.successor = histories[i+1]
		}
		pod.facts = pod.facts.Sorted()
		pod.node = cmp.Or(pod.record.Node, pod.facts.Of(facts.Scheduled).Detail("node"), pod.facts.Detail("node"))
		pod.nodeFacts = a.Facts[facts.NodeKey(pod.node)]
		if pod.isStatic() {
			pod.dropMirrorFacts()
			continue
		}
		pod.owners = a.ownersOf(pod)
	}
	return histories
}

func sortByStart(histories []*podHistory) {
	slices.SortFunc(histories, func(a, b *podHistory) int { return cmp.Or(a.start.Compare(b.start.Time), cmp.Compare(a.uid, b.uid)) })
}

// historyFor finds the pod that a fact without a UID is about, or nil if it is about yet another.
func historyFor(histories []*podHistory, f *facts.Fact, later facts.List) *podHistory {
	if len(histories) == 0 {
		return nil
	}
	if f.At.IsZero() {
		return histories[len(histories)-1]
	}
	position := slices.IndexFunc(histories, func(pod *podHistory) bool { return pod.start.After(f.At.Time) })
	if position < 0 {
		position = len(histories)
	}
	var current, next *podHistory
	if position > 0 {
		current = histories[position-1]
	}
	if position < len(histories) {
		next = histories[position]
	}
	if f.Is(facts.Created, facts.Scheduled) {
		return historyStartedBy(f, current, next, later)
	}
	switch {
	case current == nil && next.isStartExact && facts.Precedes(f.At, next.start, 0) && f.Is(endings...):
		return nil
	case current == nil:
		return next
	case f.Is(removals...) && current.isStartExact && f.At.Age == "" && f.At.Sub(current.start.Time) < time.Second && current.outlived(f):
		// A pod's creation is rounded down, so it can seem to come before the deletion that made room for it.
		if position > 1 {
			return histories[position-2]
		}
		return nil
	case next != nil && !next.isStartExact && !facts.Precedes(f.At, next.start, reportLag):
		if len(current.facts.Of(removals...).Around(f.At, time.Minute, time.Minute)) == 0 {
			return next
		}
	}
	return current
}

// outlived reports whether the pod went on well after the fact.
func (pod *podHistory) outlived(f *facts.Fact) bool {
	ranLater := len(pod.facts.Of(facts.Started, facts.Scheduled).Around(f.At, 0, facts.Always)) > 0
	endedAtOnce := len(pod.facts.Of(endings...).Around(f.At, 0, 2*time.Second)) > 0
	return pod.record.IntactAt.After(f.At.Time) || (ranLater && !endedAtOnce)
}

func historyStartedBy(f *facts.Fact, current, next *podHistory, later facts.List) *podHistory {
	const tolerance = 2 * time.Second
	// A combined event is dated when it leaves a queue, which can be after the pod's end. These owners never reuse a name.
	if slices.Contains(kindsWithRandomNames, f.Owner.Kind) {
		return cmp.Or(current, next)
	}
	if current != nil {
		end := current.facts.Of(endings...).Where(func(end *facts.Fact) bool { return !end.At.IsZero() && end.At.Before(f.At.Time) })
		isRecreated := len(current.facts.Of(f.Type).Where(func(creation *facts.Fact) bool { return creation.Source == f.Source })) > 0
		isItsStart := f.At.Sub(current.start.Time) < tolerance && current.isStartExact
		isBeforeNext := next == nil || facts.Precedes(f.At, next.start, tolerance)
		if (len(end) == 0 && !isRecreated) || (isItsStart && isBeforeNext) {
			return current
		}
	}
	if next == nil {
		return nil
	}
	wasRemovedFirst := len(later.Of(removals...).Around(next.start, facts.Always, time.Second)) > 0
	if next.isStartExact && wasRemovedFirst && facts.Precedes(f.At, next.start, tolerance) {
		return nil
	}
	return next
}
