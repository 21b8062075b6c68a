package crashloop_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/crashloop"
)

func TestCases(t *testing.T) { casetest.Run(t, crashloop.Definition) }
