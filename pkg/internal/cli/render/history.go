package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// History prints past runs. With -o wide, or for a run that was asked for by ID, it prints their steps too.
func History(out io.Writer, history *v1.History, style Style) error {
	redact.Document(history) // an earlier release wrote its journals as they came
	if style.Format.IsData() {
		return Data(out, history, style.Format)
	}
	p := &page{Style: style}
	table, line := p.table, p.line
	if style.Format == Markdown {
		table = func(header []string, _ []int, rows [][]string) { ticket{p}.table(header, rows) }
		line = func(_ colour, words string) { ticket{p}.bullets([]string{words}) }
	}
	if len(history.Runs) == 0 {
		line(plain, "No runs yet. Each use of --apply that writes is recorded here.")
	} else {
		table([]string{"ID", "CLUSTER", "COMMAND", "USER", "OUTCOME"}, make([]int, 5), lists.Map(history.Runs, func(run v1.Run) []string {
			return []string{run.ID, cmp.Or(run.Cluster.Name, run.Cluster.Server), commandOf(run.Scope), run.User, cmp.Or(string(run.Outcome), "unfinished")}
		}))
	}
	for _, run := range history.Runs {
		if style.Format != Wide && history.Scope.Name == "" {
			break
		}
		p.paragraph()
		line(bold, fmt.Sprintf("%s, at %s from %s, on %s", run.ID, run.Started.Format(time.RFC3339), run.Host, clusterName(run.Cluster)))
		line(plain, "Risks accepted: "+cmp.Or(risk.Join(run.Risks, ", "), "none"))
		line(plain, "Journal: "+run.Journal)
		p.paragraph()
		header, rows := stepTable(run.Steps, false)
		table(header, []int{0, 1, 0, 0}, rows)
	}
	for _, gap := range gapLines(history.Gaps, false) {
		p.paragraph()
		line(yellow, "Could not read "+gap)
	}
	return p.flush(out)
}

func commandOf(scope v1.Scope) string {
	words := []string{scope.Command}
	if target := strings.Trim(scope.Type+"/"+scope.Name, "/"); target != "" {
		words = append(words, target)
	} else if scope.Namespace != "" {
		words = append(words, "-n", scope.Namespace)
	}
	if scope.AllNamespaces {
		words = append(words, "-A")
	}
	return strings.Join(words, " ")
}
