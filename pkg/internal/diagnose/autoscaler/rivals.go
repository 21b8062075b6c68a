package autoscaler

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/clusterautoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// rivals finds other clusters' autoscalers that take this cluster's groups.
func (d *diagnoser) rivals(ctx context.Context) (findings []v1.Finding, err error) {
	for _, neighbour := range d.neighbours {
		for _, theirs := range neighbour.Autoscalers {
			place, listed := d.Cluster.Place(ctx), []clusterautoscaler.GroupStatus(nil)
			if len(d.managed) > 0 {
				place, listed = d.managed[0].Place, d.managed[0].Groups
			}
			if place.Mismatch("", theirs.Place) != nil || (theirs.IsStopped && len(theirs.Pods) == 0) {
				d.notes = append(d.notes, fmt.Sprintf("The autoscaler of context %s is stopped, or works in another account or region.", neighbour.Name))
				continue
			}
			s, err := d.survey(ctx, place, listed)
			if err != nil {
				return nil, err
			}
			if evidence, confidence := d.claims(ctx, s, neighbour.Name, theirs); len(evidence) > 0 {
				findings = append(findings, d.rival(s, neighbour, theirs, evidence, confidence))
			}
		}
	}
	return findings, nil
}

// claims is the evidence that the other autoscaler takes this cluster's groups.
func (d *diagnoser) claims(ctx context.Context, s *survey, context string, theirs clusterautoscaler.Traced) ([]string, v1.Confidence) {
	if doubt := theirs.Discovery().Doubt(); doubt != "" {
		d.Gaps.Note(v1.Gap{What: "context " + context + ": which groups its autoscaler takes", Reason: v1.GapUndecidable, Detail: doubt})
	}
	takes := func(g aws.Group) bool {
		return slices.ContainsFunc(theirs.Discoveries(), func(flags clusterautoscaler.Discovery) bool { return flags.Takes(g) })
	}
	taken, doubtful := s.where(own, takes), s.where(undecided, takes)
	isUnscoped := slices.ContainsFunc(theirs.Discoveries(), clusterautoscaler.Discovery.IsUnscoped)
	proof := d.proofAgainst(ctx, theirs, taken)
	switch {
	case len(taken) > 0 && len(proof) > 0, !s.isKnown && len(proof) > 0:
		return append(describe(taken), proof...), v1.Proven
	case len(taken) > 0:
		return describe(taken), v1.Likely
	case isUnscoped && (!s.isKnown || len(doubtful) > 0):
		return append([]string{"that takes every cluster's groups in its account and region"}, describe(doubtful)...), v1.Possible
	}
	return nil, ""
}

func (d *diagnoser) proofAgainst(ctx context.Context, theirs clusterautoscaler.Traced, taken []group) (lines []string) {
	ours := lists.Map(taken, func(g group) string { return g.Name })
	for _, self := range d.managed {
		for _, status := range self.Groups {
			if status.Registered > 0 {
				ours = append(ours, status.Name)
			}
		}
	}
	// Two accounts may each have a group of one name.
	shared := lists.Filter(lists.Unique(ours), func(name string) bool { return theirs.Lists(name) && !hasNodesIn(theirs.Traces, name) })
	if len(shared) > 0 {
		lines = append(lines, "it says that it manages "+text.Some(shared))
	}
	for _, instance := range theirs.Removed() {
		if node := d.Cluster.Nodes(ctx).ByInstance[instance]; node != "" {
			lines = append(lines, fmt.Sprintf("it removed instance %s, which is node %s here", instance, node))
		}
	}
	for _, instance := range theirs.Marked() {
		if node := d.Cluster.Nodes(ctx).ByInstance[instance]; node != "" {
			lines = append(lines, fmt.Sprintf("it marked instance %s for removal, which is node %s here", instance, node))
		}
	}
	return lines
}

func (d *diagnoser) rival(
	s *survey, neighbour clusterautoscaler.Neighbour, theirs clusterautoscaler.Traced, evidence []string, confidence v1.Confidence,
) v1.Finding {
	args := []shell.Word{"autoscaler", "--aws"}
	if d.AWS.Profile != "" {
		args = append(args, "--aws-profile", shell.Value(d.AWS.Profile))
	}
	if s.place.Region != "" {
		args = append(args, "--aws-region", shell.Value(s.place.Region))
	}
	verb := "takes"
	if confidence == v1.Possible {
		verb = "may take"
	}
	return v1.Finding{
		ID:   model.ID("rival", theirs.Ref, neighbour.Name),
		Code: v1.CodeAutoscalerRival, Severity: v1.SeverityCritical, Confidence: confidence, Subject: theirs.Ref,
		Summary:  fmt.Sprintf("the autoscaler of context %s %s this cluster's groups", neighbour.Name, verb),
		Evidence: slices.Concat([]string{fmt.Sprintf("there, %s runs with %s", text.Place(theirs.Ref), theirs.Discoveries()[0])}, evidence, []string{harmOf(theirs.Installation)}),
		Remedies: []v1.Remedy{model.Manual(remedyRepairRival, "scope that autoscaler to its own cluster", v1.ManualStep{
			Text: "Nothing in this cluster can stop it. This gives the tags and the flag that it needs:", Command: neighbour.Commands.Fix(args...),
		})},
	}
}
