package plan

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func removal(name string) v1.Action {
	return action.RemoveFinalizer(v1.ObjectRef{Kind: "Thing", Name: name, UID: name}, "hold", "")
}

func noEffect([]v1.Action) []model.Effect { return nil }

var someRisks = rapid.SliceOfN(rapid.SampledFrom([]v1.Risk{v1.RiskSkipCleanup, v1.RiskDataLoss, v1.RiskBypassWebhook}), 0, 2)

func drawFindings(t *rapid.T) []v1.Finding {
	findings := make([]v1.Finding, rapid.IntRange(1, 5).Draw(t, "findings"))
	for i := range findings {
		findings[i] = v1.Finding{ID: fmt.Sprint(i), Severity: rapid.SampledFrom([]v1.Severity{v1.SeverityWarning, v1.SeverityWarning, v1.SeverityInfo}).Draw(t, "severity")}
		for k := range rapid.IntRange(0, 3).Draw(t, "remedies") {
			findings[i].Remedies = append(findings[i].Remedies, v1.Remedy{
				Name: fmt.Sprint(k), Automatic: rapid.Bool().Draw(t, "automatic"), Risks: someRisks.Draw(t, "risks"),
				Needs:   rapid.SliceOfN(rapid.Map(rapid.IntRange(0, len(findings)-1), func(n int) string { return fmt.Sprint(n) }), 0, 1).Draw(t, "needs"),
				Actions: []v1.Action{removal(fmt.Sprint(i, "-", k))},
			})
		}
	}
	return findings
}

func TestApplyChoosesNothingThatWasNotAllowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings, accepted := drawFindings(t), someRisks.Draw(t, "accepted")
		Choose(findings, Preference{Accepted: accepted}.Pick)
		choices := Choices(findings)
		for _, finding := range findings {
			remedy := model.Chosen(finding)
			if remedy == nil {
				continue
			}
			isMet := func(id string) bool {
				return slices.ContainsFunc(choices, func(choice v1.Choice) bool { return choice.Finding == id })
			}
			if !model.IsProblem(finding) || !remedy.Automatic || len(risk.Missing(remedy.Risks, accepted)) > 0 || (len(remedy.Needs) > 0 && !isMet(remedy.Needs[0])) {
				t.Fatalf("chose %+v", remedy)
			}
		}
		if len(Steps(findings)) != len(choices) {
			t.Fatalf("%d steps for %d choices", len(Steps(findings)), len(choices))
		}
	})
}

func TestForcingANamespaceIsNeverSuggested(t *testing.T) {
	findings := []v1.Finding{{Remedies: []v1.Remedy{{
		Name: "finalize", Automatic: true, Risks: []v1.Risk{v1.RiskStrandObjects}, Actions: []v1.Action{action.Finalize(v1.ObjectRef{}, "kubernetes", "")},
	}}}}
	for want, preferences := range [][]Preference{
		{{Preview: true}},
		{{Preview: true, Remedies: []string{"finalize"}}, {Accepted: []v1.Risk{v1.RiskStrandObjects}}},
	} {
		for _, preference := range preferences {
			if Choose(findings, preference.Pick); len(Choices(findings)) != want {
				t.Errorf("%+v chooses %v", preference, Choices(findings))
			}
		}
	}
}

// Whoever edits a plan can also mend its digest, so Match must hold alone.
func TestAnEditedPlanSkipsNoGuard(t *testing.T) {
	diagnosis := func() []v1.Finding {
		step := removal("a")
		step.Destroys = []v1.ObjectRef{{Kind: "PersistentVolumeClaim", Name: "data"}}
		return []v1.Finding{{ID: "a", Remedies: []v1.Remedy{{Name: "remove", Automatic: true, Risks: []v1.Risk{v1.RiskDataLoss}, Actions: []v1.Action{step}}}}}
	}
	for want, edit := range map[string]func(*v1.Plan){
		"":                        func(*v1.Plan) {},
		"did not have the risk":   func(p *v1.Plan) { p.Choices[0].Risks = nil },
		"is no longer offered":    func(p *v1.Plan) { p.Choices[0].Remedy = "other" },
		"has been replaced":       func(p *v1.Plan) { p.Steps[0].Target.UID = "other" },
		"needs a step":            func(p *v1.Plan) { p.Steps[0].Finalizer = "other" },
		"a step that it lacks":    func(p *v1.Plan) { p.Steps = nil },
		"would be deleted":        func(p *v1.Plan) { p.Steps[0].Destroys = nil },
		"no longer calls for":     func(p *v1.Plan) { p.Steps = append(p.Steps, removal("smuggled")) },
		"calls for its step to r": func(p *v1.Plan) { p.Choices = nil },
	} {
		report := &v1.Report{Findings: diagnosis()}
		Choose(report.Findings, Preference{Preview: true}.Pick)
		report.Steps = Steps(report.Findings)
		reviewed := Of(report)
		edit(reviewed)
		_, err := Match(reviewed, diagnosis(), noEffect, func(v1.Action) bool { return false })
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
