package plan

import (
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Match chooses for a fresh diagnosis what the reviewed plan chose, and returns
// the steps that remain. It fails if they differ from the reviewed ones. The
// steps come from the diagnosis, so nothing that only a file says is ever run.
func Match(reviewed *v1.Plan, findings []v1.Finding, predict Predictor, isDone func(v1.Action) bool) ([]v1.Action, error) {
	choices := map[string]v1.Choice{}
	for _, choice := range reviewed.Choices {
		choices[choice.Finding] = choice
	}
	planned := map[string]v1.Action{}
	for _, step := range reviewed.Steps {
		planned[action.Key(step)] = step
	}
	Choose(findings, func(finding v1.Finding, isPossible func(v1.Remedy) bool) int {
		return slices.IndexFunc(finding.Remedies, func(remedy v1.Remedy) bool {
			if choice, wasChosen := choices[finding.ID]; wasChosen {
				return isPossible(remedy) && remedy.Name == choice.Remedy
			}
			return isPossible(remedy) && continues(remedy, planned)
		})
	})
	steps, effects := Foresee(findings, predict)
	for _, finding := range findings {
		if choice, wasChosen := choices[finding.ID]; wasChosen && model.IsProblem(finding) {
			if err := sameChoice(choice, finding); err != nil {
				return nil, err
			}
		}
	}
	if err := sameSteps(reviewed.Steps, planned, steps, isDone); err != nil {
		return nil, err
	}
	return steps, sameEffect(reviewed.Steps, steps, effects)
}

// continues reports whether the remedy is the rest of an interrupted run of
// this plan, which a diagnosis sees as a finding of its own.
func continues(remedy v1.Remedy, planned map[string]v1.Action) bool {
	isNew := func(step v1.Action) bool {
		_, isPlanned := planned[action.Key(step)]
		return !isPlanned
	}
	return remedy.Automatic && len(remedy.Risks) == 0 && !slices.ContainsFunc(remedy.Actions, isNew)
}

func sameChoice(choice v1.Choice, finding v1.Finding) error {
	remedy := model.Chosen(finding)
	if remedy == nil {
		return fmt.Errorf("its remedy %s is no longer offered, since now %s", choice.Remedy, finding.Summary)
	}
	if added := risk.Missing(remedy.Risks, choice.Risks); len(added) > 0 {
		return fmt.Errorf("it did not have the risk %s: now %s", risk.Join(added, ", "), finding.Summary)
	}
	return nil
}

func sameSteps(reviewed []v1.Action, planned map[string]v1.Action, fresh []v1.Action, isDone func(v1.Action) bool) error {
	remaining := map[string]bool{}
	for _, step := range fresh {
		key := action.Key(step)
		remaining[key] = true
		if _, isPlanned := planned[key]; !isPlanned && action.IsWrite(step) {
			return unplanned(step, reviewed)
		}
	}
	for _, step := range reviewed {
		// A preparation that is no longer needed is simply left out.
		isOptional := action.IsIncidental(step) || step.Stage == v1.StagePrepare
		if !isOptional && !remaining[action.Key(step)] && !isDone(step) {
			return fmt.Errorf("a fresh diagnosis no longer calls for its step to %s", step.Summary)
		}
	}
	return nil
}

func unplanned(step v1.Action, reviewed []v1.Action) error {
	for _, was := range reviewed {
		sameName := was.Target
		sameName.UID = step.Target.UID
		if sameName == step.Target && was.Target.UID != step.Target.UID {
			return fmt.Errorf("%s has been replaced: its UID is %s, not %s", text.Place(step.Target), step.Target.UID, was.Target.UID)
		}
	}
	return fmt.Errorf("the repair now needs a step that it lacks: %s", step.Summary)
}
