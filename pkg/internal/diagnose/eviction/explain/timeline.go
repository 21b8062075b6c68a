package explain

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// link is one step from a cause to its effect.
type link struct {
	fact *facts.Fact
	text string
}

// timeline is the chain in order of time. Many sources give only whole seconds,
// so within a second, cause stays before effect. A link without a time stays behind the one before it.
func (v *verdict) timeline() []v1.TimelineLink {
	type placed struct {
		v1.TimelineLink
		second int64
	}
	var all []placed
	var second int64
	for _, each := range v.chain {
		f := each.fact
		if !f.At.IsZero() {
			second = f.At.Unix()
		}
		printed := v1.TimelineLink{Time: printable(f.At), Age: f.At.Age, Text: each.text, Source: f.Source, Location: f.Origin.String()}
		all = append(all, placed{printed, second})
	}
	all = lists.Distinct(all, func(p placed) v1.TimelineLink { return p.TimelineLink })
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.second, b.second) })
	timeline := make([]v1.TimelineLink, len(all))
	var next time.Time
	for i, each := range slices.Backward(all) {
		if !next.IsZero() && each.Time.After(next) { // its fraction would put it after its effect
			each.Time = each.Time.Truncate(time.Second)
		}
		timeline[i], next = each.TimelineLink, cmp.Or(each.Time, next)
	}
	return timeline
}
