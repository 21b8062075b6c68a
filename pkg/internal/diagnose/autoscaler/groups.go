package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/clusterautoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

type ownership int

const (
	undecided ownership = iota
	own
	foreign
)

type group struct {
	aws.Group
	ownership
	// why gives the reason for its ownership.
	why string
}

// survey is every group in the account and region.
type survey struct {
	// isKnown is false if the groups or the Nodes could not be read, or the groups are not the autoscaler's.
	isKnown bool
	place   aws.Place
	groups  []group
	// name is the cluster's, or empty. Aliases are the other names on the groups that hold its Nodes.
	name    string
	aliases []string
	// isNameSure is false if it comes only from the autoscaler's conventional tag.
	isNameSure bool
}

func (s *survey) where(whose ownership, keep func(aws.Group) bool) []group {
	return lists.Filter(s.groups, func(g group) bool { return g.ownership == whose && keep(g.Group) })
}

func (s *survey) any(keep func(aws.Group) bool) bool {
	return slices.ContainsFunc(s.groups, func(g group) bool { return keep(g.Group) })
}

func (s *survey) isOwnName(name string) bool {
	return name == s.name || slices.Contains(s.aliases, name)
}

func names(groups []group) string {
	return text.Some(lists.Map(groups, func(g group) string { return g.Name }))
}

// clustersIn separates the names that AWS and Kubernetes go by from the conventional ones.
func clustersIn(groups ...aws.Group) (sure, conventional []string) {
	for _, g := range groups {
		for _, tag := range g.Tags {
			if name, isConvention := clusterautoscaler.ClusterIn(tag); isConvention {
				conventional = append(conventional, name)
			} else if name != "" {
				sure = append(sure, name)
			}
		}
	}
	return lists.Unique(sure), lists.Unique(conventional)
}

func nodeIn(g aws.Group, byInstance map[string]string) string {
	for _, instance := range g.Instances {
		if node := byInstance[instance.InstanceID]; node != "" {
			return node
		}
	}
	return ""
}

// survey reads the groups, and decides whose each is. Listed are those that an autoscaler there says it has.
func (d *diagnoser) survey(ctx context.Context, place aws.Place, listed []clusterautoscaler.GroupStatus) (*survey, error) {
	nodes, found := d.Cluster.Nodes(ctx), d.Cluster.AWS.Groups(ctx, place)
	s := &survey{isKnown: found.IsKnown && nodes.IsComplete, place: place}
	sure, conventional := clustersIn(lists.Filter(found.Value, func(g aws.Group) bool { return nodeIn(g, nodes.ByInstance) != "" })...)
	sure = lists.Unique(append(sure, nodes.ClusterNames...))
	s.aliases = lists.Unique(append(conventional, sure...))
	switch given := d.Scope.ClusterName; {
	case given != "" && len(sure) > 0 && !slices.Contains(sure, given):
		return nil, fmt.Errorf("--cluster-name is %s, but this cluster's Nodes belong to %s", given, text.All(sure))
	case given == "" && len(sure) == 1:
		s.name, s.isNameSure = sure[0], true
	default:
		s.name = d.Cluster.Name(ctx)
		s.isNameSure = s.name != ""
		if s.name == "" && len(s.aliases) == 1 {
			s.name = s.aliases[0]
		}
	}
	var unseen []string
	for _, status := range listed {
		if !slices.ContainsFunc(found.Value, func(g aws.Group) bool { return g.Name == status.Name }) {
			unseen = append(unseen, status.Name)
		}
	}
	if s.isKnown && len(unseen) > 0 {
		s.isKnown = false
		d.Gaps.Note(v1.Gap{
			What: "the autoscaler's groups", Reason: v1.GapElsewhere,
			Detail: "its status lists " + text.Some(unseen) + ", which the evidence from AWS lacks: is that incomplete, or of another account or region?",
		})
	}
	if s.isKnown {
		s.groups = lists.Map(found.Value, func(g aws.Group) group { return d.whose(ctx, s, g) })
		slices.SortFunc(s.groups, func(a, b group) int { return cmp.Compare(a.Name, b.Name) })
	}
	return s, nil
}

func (d *diagnoser) whose(ctx context.Context, s *survey, g aws.Group) group {
	if node := nodeIn(g, d.Cluster.Nodes(ctx).ByInstance); node != "" {
		return group{g, own, "holds node " + node}
	}
	for _, neighbour := range d.neighbours {
		if node := nodeIn(g, neighbour.Nodes.ByInstance); node != "" {
			return group{g, foreign, fmt.Sprintf("holds node %s of context %s", node, neighbour.Name)}
		}
	}
	sure, conventional := clustersIn(g)
	tagged, isOwn, canTell := conventional, slices.ContainsFunc(conventional, s.isOwnName), s.name != ""
	if len(sure) > 0 {
		tagged, isOwn, canTell = sure, slices.Contains(sure, s.name), s.isNameSure
	}
	switch why := "is tagged for " + text.All(tagged); {
	case len(tagged) == 0:
		return group{g, undecided, "has no cluster's tag, and holds no Node that is known here"}
	case isOwn:
		return group{g, own, why}
	// Its tags disagree, and no Node bears out the name that was given.
	case !canTell || (slices.Contains(conventional, s.name) && !slices.Contains(s.aliases, s.name)):
		return group{g, undecided, why + ", which may be another name of this cluster"}
	default:
		return group{g, foreign, why}
	}
}
