// Package fix is the entry point of `kubectl fix`.
package fix

import (
	"context"
	"io"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/fix"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

// Run runs the plugin with the arguments after its name, and returns the exit
// code. If ctx ends during a repair, Run restores whatever it has relaxed
// before it returns.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return fix.Plugin{}.Run(ctx, args, terminal.Streams{In: stdin, Out: stdout, Err: stderr})
}
