// Package pattern finds the deaths that repeat, says what drives them, and how to end that.
package pattern

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Death is the end of a pod, or of one run of its container.
type Death struct {
	// Position is the pod's in the explanation, or -1 if it is not listed.
	Position int
	// Workload is the pod itself if it has no owner.
	Namespace, Workload, Node string
	Cause                     v1.Cause
	// Summary and Advice are the verdict's.
	Actor, Summary string
	Advice         []string
	// Born is zero if it is not known.
	At, Born time.Time
	// IsDated is false if At was counted back from an age.
	IsDated bool
	// Template tells a workload's revisions apart.
	Template string
	// IsByController means that its own controller deleted it.
	IsByController bool

	isClaimed bool
}

// Write is a change to something that decides which pods a workload has.
type Write struct {
	At time.Time
	// Value is empty if it is not known.
	Writer, Field, Value string
}

// The fields of a workload that writers fight over.
const (
	Replicas = "spec.replicas"
	Template = "spec.template"
)

// Sibling is any known pod of a workload.
type Sibling struct {
	// Requests is empty if the pod's spec was never seen.
	Node, Requests string
	Born           time.Time
	IsUndisturbed  bool
}

// History answers for the workload of a death.
type History interface {
	// Writes are in order of time.
	Writes(*Death) []Write
	Siblings(*Death) []Sibling
}

type finder struct {
	History
	commands shell.Commands
}

// Find takes deaths in order of time, and gives each to one pattern at most. The patterns with the most deaths come first.
func Find(deaths []*Death, history History, commands shell.Commands) (found []v1.Pattern) {
	f := finder{history, commands}
	type key struct {
		place, name string
		cause       v1.Cause
	}
	for _, pass := range []struct {
		key  func(*Death) key
		find func([]*Death) *draft
	}{
		{func(d *Death) key { return key{d.Namespace, d.Workload, ""} }, f.fieldFight},
		{func(d *Death) key { return key{"", d.Actor, d.Cause} }, f.sharedHour},
		{func(d *Death) key { return key{d.Node, "", d.Cause} }, f.badNode},
		{func(d *Death) key { return key{d.Namespace, d.Workload, d.Cause} }, f.ofWorkload},
	} {
		for _, group := range lists.Group(deaths, pass.key) {
			if len(group) < minRounds {
				continue
			}
			if pattern := pass.find(group); pattern != nil {
				found = append(found, pattern.claim())
			}
		}
		deaths = lists.Filter(deaths, func(d *Death) bool { return !d.isClaimed })
	}
	slices.SortStableFunc(found, func(a, b v1.Pattern) int { return cmp.Compare(b.Deaths, a.Deaths) })
	return found
}

// draft is a pattern in words, with its deaths.
type draft struct {
	*series
	kind            v1.PatternKind
	summary, driver string
	repair          []string
	next            []v1.Inquiry
}

func (d *draft) claim() v1.Pattern {
	pattern := v1.Pattern{
		Kind: d.kind, Cause: d.last().Cause, Summary: d.summary, Driver: d.driver, Node: d.onlyNode(),
		Deaths: len(d.deaths), IntervalSeconds: int64(d.interval().Round(time.Second).Seconds()),
		Repair: append([]string{}, d.repair...), Next: d.next,
	}
	var positions []int
	for _, death := range d.deaths {
		death.isClaimed = true
		if death.IsDated {
			pattern.Times = append(pattern.Times, death.At.UTC().Truncate(time.Second))
		}
		if death.Position >= 0 {
			positions = append(positions, death.Position)
		}
	}
	slices.Sort(positions)
	pattern.Pods = slices.Compact(positions)
	pattern.Namespaces = d.distinct(func(death *Death) string { return death.Namespace })
	pattern.Workloads = d.distinct(func(death *Death) string { return death.Workload })
	return pattern
}
