package autoscaler_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/autoscaler"
)

func TestCases(t *testing.T) { casetest.Run(t, autoscaler.Definition) }
