// Package whyevicted is the entry point of `kubectl why-evicted`.
package whyevicted

import (
	"context"
	"io"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/whyevicted"
)

// Run runs the plugin with the arguments after its name, and returns the exit
// code. With --watch it returns when ctx ends.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return whyevicted.Plugin{}.Run(ctx, args, terminal.Streams{In: stdin, Out: stdout, Err: stderr})
}
