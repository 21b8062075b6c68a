package app

import (
	"io"
	"testing"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

func TestAFailureToPrintDoesNotDenyAWrite(t *testing.T) {
	for outcome, want := range map[v1.Outcome]int{v1.OutcomeRepaired: 0, v1.OutcomeSaved: 0, v1.OutcomeIncomplete: 6, v1.OutcomeHealthy: 1} {
		a := New(&cobra.Command{}, terminal.Streams{Out: io.Discard, Err: io.Discard}, nil)
		a.Root.RunE = func(*cobra.Command, []string) error {
			a.Outcome = outcome
			return io.ErrClosedPipe
		}
		if got := a.Execute(t.Context(), nil, nil); got != want {
			t.Errorf("%s: exit code %d, want %d", outcome, got, want)
		}
	}
}
