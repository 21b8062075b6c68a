package casetest

import (
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
)

var (
	stuck   = source.Pods.Named("shop", "web")
	release = action.RemoveFinalizer(stuck, "example.com/hold", "")
)

func offering(remedy v1.Remedy) v1.Report {
	finding := v1.Finding{Code: v1.CodeControllerGone, Subject: stuck, Remedies: []v1.Remedy{remedy}}
	return v1.Report{Header: v1.Header{Outcome: v1.OutcomeProblems}, Findings: []v1.Finding{finding}}
}

func TestCodesAndRemediesMustBeDeclared(t *testing.T) {
	report := offering(v1.Remedy{Name: "release", Automatic: true, Actions: []v1.Action{release}})
	for name, c := range map[string]struct {
		code   model.Code
		faults int
	}{
		"declared":             {model.Code{Name: v1.CodeControllerGone}.With(model.Automatic("release")), 0},
		"another code":         {model.Code{Name: v1.CodeJobGone}.With(model.Automatic("release")), 1},
		"another remedy":       {model.Code{Name: v1.CodeControllerGone}.With(model.Automatic("wait")), 1},
		"declared as optional": {model.Code{Name: v1.CodeControllerGone}.With(model.IfNamed("release")), 1},
		"declared as manual":   {model.Code{Name: v1.CodeControllerGone}.With(model.ByHand("release", "")), 1},
	} {
		if got := undeclared(&diagnosis.Definition{Codes: model.Codes{c.code}}, report); len(got) != c.faults {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestReadingLessMustNotClaimOrOfferMore(t *testing.T) {
	writes, skip := []v1.Action{release}, []v1.Risk{v1.RiskSkipCleanup}
	whole := offering(v1.Remedy{Actions: writes, Risks: skip})
	for name, c := range map[string]struct {
		partial v1.Report
		faults  int
	}{
		"the same":       {whole, 0},
		"inconclusive":   {v1.Report{Header: v1.Header{Outcome: v1.OutcomeInconclusive}}, 0},
		"one more risk":  {offering(v1.Remedy{Actions: writes, Risks: []v1.Risk{v1.RiskSkipCleanup, v1.RiskLiveController}}), 0},
		"advice":         {offering(model.Manual("investigate", "")), 0},
		"healthy":        {v1.Report{Header: v1.Header{Outcome: v1.OutcomeHealthy}}, 1},
		"absent":         {v1.Report{Header: v1.Header{Outcome: v1.OutcomeAbsent}}, 1},
		"one risk fewer": {offering(v1.Remedy{Actions: writes}), 1},
		"automatic":      {offering(v1.Remedy{Actions: writes, Risks: skip, Automatic: true}), 1},
		"another write":  {offering(v1.Remedy{Actions: []v1.Action{action.Delete(stuck, "")}, Risks: skip}), 1},
	} {
		if got := overreach(whole, c.partial); len(got) != c.faults {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestACaptureMustGiveTheSameFindingsOrNameItsGap(t *testing.T) {
	saying := func(evidence []string, gaps ...v1.Gap) v1.Report {
		return v1.Report{Header: v1.Header{Outcome: v1.OutcomeProblems, Gaps: gaps}, Findings: []v1.Finding{{Evidence: evidence}}}
	}
	live := saying([]string{"it runs with --key=abc"})
	for name, c := range map[string]struct {
		replayed v1.Report
		note     string
		fails    bool
	}{
		"the same":           {replayed: live},
		"a visible omission": {replayed: saying([]string{"it runs with --key=" + redact.Omitted})},
		"a silent absence":   {replayed: saying(nil), fails: true},
		"another gap":        {replayed: saying(nil, v1.Gap{What: "pods", Reason: v1.GapForbidden}), fails: true},
		"a named gap":        {replayed: saying(nil, v1.Gap{What: "its log", Reason: v1.GapNotCaptured}), note: "# a capture is problems, and lacks its log\n"},
	} {
		if note, err := compareCapture(live, c.replayed); note != c.note || (err != nil) != c.fails {
			t.Errorf("%s: %q, %v", name, note, err)
		}
	}
}
