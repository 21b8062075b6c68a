// Package plan chooses remedies, turns them into steps, and saves, loads and
// compares plans.
package plan

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Preference is what the user said about remedies.
type Preference struct {
	// Remedies, if any are named, are the only ones that may be chosen.
	Remedies []string
	Accepted []v1.Risk
	// Preview falls back on a remedy whose risks were not accepted.
	Preview bool
}

// Picker returns the index of the remedy that a finding should get, or -1.
type Picker func(finding v1.Finding, isPossible func(v1.Remedy) bool) int

// Pick implements Picker: it takes the safest remedy that the preference allows.
func (p Preference) Pick(finding v1.Finding, isPossible func(v1.Remedy) bool) int {
	isWanted := func(remedy v1.Remedy) bool {
		if len(p.Remedies) > 0 {
			return isPossible(remedy) && slices.Contains(p.Remedies, remedy.Name)
		}
		return isPossible(remedy) && remedy.Automatic
	}
	index := slices.IndexFunc(finding.Remedies, func(remedy v1.Remedy) bool {
		return isWanted(remedy) && len(risk.Missing(remedy.Risks, p.Accepted)) == 0
	})
	if index >= 0 || !p.Preview {
		return index
	}
	return slices.IndexFunc(finding.Remedies, func(remedy v1.Remedy) bool {
		// Forcing a namespace away is never our own suggestion.
		return isWanted(remedy) && (len(p.Remedies) > 0 || !slices.ContainsFunc(remedy.Actions, action.Strands))
	})
}

// WhyNoChoice says why none of the named remedies could be chosen.
func (p Preference) WhyNoChoice(findings []v1.Finding) error {
	for _, finding := range lists.Filter(findings, model.IsProblem) {
		for _, remedy := range finding.Remedies {
			if !slices.Contains(p.Remedies, remedy.Name) {
				continue
			}
			if !CanRun(remedy) {
				return fmt.Errorf("the remedy %s is carried out by hand, so follow its steps", remedy.Name)
			}
			if needed := slices.IndexFunc(findings, func(other v1.Finding) bool { return slices.Contains(remedy.Needs, other.ID) }); needed >= 0 {
				return unmetNeed(remedy, findings[needed])
			}
		}
	}
	return fmt.Errorf("no finding offers the remedy %s", strings.Join(p.Remedies, " or "))
}

func unmetNeed(remedy v1.Remedy, needed v1.Finding) error {
	advice := "Repair that first"
	if index := slices.IndexFunc(needed.Remedies, func(other v1.Remedy) bool { return other.Automatic }); index >= 0 {
		advice = "To do both, add --remedy " + needed.Remedies[index].Name
	}
	return fmt.Errorf("the remedy %s works only after the repair of %s (%s). %s", remedy.Name, text.Place(needed.Subject), needed.Code, advice)
}

// CanRun reports whether the plugin can carry the remedy out. Waiting has
// checks and no actions.
func CanRun(remedy v1.Remedy) bool { return len(remedy.Actions) > 0 || len(remedy.Verify) > 0 }

// Choose marks at most one remedy of each problem as chosen.
func Choose(findings []v1.Finding, pick Picker) {
	unmet := map[string]bool{}
	isPossible := func(remedy v1.Remedy) bool {
		return CanRun(remedy) && !slices.ContainsFunc(remedy.Needs, func(id string) bool { return unmet[id] })
	}
	// A finding that gets no remedy rules out those that need it, and so on.
	for settled := false; !settled; {
		settled = true
		for _, finding := range findings {
			chosen := -1
			if model.IsProblem(finding) {
				chosen = pick(finding, isPossible)
			}
			for i := range finding.Remedies {
				finding.Remedies[i].Chosen = i == chosen
			}
			if chosen < 0 && !unmet[finding.ID] {
				unmet[finding.ID], settled = true, false
			}
		}
	}
}

// Choices lists what was chosen.
func Choices(findings []v1.Finding) []v1.Choice {
	choices := []v1.Choice{}
	for _, finding := range findings {
		if remedy := model.Chosen(finding); remedy != nil {
			choices = append(choices, v1.Choice{Finding: finding.ID, Summary: finding.Summary, Remedy: remedy.Name, Risks: remedy.Risks})
		}
	}
	return choices
}

// Risks is what must be accepted for these choices.
func Risks(choices []v1.Choice) []v1.Risk {
	var all []v1.Risk
	for _, choice := range choices {
		all = append(all, choice.Risks...)
	}
	return risk.Union(all)
}
