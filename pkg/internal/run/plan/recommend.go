package plan

import (
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
)

// Decides reports whether the user has already settled on a remedy of the
// finding, by naming it or by accepting its risks.
func (p Preference) Decides(finding v1.Finding) bool {
	p.Preview = false
	index := p.Pick(finding, CanRun)
	return index >= 0 && (len(p.Remedies) > 0 || len(finding.Remedies[index].Risks) > 0)
}

// BestStep returns the remedy that a report leads to in place of its plan, or nil.
// That is a recommended one or, where there is no plan, the first remedy of the first cause.
func BestStep(findings []v1.Finding) *v1.Remedy {
	for _, finding := range findings {
		if remedy := model.Recommended(finding); remedy != nil {
			return remedy
		}
	}
	if len(Choices(findings)) > 0 {
		return nil
	}
	for _, finding := range findings {
		if !model.IsProblem(finding) || finding.CausedBy != "" || len(finding.Remedies) == 0 {
			continue
		}
		if !slices.ContainsFunc(finding.Remedies, func(remedy v1.Remedy) bool { return remedy.Automatic }) {
			return &finding.Remedies[0]
		}
	}
	return nil
}

// LastResorts are the chosen remedies of the findings that recommend another one.
func LastResorts(findings []v1.Finding) []v1.Remedy {
	var remedies []v1.Remedy
	for _, finding := range findings {
		if chosen := model.Chosen(finding); chosen != nil && !chosen.Recommended && model.Recommended(finding) != nil {
			remedies = append(remedies, *chosen)
		}
	}
	return remedies
}

// Advisable returns a copy of the findings in which no last resort is chosen, nor
// anything that rests on one. It is empty if applying the rest would take a last resort along.
func Advisable(findings []v1.Finding) []v1.Finding {
	rest := slices.Clone(findings)
	for i, finding := range findings {
		rest[i].Remedies = slices.Clone(finding.Remedies)
	}
	Choose(rest, func(finding v1.Finding, isPossible func(v1.Remedy) bool) int {
		if model.Recommended(finding) != nil {
			return -1
		}
		return slices.IndexFunc(finding.Remedies, func(remedy v1.Remedy) bool { return remedy.Chosen && isPossible(remedy) })
	})
	accepted := Risks(Choices(rest))
	for _, remedy := range LastResorts(findings) {
		if len(risk.Missing(remedy.Risks, accepted)) == 0 {
			return nil
		}
	}
	return rest
}

// FirstFailure returns the index of the first step whose rehearsal rules the plan
// out, or -1. A step that only saves time may fail, unless the plan has no other.
func FirstFailure(steps []v1.Action) int {
	onlyIncidental := !slices.ContainsFunc(steps, func(step v1.Action) bool { return !action.IsIncidental(step) })
	return slices.IndexFunc(steps, func(step v1.Action) bool {
		wouldFail := step.Rehearsal == v1.RehearsalForbidden || step.Rehearsal == v1.RehearsalFailed
		return wouldFail && (onlyIncidental || !action.IsIncidental(step))
	})
}
