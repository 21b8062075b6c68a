package node

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

//go:embed signatures.yaml
var signatureData []byte

type signature struct {
	table.Signature
	Cause string   `json:"cause"`
	Steps []string `json:"steps"`
}

var signatures = table.Lazy[signature]("signatures.yaml", signatureData)

var (
	registered = regexp.MustCompile(`Successfully registered node|Node was previously registered`)
	quotedNode = regexp.MustCompile(`(?:register|getting|registered) node "?([a-z0-9][a-z0-9.-]*)(?:"|$)`)
)

// logKey is equal for lines that say the same of the same Node, and empty for those that say nothing.
func logKey(line evidence.LogLine) string {
	words := line.Text()
	if !strings.Contains(words, "ode") && !strings.Contains(words, "bootstrap") && !strings.Contains(words, "expired") {
		return ""
	}
	row, name := match(line)
	if row < 0 && !registered.MatchString(words) {
		return ""
	}
	return fmt.Sprint(row, "/", name)
}

// match returns the line's row or -1, and its Node if it names one.
func match(line evidence.LogLine) (row int, name string) {
	words := line.Text()
	name = line.Fields["node"]
	if quoted := quotedNode.FindStringSubmatch(words); name == "" && quoted != nil {
		name = quoted[1]
	}
	for row, known := range signatures() {
		if values, isMatch := known.Pattern.Match(words); isMatch {
			return row, cmp.Or(values["node"], name)
		}
	}
	return -1, name
}

// logsAndEvents returns the logs, and a cloud controller's events about machines that outlived its verdict.
func (d *diagnoser) logsAndEvents() []evidence.LogLine {
	lines := slices.Clone(d.LogLines)
	for _, m := range d.machines() {
		if m.isStray && m.disowning != nil {
			line := evidence.LogLine{Time: evidence.At(source.EventTime(m.disowning)), Message: m.disowning.Message}
			if logKey(line) != "" {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// cannotRegister explains each machine that is not Ready now.
func (d *diagnoser) cannotRegister() []v1.Finding {
	type said struct {
		evidence.LogLine
		row  int
		node string
	}
	all := lists.Map(d.logsAndEvents(), func(line evidence.LogLine) said {
		row, name := match(line)
		line.Time = line.Time.InYearOf(d.Source.Now())
		return said{line, row, cmp.Or(name, d.Scope.Name, line.Host, "unnamed")}
	})
	slices.SortStableFunc(all, func(a, b said) int { return b.Time.Compare(a.Time.Time) })
	var findings []v1.Finding
	for _, lines := range lists.Group(all, func(line said) string { return line.node }) {
		name := lines[0].node
		// What came before the last success has been overcome.
		if success := slices.IndexFunc(lines, func(line said) bool { return line.row < 0 }); success >= 0 {
			lines = lines[:success]
		}
		m := d.byName[name]
		if len(lines) == 0 || (d.Scope.Name != "" && name != d.Scope.Name) || (m != nil && m.node != nil && nodes.IsReady(m.node)) {
			continue
		}
		slices.SortStableFunc(lines, func(a, b said) int { return cmp.Compare(a.row, b.row) })
		known, ref := signatures()[lines[0].row], source.Nodes.Named("", name)
		steps := lists.Map(known.Steps, func(step string) v1.ManualStep { return v1.ManualStep{Text: step} })
		findings = append(findings, v1.Finding{
			ID: model.ID("register", ref), Code: v1.CodeNodeCannotRegister, Severity: v1.SeverityWarning, Confidence: v1.Likely, Subject: ref,
			Summary:  fmt.Sprintf("%s cannot register, because %s", text.Name(ref), known.Cause),
			Evidence: lists.Map(lines, func(line said) string { return text.Clip(cmp.Or(line.Origin.String(), "event") + ": " + line.Text()) }),
			Remedies: []v1.Remedy{model.Manual(remedyRejoin, "on the machine", steps...)},
		})
	}
	return findings
}
