package finalizers

import (
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// merge makes one finding of a cause that holds many things.
func merge(findings, causes []v1.Finding) []v1.Finding {
	byID := func(finding v1.Finding) string { return finding.ID }
	merged := lists.Map(lists.Group(findings, byID), combine)
	for _, same := range lists.Group(causes, byID) {
		index := slices.IndexFunc(merged, func(finding v1.Finding) bool { return finding.ID == same[0].ID })
		if index < 0 {
			index = len(merged)
			merged = append(merged, same[0])
		}
		affected := slices.Concat(lists.Map(same, func(cause v1.Finding) []v1.ObjectRef { return cause.Affected })...)
		merged[index].Affected = lists.Unique(slices.Concat(merged[index].Affected, affected))
	}
	return merged
}

func combine(same []v1.Finding) v1.Finding {
	combined := same[0]
	if len(same) == 1 {
		return combined
	}
	var symptoms []v1.ObjectRef
	combined.Affected, combined.Verify, combined.Remedies = nil, nil, nil
	for _, finding := range same {
		symptoms = append(symptoms, *finding.Chain[0].Object)
		combined.Affected = append(combined.Affected, finding.Affected...)
		combined.Verify = append(combined.Verify, finding.Verify...)
	}
	combined.Affected, combined.Verify = lists.Unique(combined.Affected), lists.Distinct(combined.Verify, verify.Key)
	symptoms = lists.Unique(symptoms)
	if len(symptoms) > 1 {
		combined.Chain = []v1.Link{{Text: text.Names(symptoms) + " cannot finish being deleted"}, combined.Chain[len(combined.Chain)-1]}
	}
	for _, remedy := range same[0].Remedies {
		if remedy, servesAll := combineRemedy(remedy, same[1:]); servesAll {
			combined.Remedies = append(combined.Remedies, remedy)
		}
	}
	return combined
}

func combineRemedy(remedy v1.Remedy, others []v1.Finding) (v1.Remedy, bool) {
	actions, checks := [][]v1.Action{remedy.Actions}, [][]v1.Check{remedy.Verify}
	for _, other := range others {
		index := slices.IndexFunc(other.Remedies, func(offered v1.Remedy) bool { return offered.Name == remedy.Name })
		if index < 0 {
			return remedy, false
		}
		also := other.Remedies[index]
		actions, checks = append(actions, also.Actions), append(checks, also.Verify)
		remedy.Risks = lists.Unique(slices.Concat(remedy.Risks, also.Risks))
		remedy.Notes = lists.Unique(slices.Concat(remedy.Notes, also.Notes))
	}
	remedy.Actions, remedy.Verify = action.Merge(actions...), slices.Concat(checks...)
	return remedy, true
}

// withPrerequisites ties the release of an object that is not yet marked for
// deletion to whatever keeps the namespace controller from marking it.
func withPrerequisites(findings []v1.Finding, podsFirst bool) []v1.Finding {
	isFollowUp := func(remedy v1.Remedy) bool {
		return slices.ContainsFunc(remedy.Actions, func(step v1.Action) bool {
			return step.Kind == v1.ActionRemoveFinalizer && step.Stage == v1.StageFollowUp
		})
	}
	blockers := map[string][]string{}
	for _, finding := range findings {
		isPod := source.TypeOf(finding.Subject).Is(source.Pods) && !slices.ContainsFunc(finding.Remedies, isFollowUp)
		blocksDeletes := slices.Contains([]v1.Code{v1.CodeWebhookDead, v1.CodeAdmissionDenied, v1.CodeConversionWebhookDead}, finding.Code)
		for _, check := range finding.Verify {
			if source.TypeOf(check.Object).Is(source.Namespaces) && (blocksDeletes || (isPod && podsFirst)) {
				blockers[check.Object.Name] = append(blockers[check.Object.Name], finding.ID)
			}
		}
	}
	for _, finding := range findings {
		for i, remedy := range finding.Remedies {
			if isFollowUp(remedy) {
				finding.Remedies[i].Needs = lists.Unique(blockers[finding.Subject.Namespace])
			}
		}
	}
	return findings
}
