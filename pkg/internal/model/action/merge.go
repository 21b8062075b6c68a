package action

import (
	"cmp"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// ID is equal for the steps of several remedies that run as one.
type ID struct {
	key    string
	repeat int
}

// IDs identifies the steps of a remedy or a run. Steps with one Key are one
// step, except that the same wait after another write is a new wait.
func IDs(steps []v1.Action) []ID {
	type wait struct{ repeat, writesBefore int }
	waits := map[string]wait{}
	ids := make([]ID, len(steps))
	writes := 0
	for i, step := range steps {
		key := Key(step)
		if IsWrite(step) {
			ids[i] = ID{key: key}
			writes++
			continue
		}
		last, isRepeated := waits[key]
		if isRepeated && last.writesBefore < writes {
			last.repeat++
		}
		waits[key] = wait{last.repeat, writes}
		ids[i] = ID{key, last.repeat}
	}
	return ids
}

var stages = []v1.Stage{v1.StagePrepare, v1.StageRepair, v1.StageNudge, v1.StageFollowUp, v1.StageAwait, v1.StageRestore}

func rankOf(step v1.Action) int {
	if step.Kind == v1.ActionRelax {
		return -1 // other preparations may need it
	}
	return slices.Index(stages, step.Stage)
}

// Merge makes one sequence of several, and keeps the order of each. A step that
// they share comes once, after all that precedes it in any of them. The stage
// decides the rest, and then the order of the arguments.
//
// Where sequences have shared steps in opposite orders, one of them gives way.
func Merge(sequences ...[]v1.Action) []v1.Action {
	nodes := graphOf(sequences)
	byRank := func(a, b *node) int { return cmp.Compare(a.rank, b.rank) }
	slices.SortStableFunc(nodes, byRank)
	var ordered []*node
	for _, n := range nodes {
		ordered = n.appendTo(ordered)
	}
	// No step ranks below what precedes it, so this sort keeps each sequence's order.
	slices.SortStableFunc(ordered, byRank)
	var steps []v1.Action
	for _, n := range ordered {
		steps = append(steps, n.step)
	}
	return steps
}

// Insert adds steps that have no order among themselves, each where its stage belongs.
func Insert(sequence []v1.Action, steps ...v1.Action) []v1.Action {
	sequences := [][]v1.Action{sequence}
	for _, step := range steps {
		sequences = append(sequences, []v1.Action{step})
	}
	return Merge(sequences...)
}

// node is one step of the merged sequence.
type node struct {
	step v1.Action
	// rank is that of its stage, until appendTo raises it to that of the steps before it.
	rank      int
	places    []place
	isVisited bool
}

// place is where one sequence has a step.
type place struct {
	in    *sequence
	index int
}

type sequence struct {
	nodes []*node
	// visited counts the nodes at the front that appendTo has been through, and rank is their highest.
	visited, rank int
}

// graphOf returns one node for each distinct step.
func graphOf(sequences [][]v1.Action) []*node {
	var nodes []*node
	byID := map[ID]*node{}
	for _, steps := range sequences {
		own := &sequence{rank: -1}
		for i, id := range IDs(steps) {
			step := steps[i]
			n := byID[id]
			if n == nil {
				n = &node{step: step, rank: rankOf(step)}
				byID[id] = n
				nodes = append(nodes, n)
			}
			n.share(step)
			if len(n.places) == 0 || n.places[len(n.places)-1].in != own {
				n.places = append(n.places, place{own, len(own.nodes)})
				own.nodes = append(own.nodes, n)
			}
		}
	}
	return nodes
}

// share gives a step that several sequences have the earliest stage and the longest timeout among them.
func (n *node) share(step v1.Action) {
	longest := n.step.TimeoutSeconds
	if Timeout(step) > Timeout(n.step) {
		longest = step.TimeoutSeconds
	}
	if rankOf(step) < n.rank {
		n.step, n.rank = step, rankOf(step)
	}
	n.step.TimeoutSeconds = longest
}

// appendTo adds what must precede the node, and then the node itself.
func (n *node) appendTo(ordered []*node) []*node {
	if n.isVisited {
		return ordered
	}
	n.isVisited = true
	for _, at := range n.places {
		for at.in.visited < at.index {
			before := at.in.nodes[at.in.visited]
			at.in.visited++
			ordered = before.appendTo(ordered)
			at.in.rank = max(at.in.rank, before.rank)
		}
		n.rank = max(n.rank, at.in.rank)
	}
	return append(ordered, n)
}
