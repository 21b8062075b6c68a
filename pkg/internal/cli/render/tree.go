package render

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// branch is one statement in a tree that leads from a symptom down to its causes.
type branch struct {
	// objects are what the statement is about. There are several where alike siblings are folded.
	objects []v1.ObjectRef
	text    string
	since   time.Time
	// findings end here.
	findings []*v1.Finding
	children []*branch
	// shape is equal for branches that can be folded. fold sets it.
	shape string
}

// forest joins the findings' chains, and hangs each cause under what it causes.
func forest(findings []v1.Finding, folds bool) []*branch {
	byID, isCause := map[string]*v1.Finding{}, map[string]bool{}
	for i, finding := range findings {
		byID[finding.ID], isCause[finding.CausedBy] = &findings[i], true
	}
	root := &branch{}
	type place struct {
		parent *branch
		object v1.ObjectRef
		text   string
	}
	known := map[place]*branch{}
	for i, finding := range findings {
		if isCause[finding.ID] && len(finding.Chain) <= 1 {
			continue
		}
		chain, at := chainOf(finding), root
		for _, link := range chain[:len(chain)-1] {
			key := place{parent: at, text: link.Text}
			if link.Object != nil {
				key.object = *link.Object
			}
			if known[key] == nil {
				known[key] = at.grow(link)
			}
			at = known[key]
		}
		for next, depth := &findings[i], 0; next != nil && depth < len(findings); next, depth = byID[next.CausedBy], depth+1 {
			if depth > 0 && next.Code == finding.Code && len(next.Chain) > 1 { // the same cause, with a branch of its own
				break
			}
			links := chainOf(*next)
			at = at.grow(links[len(links)-1])
			at.findings = []*v1.Finding{next}
		}
	}
	if folds {
		root.fold()
		for _, child := range root.children {
			child.shorten()
		}
	}
	return root.children
}

func chainOf(finding v1.Finding) []v1.Link {
	if len(finding.Chain) == 0 {
		return []v1.Link{{Text: finding.Summary}}
	}
	return finding.Chain
}

func (b *branch) grow(link v1.Link) *branch {
	child := &branch{text: link.Text, since: link.Since}
	if link.Object != nil {
		child.objects = []v1.ObjectRef{*link.Object}
	}
	b.children = append(b.children, child)
	return child
}

// fold merges children that differ only in their objects and evidence.
func (b *branch) fold() {
	for _, child := range b.children {
		child.fold()
	}
	b.children = lists.Map(lists.Group(b.children, shapeOf), func(alike []*branch) *branch {
		for _, other := range alike[1:] {
			alike[0].absorb(other)
		}
		return alike[0]
	})
	parts := []string{b.text}
	if len(b.findings) > 0 {
		parts = append(parts, string(b.findings[0].Confidence), string(b.findings[0].Result))
	}
	// A digest keeps the shape of a deep tree short.
	b.shape = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q", parts, lists.Map(b.children, shapeOf))))
}

func shapeOf(b *branch) string { return b.shape }

// shorten leaves out the middle of a long run of links that has no fork and no finding.
func (b *branch) shorten() {
	const kept = 5 // at each end
	run, last := []*branch{b}, b
	for len(last.children) == 1 && len(last.findings) == 0 {
		last = last.children[0]
		run = append(run, last)
	}
	if omitted := len(run) - 2*kept; omitted > kept {
		gap := &branch{text: fmt.Sprintf("through %d more links (-o wide)", omitted), children: []*branch{run[len(run)-kept]}}
		run[kept-1].children = []*branch{gap}
	}
	for _, child := range last.children {
		child.shorten()
	}
}

func (b *branch) absorb(other *branch) {
	b.objects, b.findings = append(b.objects, other.objects...), append(b.findings, other.findings...)
	if other.since.Before(b.since) {
		b.since = other.since
	}
	for i, child := range b.children {
		child.absorb(other.children[i])
	}
}

// allFindings returns each finding at or under the branch once, causes first.
func (b *branch) allFindings() []*v1.Finding {
	return lists.Unique(slices.Concat(slices.Concat(lists.Map(b.children, (*branch).allFindings)...), b.findings))
}

// evidence is that of the first finding, and a little of those folded into it.
func (b *branch) evidence() []string {
	const extra = 2
	if len(b.findings) == 0 {
		return nil
	}
	all := lists.Unique(slices.Concat(lists.Map(b.findings, func(finding *v1.Finding) []string { return finding.Evidence })...))
	if shown := len(b.findings[0].Evidence) + extra; len(all) > shown+1 {
		return append(all[:shown], fmt.Sprintf("and %d more lines of evidence (-o wide)", len(all)-shown))
	}
	return all
}

func (b *branch) effects() []string {
	if len(b.findings) == 0 || b.findings[0].Result == v1.ResultRepaired {
		return nil
	}
	return lists.Map(b.findings[0].Effects, func(effect string) string { return "effect: " + effect })
}

func (b *branch) namesNamespace(namespace string) bool {
	if b == nil || len(b.objects) != 1 {
		return false
	}
	object := b.objects[0]
	return object.Namespace == namespace || (object.Kind == "Namespace" && object.Name == namespace)
}

// sentence leaves out the namespaces that the branch above has named.
func (b *branch) sentence(above *branch, now time.Time) string {
	sentence, duration := b.text, " for "
	if len(b.objects) > 0 {
		names := lists.Map(b.objects, func(object v1.ObjectRef) string {
			if above.namesNamespace(object.Namespace) {
				return text.Name(object)
			}
			return text.Place(object)
		})
		if sentence = names[0] + " " + b.text; len(names) > 1 {
			sentence, duration = text.Some(names)+": each "+b.text, " for up to "
		}
	}
	if !b.since.IsZero() {
		sentence += duration + text.Age(now, b.since)
	}
	if len(b.findings) > 0 {
		if finding := b.findings[0]; finding.Confidence != v1.Proven {
			sentence += " (" + string(finding.Confidence) + ")"
		}
		if result := b.findings[0].Result; result != "" {
			sentence += " [" + string(result) + "]"
		}
	}
	return sentence
}

func (p *page) tree(b, above *branch, first, rest string) {
	c := plain
	if above == nil {
		c = bold
	} else if len(b.findings) > 0 && len(b.children) == 0 {
		c = yellow
	}
	p.hanging(first, rest, c, b.sentence(above, p.Now))
	indent := rest
	if len(b.children) > 0 {
		indent += "│  "
	} else if rest == "" {
		indent += "   "
	}
	for _, evidence := range b.evidence() {
		p.hanging(indent, indent+"  ", dim, evidence)
	}
	for _, effect := range b.effects() {
		p.hanging(indent, indent+"  ", plain, effect)
	}
	for i, child := range b.children {
		if i < len(b.children)-1 {
			p.tree(child, b, rest+"├─ ", rest+"│  ")
		} else {
			p.tree(child, b, rest+"└─ ", rest+"   ")
		}
	}
}
