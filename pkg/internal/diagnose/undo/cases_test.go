package undo_test

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/undo"
)

func TestCases(t *testing.T) { casetest.Run(t, undo.Definition) }
