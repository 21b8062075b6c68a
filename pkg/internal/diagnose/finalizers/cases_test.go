package finalizers_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/finalizers"
)

func TestCases(t *testing.T) { casetest.Run(t, finalizers.Definition) }
