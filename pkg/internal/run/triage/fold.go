package triage

import (
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// fewestAlike is how many alike findings it takes before they are one cause.
const fewestAlike = 3

// fold makes one root of many that are alike. It keeps the first one's evidence, and the effects of all.
func fold(roots []*cause) []*cause {
	type likeness struct {
		code        v1.Code
		isInfo      bool
		key, ownKey string
	}
	var folded []*cause
	for _, alike := range lists.Group(roots, func(c *cause) likeness {
		if c.relation.Alike.Words == "" {
			return likeness{ownKey: c.ID}
		}
		return likeness{code: c.Code, isInfo: c.Severity == v1.SeverityInfo, key: c.relation.Alike.Key}
	}) {
		if len(alike) < fewestAlike {
			folded = append(folded, alike...)
			continue
		}
		first := alike[0]
		first.Summary = text.Some(lists.Map(alike, func(c *cause) string { return text.Place(c.Subject) })) + " " + first.relation.Alike.Words
		first.Affected = slices.Clone(first.Affected)
		for _, other := range alike[1:] {
			first.absorb(other)
		}
		folded = append(folded, first)
	}
	return folded
}

func (c *cause) absorb(other *cause) {
	c.Affected = append(append(c.Affected, other.Subject), other.Affected...)
	c.relation.IsFoundation = c.relation.IsFoundation || other.relation.IsFoundation
	if other.Severity == v1.SeverityCritical {
		c.Severity = other.Severity
	}
	for _, effect := range other.effects {
		effect.parent = nil
		effect.hangUnder(c)
	}
}
