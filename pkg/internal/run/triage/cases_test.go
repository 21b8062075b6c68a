package triage_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
)

func TestCases(t *testing.T) { casetest.Run(t, triage.Of(all.Definitions)) }
