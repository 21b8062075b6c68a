package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// List holds facts in order of time, the undated first.
type List []*Fact

// Sorted puts the list itself in order of time, and returns it.
func (all List) Sorted() List {
	slices.SortStableFunc(all, compare)
	return all
}

// compare also orders the facts of one moment, so that the order in which they were read cannot matter.
func compare(a, b *Fact) int {
	if byTime := a.At.Compare(b.At.Time); byTime != 0 {
		return byTime
	}
	return cmp.Or(
		cmp.Compare(a.Type, b.Type), cmp.Compare(a.Basis, b.Basis), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Actor, b.Actor), cmp.Compare(a.UID, b.UID), cmp.Compare(a.About.Name, b.About.Name),
	)
}

// Where keeps the facts that pass the test.
func (all List) Where(keep func(*Fact) bool) List { return lists.Filter(all, keep) }

// Of keeps the facts of these types.
func (all List) Of(types ...Type) List {
	return all.Where(func(f *Fact) bool { return f.Is(types...) })
}

// Has reports whether any fact is of one of these types.
func (all List) Has(types ...Type) bool {
	return slices.ContainsFunc(all, func(f *Fact) bool { return f.Is(types...) })
}

// With keeps the facts whose detail has this value.
func (all List) With(detail, value string) List {
	return all.Where(func(f *Fact) bool { return f.Get(detail) == value })
}

// RemovalSpan is how long a node may take to drain and go.
const RemovalSpan = 30 * time.Minute

// Always is a span longer than any evidence.
const Always = 100 * 365 * 24 * time.Hour

// Around keeps the facts from a span before a moment to a span after it. What is undated is never near anything.
func (all List) Around(moment evidence.Time, before, after time.Duration) List {
	return all.Where(func(f *Fact) bool { return IsAround(f.At, moment, before, after) })
}

// IsAround reports whether at lies from a span before the moment to a span after it, whatever their rounding.
func IsAround(at, moment evidence.Time, before, after time.Duration) bool {
	lead, slack := moment.Sub(at.Time), at.Slack+moment.Slack
	return !at.IsZero() && !moment.IsZero() && lead <= before+slack && -lead <= after+slack
}

// LeadingTo is the last fact in a span before the moment. Failing that, it is
// the first that was reported up to lag too late.
func (all List) LeadingTo(moment evidence.Time, span, lag time.Duration) *Fact {
	var rounding time.Duration
	if moment.Nanosecond() == 0 {
		rounding = time.Second - 1
	}
	if f := all.Around(moment, span, rounding).Last(); f != nil {
		return f
	}
	return all.Around(moment, 0, lag).First()
}

// First is nil for an empty list.
func (all List) First() *Fact {
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

// Last is nil for an empty list.
func (all List) Last() *Fact {
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// Best is the earliest fact of the most telling basis.
func (all List) Best() *Fact {
	if len(all) == 0 {
		return nil
	}
	return slices.MinFunc(all, func(a, b *Fact) int { return int(a.Basis - b.Basis) })
}

// Detail is the first value that any of the facts has for it.
func (all List) Detail(name string) string {
	return all.Where(func(f *Fact) bool { return f.Get(name) != "" }).First().Get(name)
}

// Precedes reports whether a is earlier than b by more than the margin, whatever their rounding.
func Precedes(a, b evidence.Time, margin time.Duration) bool {
	return !a.IsZero() && !b.IsZero() && b.Sub(a.Time) > margin+b.Slack
}
