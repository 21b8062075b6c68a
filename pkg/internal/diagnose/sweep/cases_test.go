package sweep_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/sweep"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
)

func TestCases(t *testing.T) {
	whole := triage.OfObject(all.Definitions)
	whole.Codes = sweep.Definition.Codes
	whole.Borrowed = append(whole.Borrowed, triage.Of(all.Definitions).Borrowed...)
	casetest.Run(t, whole)
}
