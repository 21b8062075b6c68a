package apiservice_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/apiservice"
)

func TestCases(t *testing.T) { casetest.Run(t, apiservice.Definition) }
