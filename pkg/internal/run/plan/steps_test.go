package plan

import (
	"bytes"
	"slices"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

func resize(name string, from int) v1.Action {
	return action.Patch(v1.ObjectRef{Name: name}, "/size", fieldpath.JSON(from), fieldpath.JSON(from+1), "")
}

var awaitReady = action.Await(v1.Check{Object: v1.ObjectRef{Name: "a"}, State: v1.StateReady})

func withChosen(steps ...v1.Action) []v1.Finding {
	return []v1.Finding{{Remedies: []v1.Remedy{{Chosen: true, Actions: steps}}}}
}

func TestOnlyAReturnToAnObjectAfterAWaitIsDeferred(t *testing.T) {
	steps := Steps(withChosen(resize("a", 0), removal("a"), awaitReady, resize("b", 0), resize("a", 1)))
	got := lists.Map(steps, func(step v1.Action) v1.Rehearsal { return step.Rehearsal })
	if !slices.Equal(got, []v1.Rehearsal{"", "", "", "", v1.RehearsalDeferred}) {
		t.Errorf("got %q", got)
	}
}

func TestARepeatedWaitHasItsOwnResult(t *testing.T) {
	findings := withChosen(resize("a", 0), awaitReady, resize("a", 1), awaitReady)
	steps := Steps(findings)
	steps[1].Result, steps[3].Result = v1.ResultDone, v1.ResultFailed
	CopyResults(steps, findings)
	if got := findings[0].Remedies[0].Actions; got[1].Result != v1.ResultDone || got[3].Result != v1.ResultFailed {
		t.Errorf("got %+v", got)
	}
}

func TestAReleasedPlanMatchesStepsThatHaveTimeouts(t *testing.T) {
	reviewed, err := Read(bytes.NewReader(sample(t)))
	if err != nil {
		t.Fatal(err)
	}
	fresh := lists.Map(reviewed.Steps, func(step v1.Action) v1.Action { return action.Within(time.Minute, step) })
	var findings []v1.Finding
	for _, choice := range reviewed.Choices {
		findings = append(findings, v1.Finding{ID: choice.Finding, Remedies: []v1.Remedy{{Name: choice.Remedy, Actions: fresh}}})
	}
	steps, err := Match(reviewed, findings, noEffect, func(v1.Action) bool { return false })
	if err != nil || !slices.Equal(lists.Map(steps, action.Key), lists.Map(reviewed.Steps, action.Key)) {
		t.Errorf("got %+v, %v", steps, err)
	}
}
