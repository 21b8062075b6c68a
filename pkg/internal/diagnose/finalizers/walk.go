package finalizers

import (
	"context"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/graph"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// hold is one thing that keeps an object: other objects, or findings.
type hold struct {
	// on completes "waits". It is empty for a namespace that waits to be emptied.
	on       string
	children []*object
	// findings have only the end of their chain, and their own checks.
	findings []v1.Finding
	// causes are the deeper findings that those point to.
	causes []v1.Finding
}

// node is an object in the graph of what waits for what.
type node struct {
	*object
	holds   []hold
	parents []edge
}

type edge struct {
	from *node
	on   string
}

// walk follows the roots down to their findings.
func (d *diagnoser) walk(ctx context.Context, roots []*object) []v1.Finding {
	nodes := d.explore(ctx, roots)
	d.explainTheRest(ctx, nodes)
	var findings, causes []v1.Finding
	for _, n := range slices.Backward(nodes) {
		held := append([]*node{n}, n.ancestors()...)
		for _, h := range n.holds {
			for _, finding := range h.findings {
				findings = append(findings, d.place(ctx, finding, held, h.on))
			}
			for _, cause := range h.causes {
				cause.Affected = lists.Map(held, (*node).ref)
				causes = append(causes, cause)
			}
		}
	}
	slices.Reverse(findings)
	findings = merge(findings, causes)
	d.joinUninstalls(ctx, findings)
	return withPrerequisites(findings, d.deletesPodsFirst())
}

// explainTheRest gives a finding to each deletion that has none, and waits for nothing that has one.
func (d *diagnoser) explainTheRest(ctx context.Context, nodes []*node) {
	explained, waits := map[*node]bool{}, map[*node]bool{}
	var explain func(*node)
	explain = func(n *node) {
		if !explained[n] {
			explained[n] = true
			for _, parent := range n.parents {
				explain(parent.from)
			}
		}
	}
	for _, n := range nodes {
		if slices.ContainsFunc(n.holds, func(h hold) bool { return len(h.findings) > 0 }) {
			explain(n)
		}
		for _, parent := range n.parents {
			waits[parent.from] = waits[parent.from] || n.isDeleting()
		}
	}
	add := func(isCause func(*node) bool, holdOf func(context.Context, *object) hold) {
		for _, n := range slices.Backward(nodes) {
			if n.isDeleting() && !explained[n] && isCause(n) {
				n.holds = append(n.holds, holdOf(ctx, n.object))
				explain(n)
			}
		}
	}
	add(func(n *node) bool { return !waits[n] }, d.unexplained)
	add((*node).waitsForItself, d.circleHold)
	add(func(*node) bool { return true }, d.unexplained)
}

// explore examines each object once, a level at a time.
func (d *diagnoser) explore(ctx context.Context, roots []*object) []*node {
	var nodes []*node
	byUID := map[string]*node{}
	reach := func(o *object) *node {
		if byUID[o.uid] == nil {
			byUID[o.uid] = &node{object: o}
			nodes = append(nodes, byUID[o.uid])
		}
		return byUID[o.uid]
	}
	for _, root := range roots {
		reach(root)
	}
	for done := 0; done < len(nodes); {
		level := nodes[done:]
		done = len(nodes)
		parallel.Each(len(level), func(i int) { level[i].holds = d.examine(ctx, level[i].object) })
		for _, n := range level {
			for _, h := range n.holds {
				for _, child := range h.children {
					below := reach(child)
					below.parents = append(below.parents, edge{n, h.on})
				}
			}
		}
	}
	return nodes
}

func (d *diagnoser) examine(ctx context.Context, o *object) []hold {
	if !o.isDeleting() {
		return d.futureHolds(ctx, o)
	}
	var holds []hold
	if o.is(source.Namespaces) {
		holds = d.namespaceHolds(ctx, o)
	}
	if o.is(source.Pods) && o.hasGrace {
		holds = append(holds, d.kubeletHold(ctx, o))
	}
	for _, finalizer := range lists.Unique(o.finalizers) {
		holds = append(holds, d.finalizerHold(ctx, o, finalizer))
	}
	return holds
}

// ancestors is everything that waits for the node.
func (n *node) ancestors() []*node {
	return graph.Walk(n, func(below *node) []*node {
		return lists.Map(below.parents, func(parent edge) *node { return parent.from })
	})
}

// trail leads from the outermost symptom down to the node, by the most specific way.
func (n *node) trail(on string) []v1.Link {
	var links []v1.Link
	for seen := map[*node]bool{}; ; {
		seen[n] = true
		ref := n.ref()
		parents := lists.Filter(n.parents, func(e edge) bool { return !seen[e.from] })
		link := v1.Link{Object: &ref, Text: "waits " + on}
		switch {
		case on == "":
			link.Text, link.Since = "has been terminating", n.deleted
		case !n.isDeleting():
			link.Text = "will wait " + on
		case len(parents) == 0:
			link.Text, link.Since = "has been waiting "+on, n.deleted
		}
		links = append([]v1.Link{link}, links...)
		if len(parents) == 0 {
			return links
		}
		up := parents[max(0, slices.IndexFunc(parents, func(e edge) bool { return !e.from.is(source.Namespaces) }))]
		n, on = up.from, up.on
	}
}

// place completes a finding with what it holds: the first node, and those that wait for it.
func (d *diagnoser) place(ctx context.Context, finding v1.Finding, held []*node, on string) v1.Finding {
	if len(finding.Chain) == 0 {
		finding.Chain = []v1.Link{{Text: finding.Summary}}
	}
	finding.Chain = slices.Concat(held[0].trail(on), finding.Chain)
	finding.Verify, finding.Remedies = slices.Clone(finding.Verify), slices.Clone(finding.Remedies)
	var nudges []v1.Action
	for _, n := range held {
		finding.Verify = append(finding.Verify, verify.Gone(n.ref()))
		if n.uid != finding.Subject.UID {
			finding.Affected = append(finding.Affected, n.ref())
		}
		if namespace := d.terminating(ctx, n.home()); namespace != nil && isSweeping(namespace) {
			nudges = append(nudges, action.Nudge(source.Namespaces.Ref(namespace)))
		} else if n.is(source.Definitions) && n != held[0] {
			nudges = append(nudges, action.Nudge(n.ref()))
		}
	}
	for i := range finding.Remedies {
		if remedy := &finding.Remedies[i]; len(remedy.Actions) > 0 {
			remedy.Actions = action.Insert(remedy.Actions, nudges...)
		}
	}
	if index := slices.IndexFunc(held, func(n *node) bool { return n.is(source.Namespaces) }); index >= 0 {
		finding.Remedies = append(finding.Remedies, d.lastResort(ctx, finding, held[index].object)...)
	}
	return finding
}
