package pattern

import (
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// fieldFight looks at the pods that a workload's own controller deleted.
func (f finder) fieldFight(deaths []*Death) *draft {
	s := seriesOf(lists.Filter(deaths, func(d *Death) bool { return d.IsByController }))
	if s == nil {
		return nil
	}
	from, until := s.deaths[0].At.Add(-quiet), s.last().At.Add(quiet)
	writes := lists.Filter(f.Writes(s.last()), func(w Write) bool { return w.At.After(from) && w.At.Before(until) })
	for _, ofField := range lists.Group(writes, func(w Write) string { return w.Field }) {
		// People also take turns to deploy, but not the same templates again.
		if ofField[0].Field == Template && !s.returnsToATemplate() {
			continue
		}
		if change, answer, isFight := opponents(ofField); isFight {
			return fightOver(s, change, answer)
		}
	}
	return nil
}

func (s *series) returnsToATemplate() bool {
	templates := slices.Compact(lists.Map(s.rounds, func(d *Death) string { return d.Template }))
	return len(lists.Unique(templates)) < len(templates)
}

// opponents finds a change and the prompt answer of another writer, where those two have done the same before.
func opponents(writes []Write) (change, answer Write, isFight bool) {
	writes = slices.CompactFunc(writes, func(a, b Write) bool { return a.Value != "" && a.Value == b.Value })
	type exchange struct{ changer, answerer, insistsOn string }
	seen := map[exchange]bool{}
	for i := 1; i < len(writes); i++ {
		change, answer = writes[i-1], writes[i]
		if change.Writer == answer.Writer || answer.At.Sub(change.At) > quiet {
			continue
		}
		// An autoscaler's value varies, so it is enough that one of them insists.
		first, second := exchange{change.Writer, answer.Writer, "first " + change.Value}, exchange{change.Writer, answer.Writer, "second " + answer.Value}
		if seen[first] || seen[second] {
			return change, answer, true
		}
		seen[first], seen[second] = true, true
	}
	return change, answer, false
}

func fightOver(s *series, change, answer Write) *draft {
	describe := func(w Write) string {
		if w.Value == "" {
			return w.Writer + " changes it"
		}
		return w.Writer + " sets it to " + w.Value
	}
	repair := "Give the field one owner: make both writers agree, or take the field out of what one of them applies."
	if change.Field == Replicas {
		repair = "Give spec.replicas one owner. If an autoscaler is one of the two, remove replicas from the manifest that the other applies."
	}
	return &draft{
		series: s, kind: v1.PatternFieldFight,
		summary: fmt.Sprintf("Two writers fight over %s, and %s loses pods each time: %s", change.Field, s.last().Workload, s.tally()),
		driver:  "First " + describe(change) + ". Then " + describe(answer) + ", and it starts again.",
		repair:  []string{repair},
	}
}
