package plan

import (
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

func TestNoAdvisableRepairTakesALastResortAlong(t *testing.T) {
	automatic := func(name v1.Risk, needs ...string) v1.Remedy {
		return v1.Remedy{Automatic: true, Risks: []v1.Risk{name}, Needs: needs, Actions: []v1.Action{{Kind: v1.ActionDelete}}}
	}
	for name, c := range map[string]struct {
		other v1.Remedy
		cause string
		want  string
	}{
		"an unrelated repair":           {automatic(v1.RiskSkipCleanup), "", "other"},
		"an effect of it":               {automatic(v1.RiskSkipCleanup), "silent", ""},
		"one that needs the same risk":  {automatic(v1.RiskNodeIsOff), "", ""},
		"one that rests on last resort": {automatic(v1.RiskSkipCleanup, "silent"), "", ""},
	} {
		findings := []v1.Finding{
			{ID: "other", CausedBy: c.cause, Remedies: []v1.Remedy{c.other}},
			{ID: "silent", Remedies: []v1.Remedy{model.Recommend(model.Manual("revive", "")), automatic(v1.RiskNodeIsOff)}},
		}
		Choose(findings, Preference{Preview: true}.Pick)
		var advised []string
		for _, choice := range Choices(Advisable(findings)) {
			advised = append(advised, choice.Finding)
		}
		if got := strings.Join(advised, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if len(Choices(findings)) != 2 {
			t.Errorf("%s: the plan itself has changed", name)
		}
	}
}
