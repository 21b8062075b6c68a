package explain

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/graph"
)

// The letters that Kubernetes makes random names from.
const randomLetter = `[bcdfghjklmnpqrstvwxz2456789]`

// kindsWithRandomNames end each pod's name with five of them.
var kindsWithRandomNames = []string{facts.KindReplicaSet, facts.KindJob, facts.KindDaemonSet, facts.KindReplicationController}

// namePatterns give an owner's name from that of what it made.
var namePatterns = []struct {
	child   string
	pattern *regexp.Regexp
	owners  []string
}{
	{facts.KindPod, regexp.MustCompile(`^(.+)-` + randomLetter + `{5}$`), kindsWithRandomNames},
	{facts.KindPod, regexp.MustCompile(`^(.+)-\d+-` + randomLetter + `{5}$`), []string{facts.KindJob}},
	{facts.KindPod, regexp.MustCompile(`^(.+)-\d+$`), []string{facts.KindStatefulSet}},
	{facts.KindReplicaSet, regexp.MustCompile(`^(.+)-` + randomLetter + `{6,10}$`), []string{facts.KindDeployment}},
	{facts.KindJob, regexp.MustCompile(`^(.+)-\d{8,10}$`), []string{facts.KindCronJob}},
	{facts.KindJob, regexp.MustCompile(`^(.+)-` + randomLetter + `{5}$`), []string{facts.KindScaledJob}},
}

// ownersOf goes from the pod's controller outwards.
func (a *analysis) ownersOf(pod *podHistory) []facts.Reference {
	controller := pod.record.Owner
	if !pod.record.HasSpec {
		controller = a.ownerOfUnseen(pod)
	}
	if controller.Name == "" {
		return nil
	}
	if a.ancestry[controller] == nil { // its pods share one list
		a.ancestry[controller] = slices.Clip(append([]facts.Reference{controller}, graph.Walk(controller, a.ownerOf)...))
	}
	return a.ancestry[controller]
}

// ownerOf gives one owner or none. It goes by the name only where the object itself cannot tell.
func (a *analysis) ownerOf(object facts.Reference) []facts.Reference {
	owner := a.Owners[object.Key]
	if record := a.Objects[object.Key]; owner.Name == "" && (record == nil || record.IsGone) {
		owner = a.ownerByName(object.Key, "")
	}
	if owner.Name == "" {
		return nil
	}
	return []facts.Reference{owner}
}

func (a *analysis) ownerOfUnseen(pod *podHistory) facts.Reference {
	if f := pod.facts.Where(func(f *facts.Fact) bool { return f.Owner.Name != "" }).First(); f != nil {
		return f.Owner
	}
	var kind string
	if f := pod.facts.Where(func(f *facts.Fact) bool { return facts.ControlledKinds[f.Tool] != "" }).First(); f != nil {
		kind = facts.ControlledKinds[f.Tool]
	}
	return a.ownerByName(pod.Key, kind)
}

// ownerByName takes a name for a hint only if such an owner is known, or is known to be of this kind.
func (a *analysis) ownerByName(child facts.Key, kind string) facts.Reference {
	var byKind facts.Reference
	for _, row := range namePatterns {
		if row.child != child.Kind {
			continue
		}
		match := row.pattern.FindStringSubmatch(child.Name)
		for _, ownerKind := range row.owners {
			if match == nil || (kind != "" && kind != ownerKind) {
				continue
			}
			owner := facts.Key{Kind: ownerKind, Namespace: child.Namespace, Name: match[1]}
			if a.isKnown(owner) || a.ownerByName(owner, "").Name != "" {
				return facts.Reference{Key: owner}
			}
			if kind != "" {
				byKind = cmp.Or(byKind, facts.Reference{Key: owner})
			}
		}
	}
	return byKind
}

func (a *analysis) isKnown(object facts.Key) bool {
	return a.Objects[object] != nil || len(a.Facts[object]) > 0 || a.Owners[object].Name != "" || a.Target.Names(object)
}

// controller is zero for a bare pod.
func (pod *podHistory) controller() facts.Reference {
	if len(pod.owners) == 0 {
		return facts.Reference{}
	}
	return pod.owners[0]
}
