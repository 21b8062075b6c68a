package triage

import (
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// cause is a finding in the tree of what it leads to.
type cause struct {
	v1.Finding
	// by is the lowest layer's repair that reports it.
	by      diagnosis.Repair
	parent  *cause
	effects []*cause
}

// join returns the roots.
func join(found []*cause) []*cause {
	byID := map[string]*cause{}
	all := lists.Map(lists.Group(found, func(c *cause) string { return c.ID }), func(same []*cause) *cause {
		for _, other := range same[1:] {
			same[0].Affected = lists.Unique(slices.Concat(same[0].Affected, other.Affected))
		}
		byID[same[0].ID] = same[0]
		return same[0]
	})
	for _, c := range all {
		c.hangUnder(byID[c.CausedBy])
	}
	joinCrashes(all)
	joinMachines(all)
	return lists.Filter(all, func(c *cause) bool { return c.parent == nil })
}

// hangUnder keeps an earlier explanation, and makes no circle.
func (c *cause) hangUnder(parent *cause) {
	if parent == nil || c.parent != nil {
		return
	}
	for above := parent; above != nil; above = above.parent {
		if above == c {
			return
		}
	}
	c.parent, c.CausedBy, parent.effects = parent, parent.ID, append(parent.effects, c)
}

func (c *cause) isIn(layer diagnosis.Layer) bool { return c.by.Triage.Layer == layer }

// joinCrashes links what rests on a failing workload with the crash of that workload.
func joinCrashes(all []*cause) {
	crashes := map[string][]*cause{}
	for _, c := range all {
		if c.isIn(diagnosis.LayerContainers) && c.Subject.UID != "" {
			crashes[c.Subject.UID] = append(crashes[c.Subject.UID], c)
		}
	}
	for _, c := range all {
		if c.Workload == nil {
			continue
		}
		for _, crash := range crashes[c.Workload.UID] {
			switch {
			case !c.explainsCrashes():
				c.hangUnder(crash)
			case crash.Code == v1.CodeCrashAWSCredentials || crash.Code == v1.CodeCrashKnownError || diagnosis.IsUnexplained(crash.Finding):
				crash.hangUnder(c)
			}
		}
	}
}

// explainsCrashes is true of a fault in the workload's own setting, as against one that follows from its failure.
func (c *cause) explainsCrashes() bool {
	return c.Code == v1.CodeAPIServiceTooOld || (c.isIn(diagnosis.LayerCloud) && !diagnosis.IsUnexplained(c.Finding))
}

// joinMachines blames a dead or bad node for what is wrong only with its pods.
func joinMachines(all []*cause) {
	machineOf := map[string]*cause{}
	for _, c := range all {
		if c.isIn(diagnosis.LayerMachines) && c.parent == nil && model.IsProblem(c.Finding) {
			for _, pod := range lists.Filter(c.Affected, isPod) {
				machineOf[pod.UID] = c
			}
		}
	}
	for _, c := range all {
		if c.Code != v1.CodePodAwaitsKubelet && !diagnosis.IsUnexplained(c.Finding) {
			continue
		}
		pods := lists.Filter(append([]v1.ObjectRef{c.Subject}, c.Affected...), isPod)
		if machines := lists.Unique(lists.Map(pods, func(pod v1.ObjectRef) *cause { return machineOf[pod.UID] })); len(machines) == 1 {
			c.hangUnder(machines[0])
		}
	}
}

func isPod(ref v1.ObjectRef) bool { return ref.Kind == "Pod" && ref.UID != "" }
