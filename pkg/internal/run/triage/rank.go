package triage

import (
	"cmp"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// tree is a root cause, followed by all that comes of it.
type tree struct {
	root     *cause
	findings []v1.Finding
	// urgency is 0 if nothing in it is a problem.
	urgency, reach int
}

// rank puts the worst cause first, and leaves out what is no problem.
func rank(roots []*cause, request diagnosis.Request) []v1.Finding {
	trees := lists.Filter(lists.Map(roots, func(root *cause) tree {
		root.CausedBy, root.Next = "", next(root, request)
		return measure(root)
	}), func(t tree) bool { return t.urgency > 0 })
	slices.SortFunc(trees, func(a, b tree) int {
		return cmp.Or(b.urgency-a.urgency, b.reach-a.reach, int(a.root.by.Triage.Layer-b.root.by.Triage.Layer), cmp.Compare(a.root.ID, b.root.ID))
	})
	return slices.Concat(lists.Map(trees, func(t tree) []v1.Finding { return t.findings })...)
}

func measure(root *cause) tree {
	t, touched := tree{root: root, findings: root.withEffects()}, map[v1.ObjectRef]bool{}
	for _, finding := range t.findings {
		t.urgency = max(t.urgency, slices.Index([]v1.Severity{v1.SeverityInfo, v1.SeverityWarning, v1.SeverityCritical}, finding.Severity))
		for _, ref := range append([]v1.ObjectRef{finding.Subject}, finding.Affected...) {
			touched[ref] = true
		}
	}
	if root.isIn(diagnosis.LayerEtcd) && root.Severity == v1.SeverityCritical { // everything rests on it
		t.urgency++
	}
	t.reach = len(touched)
	return t
}

func (c *cause) withEffects() []v1.Finding {
	slices.SortFunc(c.effects, func(a, b *cause) int { return cmp.Compare(a.ID, b.ID) })
	return append([]v1.Finding{c.Finding}, slices.Concat(lists.Map(c.effects, (*cause).withEffects)...)...)
}

func next(root *cause, request diagnosis.Request) string {
	args := append([]string{root.by.Name}, root.by.Triage.Target(root.Finding)...)
	if root.by.TakesAWS {
		args = append(args, request.AWSFlags...)
	}
	return request.Commands.Look(args...)
}
