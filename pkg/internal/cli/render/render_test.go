package render

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var now = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

func stuckWidgets(count int, words string) *v1.Report {
	namespace := v1.ObjectRef{Kind: "Namespace", Name: "shop"}
	report := &v1.Report{Header: v1.Header{Outcome: v1.OutcomeProblems, Cluster: v1.Cluster{Name: "lab", Server: "https://127.0.0.1"}}, Next: "kubectl fix " + words}
	for i := range count {
		widget := v1.ObjectRef{Kind: "Widget", Namespace: "shop", Name: fmt.Sprint("w", i)}
		report.Findings = append(report.Findings, v1.Finding{
			ID: widget.Name, Subject: widget, Confidence: v1.Likely, Evidence: []string{words}, CausedBy: "hook",
			Chain: []v1.Link{
				{Object: &namespace, Text: "has been terminating", Since: now.Add(-3 * time.Hour)},
				{Object: &widget, Text: "waits on " + words}, {Text: "its controller is gone"},
			},
			Remedies: []v1.Remedy{{Name: "remove-finalizer", Summary: "remove it", Chosen: true, Risks: []v1.Risk{v1.RiskSkipCleanup}}},
		})
		report.Steps = append(report.Steps, v1.Action{Summary: "remove " + words + " from widget/" + widget.Name, Loses: "unknown clean-up of some length", Rehearsal: v1.RehearsalPassed})
	}
	report.Findings = append(report.Findings, v1.Finding{ID: "hook", Confidence: v1.Proven, Summary: "a webhook is dead"})
	return report
}

func printed(t *testing.T, report *v1.Report, style Style) string {
	var out strings.Builder
	style.Now = now
	if err := Report(&out, report, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAlikeFindingsFoldIntoOneScreen(t *testing.T) {
	const want = `Cluster: lab (https://127.0.0.1)

namespace/shop has been terminating for 3h
└─ widget/w0, widget/w1, widget/w2 and 597 more: each waits on example.com/hold
   └─ its controller is gone (likely)
      │  example.com/hold
      └─ a webhook is dead

Remedies, safest first:
> remove-finalizer: remove it (risks skip-cleanup)

STEP    ACTION                                     LOSES                 UNDO
1-600   remove example.com/hold from widget/w0,    unknown clean-up of   no
        and the same for 599 more (-o wide lists   some length
        them)

Risk skip-cleanup: a finalizer's clean-up will not run, and something may
  leak.

Rehearsed on the server. Nothing was changed. To repair:
  kubectl fix example.com/hold
`
	report := stuckWidgets(600, "example.com/hold")
	if got := printed(t, report, Style{Format: Tree, Width: 80}); got != want {
		t.Errorf("got\n%s", got)
	}
	if wide := printed(t, report, Style{Format: Wide}); strings.Count(wide, "widget/w599") != 2 {
		t.Error("-o wide must show every finding and step")
	}
}

func TestClusterTextStaysText(t *testing.T) {
	report := stuckWidgets(1, "a\x1b[2J\r\n\u009b|<img src=x>[l](http://127.0.0.1)```@all")
	for _, format := range Formats {
		got := printed(t, report, Style{Format: Format(format)})
		if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("-o %s has a control character:\n%q", format, got)
		}
	}
	prose, code, _ := strings.Cut(printed(t, report, Style{Format: Markdown}), "\n````\n")
	if want := `\|\<img src=x\>\[l\](http\://127.0.0.1)` + "\\`\\`\\`" + `\@all`; strings.Count(prose, want) != 3 || code == "" {
		t.Errorf("got\n%s", prose)
	}
}

func TestALongNameStaysInItsColumn(t *testing.T) {
	const arn = "arn:aws:sts::111122223333:assumed-role/staging-cluster-autoscaler/1661343478"
	p := &page{Style: Style{Width: 50}}
	p.table([]string{"TIME", "WHAT"}, []int{0, 1}, [][]string{{"12:07", "a call by " + arn}})
	for line := range strings.Lines(p.out.String()) {
		if len(line) > 51 {
			t.Errorf("too wide: %q", line)
		}
	}
	if !strings.Contains(strings.Join(strings.Fields(p.out.String()), ""), arn) {
		t.Errorf("the name is not whole:\n%s", p.out.String())
	}
}
