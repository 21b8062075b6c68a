package render

import (
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

func markdownExplanation(explanation *v1.Explanation, style Style) *page {
	t := ticket{&page{Style: style}}
	t.printf("## kubectl why-evicted: %s\n", explanation.Outcome)
	heading := []string{"Scope: " + targetName(explanation.Scope), "Time: " + style.Now.UTC().Format(time.RFC3339)}
	if !explanation.Scope.Offline {
		heading = append(heading, "Cluster: "+clusterName(explanation.Cluster))
	}
	if files := explanation.Scope.Files; len(files) > 0 {
		heading = append(heading, "Files: "+text.All(files))
	}
	t.bullets(heading)
	if explanation.Scope.Name == "" {
		t.ranking(explanation)
	} else {
		for _, pattern := range explanation.Patterns {
			t.repetition(pattern)
		}
		for _, incident := range explanation.Incidents {
			t.verdictOn(explanation, incident)
		}
	}
	for _, line := range targetLines(explanation) {
		t.heading(inert(line))
	}
	for _, node := range explanation.Nodes {
		t.heading(inert(nodeSentence(explanation, node)))
		t.chain(node.Chain)
		t.questions(node.Next)
	}
	t.questions(explanation.Next)
	t.titled("Could not read:", gapLines(explanation.Gaps, false))
	t.titled("Notes:", explanation.Notes)
	return t.page
}

func (t ticket) ranking(explanation *v1.Explanation) {
	all := rankedOf(explanation)
	if len(all) > 1 {
		t.paragraph()
		t.table(rankingHeader, lists.Map(all, ranked.row))
	}
	if line := routineLine(explanation.Routine); line != "" {
		t.paragraph()
		t.printf("%s\n", line)
	}
	for _, entry := range all {
		if entry.pattern != nil {
			t.repetition(*entry.pattern)
		}
		t.verdictOn(explanation, entry.incident)
	}
}

func (t ticket) repetition(pattern v1.Pattern) {
	t.heading(inert(pattern.Summary))
	t.bullets(patternLines(pattern))
	t.titled("To end it:", pattern.Repair)
	t.questions(pattern.Next)
}

func (t ticket) verdictOn(explanation *v1.Explanation, incident v1.Incident) {
	pod := example(explanation, incident)
	t.heading(inert(incident.Summary))
	t.bullets(append(particulars(explanation, incident, false), pod.Notes...))
	t.chain(pod.Chain)
	t.titled("Ruled out:", lists.Map(pod.RuledOut, ruledOutLine))
	t.titled("To prevent it:", ownAdvice(explanation, pod))
	t.questions(pod.Next)
}

func (t ticket) chain(chain []v1.TimelineLink) {
	if len(chain) > 0 {
		t.paragraph()
		t.table(timelineHeader, timelineRows(chain, false))
	}
}

func (t ticket) titled(title string, items []string) {
	if len(items) > 0 {
		t.paragraph()
		t.printf("%s\n", title)
		t.bullets(items)
	}
}

func (t ticket) questions(inquiries []v1.Inquiry) {
	for _, inquiry := range inquiries {
		t.paragraph()
		t.printf("%s\n", inert(inquiry.Question))
		t.code("", inquiry.Command)
	}
}
