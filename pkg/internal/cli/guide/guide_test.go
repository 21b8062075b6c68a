package guide

import (
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
)

func TestAnEmptyAnswerFollowsTheRecommendation(t *testing.T) {
	wait := model.Manual("wait", "let it return", v1.ManualStep{Text: "Wait."})
	remove := v1.Remedy{Name: "remove", Automatic: true, Actions: []v1.Action{{Kind: v1.ActionRemoveMember}}}
	for answers, want := range map[string]string{"\n\n": "lost", "2\n\n": "rebooting lost"} {
		report := &v1.Report{Findings: []v1.Finding{
			{ID: "rebooting", Remedies: []v1.Remedy{model.Recommend(wait), remove}},
			{ID: "lost", Remedies: []v1.Remedy{wait, remove}},
		}}
		var screen strings.Builder
		guide := New(strings.NewReader(answers), &screen, func() render.Style { return render.Style{} })
		if err := guide.Choose(t.Context(), report, plan.Preference{}); err != nil {
			t.Fatal(err)
		}
		var chosen []string
		for _, choice := range plan.Choices(report.Findings) {
			chosen = append(chosen, choice.Finding)
		}
		if got := strings.Join(chosen, " "); got != want {
			t.Errorf("the answers %q remove %q, want %q\n%s", answers, got, want, &screen)
		}
	}
}
