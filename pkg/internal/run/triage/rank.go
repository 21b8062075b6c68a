package triage

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// urgency orders trees.
type urgency int

const (
	noProblem urgency = iota
	warning
	critical
	// foundationDown is a critical fault in what everything rests on.
	foundationDown
)

var urgencies = map[v1.Severity]urgency{v1.SeverityWarning: warning, v1.SeverityCritical: critical}

// tree is a root cause, followed by all that comes of it.
type tree struct {
	root     *cause
	findings []v1.Finding
	urgency  urgency
	// reach is the number of objects that it touches.
	reach int
}

// rank puts the worst cause first, and leaves out what is no problem.
func rank(roots []*cause, request diagnosis.Request) []v1.Finding {
	var trees []tree
	for _, root := range roots {
		root.CausedBy, root.Next = "", next(root, request)
		if t := measure(root); t.urgency > noProblem {
			trees = append(trees, t)
		}
	}
	slices.SortFunc(trees, func(a, b tree) int {
		return cmp.Or(
			cmp.Compare(b.urgency, a.urgency),
			cmp.Compare(b.reach, a.reach),
			cmp.Compare(a.root.by.Triage.Level, b.root.by.Triage.Level),
			cmp.Compare(a.root.ID, b.root.ID),
		)
	})
	var findings []v1.Finding
	for _, t := range trees {
		findings = append(findings, t.findings...)
	}
	return findings
}

func measure(root *cause) tree {
	t := tree{root: root, findings: root.withEffects()}
	touched := map[v1.ObjectRef]bool{}
	for _, finding := range t.findings {
		t.urgency = max(t.urgency, urgencies[finding.Severity])
		touched[finding.Subject] = true
		for _, ref := range finding.Affected {
			touched[ref] = true
		}
	}
	if root.by.Triage.IsFoundation && root.Severity == v1.SeverityCritical {
		t.urgency = foundationDown
	}
	t.reach = len(touched)
	return t
}

func (c *cause) withEffects() []v1.Finding {
	slices.SortFunc(c.effects, func(a, b *cause) int { return cmp.Compare(a.ID, b.ID) })
	findings := []v1.Finding{c.Finding}
	for _, effect := range c.effects {
		findings = append(findings, effect.withEffects()...)
	}
	return findings
}

// next is the command that shows a root cause again, with the same evidence.
func next(root *cause, request diagnosis.Request) string {
	args := shell.Values(root.by.Name)
	if target := root.by.Triage.Target; target != nil {
		args = append(args, target(root.Finding)...)
	}
	if excluded := request.Scope.ExcludedTypes; root.by.Triage.ScansEveryType && len(excluded) > 0 {
		args = append(args, "--exclude-type", shell.Value(strings.Join(excluded, ",")))
	}
	for _, need := range root.by.Needs {
		args = append(args, shell.UserFlags(request.Flags[need])...)
	}
	return request.Commands.Look(args...)
}
