package render

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	// listedIncidents is how many rows an overview has, unless the format is wide.
	listedIncidents = 20
	// roomForSummaries is the width from which a terminal's overview says what happened.
	roomForSummaries = 130
	stripCells       = 16
)

// ranked is a pattern, or an incident that belongs to none.
type ranked struct {
	v1.Impact
	pattern *v1.Pattern
	// incident is a pattern's latest.
	incident       v1.Incident
	cause, summary string
	deaths         int
	times          []time.Time
}

func rankedOf(explanation *v1.Explanation) (all []ranked) {
	incidentOf := make([]int, len(explanation.Pods))
	for i, incident := range explanation.Incidents {
		entry := ranked{Impact: incident.Impact, incident: incident, cause: string(incident.Cause), summary: incident.Summary, deaths: len(incident.Pods)}
		for _, position := range incident.Pods {
			incidentOf[position] = i
			if moment := explanation.Pods[position].Time; !moment.IsZero() {
				entry.times = append(entry.times, moment)
			}
		}
		if incident.Rank > 0 {
			all = append(all, entry)
		}
	}
	for _, pattern := range explanation.Patterns {
		all = append(all, ranked{
			Impact: pattern.Impact, pattern: &pattern, incident: explanation.Incidents[incidentOf[slices.Max(pattern.Pods)]],
			cause: fmt.Sprintf("%s (%s)", pattern.Cause, pattern.Kind), summary: pattern.Summary, deaths: pattern.Deaths, times: pattern.Times,
		})
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.Rank, b.Rank) })
	return all
}

// overview leads with a ranking, for a whole namespace or cluster.
func (p *page) overview(explanation *v1.Explanation) {
	all := rankedOf(explanation)
	listed, detailed := all, all
	if p.Format != Wide {
		listed, detailed = all[:min(len(all), listedIncidents)], all[:min(len(all), detailedIncidents)]
	}
	if len(all) > 1 {
		p.paragraph()
		p.line(bold, overviewSentence(explanation, all))
		p.paragraph()
		p.ranking(listed)
	}
	if line := routineLine(explanation.Routine); line != "" {
		p.paragraph()
		p.line(dim, line)
	}
	if len(detailed) < len(all) {
		p.paragraph()
		p.line(dim, fmt.Sprintf("The first %d follow in detail. For all %d, use -o wide.", len(detailed), len(all)))
	}
	for _, entry := range detailed {
		if entry.pattern != nil {
			p.pattern(*entry.pattern)
		}
		p.incident(explanation, entry.incident)
	}
	for _, incident := range explanation.Incidents {
		isShown := func(entry ranked) bool { return entry.incident.Pods[0] == incident.Pods[0] }
		if p.Format == Wide && incident.Rank == 0 && !slices.ContainsFunc(all[:len(explanation.Patterns)], isShown) {
			p.incident(explanation, incident)
		}
	}
}

func overviewSentence(explanation *v1.Explanation, all []ranked) string {
	sentence := fmt.Sprintf("Found %s in %s", text.Count(len(all), "incident"), targetName(explanation.Scope))
	if repeating := len(explanation.Patterns); repeating > 0 {
		sentence += fmt.Sprintf(", %d of them repeating", repeating)
	}
	return sentence + ". The worst comes first."
}

func routineLine(routine v1.Routine) string {
	var parts []string
	if routine.Rollouts > 0 {
		parts = append(parts, text.Count(routine.Rollouts, "rollout")+" replaced "+text.Count(routine.ReplacedPods, "pod"))
	}
	if routine.FinishedJobs > 0 {
		parts = append(parts, text.Count(routine.FinishedJobs, "Job")+" finished")
	}
	if len(parts) == 0 {
		return ""
	}
	return "Ordinary: " + strings.Join(parts, ", and ") + "."
}

var rankingHeader = []string{"NAMESPACE", "WORKLOAD", "DEATHS", "CAUSE", "WHAT HAPPENED"}

func (r ranked) row() []string {
	return dashed(firstOf(r.Namespaces), firstOf(r.Workloads), strconv.Itoa(r.deaths), r.cause, r.summary)
}

func firstOf(names []string) string {
	if len(names) > 1 {
		return fmt.Sprintf("%s +%d", names[0], len(names)-1)
	}
	return strings.Join(names, "")
}

func (p *page) ranking(all []ranked) {
	header, shares, rows := rankingHeader, []int{0, 0, 0, 0, 1}, lists.Map(all, ranked.row)
	if p.Width > 0 && p.Width < roomForSummaries {
		header, shares = header[:len(header)-1], []int{0, 1, 0, 1}
		rows = lists.Map(rows, func(row []string) []string { return row[:len(header)] })
	}
	times := slices.Concat(lists.Map(all, func(entry ranked) []time.Time { return entry.times })...)
	if p.Width == 0 || len(times) == 0 {
		p.table(header, shares, rows)
		return
	}
	const column = 3
	from, until := slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
	for i, entry := range all {
		rows[i] = slices.Insert(rows[i], column, strip(entry.times, from, until))
	}
	p.table(slices.Insert(slices.Clone(header), column, "OVER TIME"), slices.Insert(shares, column, 0), rows)
	p.line(dim, "OVER TIME runs from "+clockTime(from, "")+" to "+clockTime(until, "")+".")
}

// strip draws deaths over time. Each higher bar stands for twice as many.
func strip(times []time.Time, from, until time.Time) string {
	var counts [stripCells]uint
	for _, moment := range times {
		share := float64(moment.Sub(from)) / float64(until.Sub(from)+1)
		counts[min(int(share*stripCells), stripCells-1)]++
	}
	bars := []rune("·▂▃▄▅▆▇█")
	var cells []rune
	for _, count := range counts {
		cells = append(cells, bars[min(bits.Len(count), len(bars)-1)])
	}
	return string(cells)
}

func patternLines(pattern v1.Pattern) []string {
	return []string{
		fmt.Sprintf("Pattern: %s, of %s in %s", pattern.Kind, text.Some(pattern.Workloads), cmp.Or(text.Some(pattern.Namespaces), "an unknown namespace")),
		"Driver:  " + pattern.Driver,
	}
}

func (p *page) pattern(pattern v1.Pattern) {
	p.separate()
	p.line(bold, pattern.Summary+".")
	lines := patternLines(pattern)
	if times := pattern.Times; p.Width > 0 && len(times) > 0 {
		from, until := times[0], times[len(times)-1]
		lines = append(lines, "Deaths:  "+clockTime(from, "")+" "+strip(times, from, until)+" "+clockTime(until, ""))
	}
	for _, line := range lines {
		p.hanging("  ", "           ", plain, line)
	}
	p.list("To end it:", plain, pattern.Repair)
	p.inquiries(pattern.Next)
}
