// Command kubectl-fix is the plugin `kubectl fix`.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/fix"
)

func main() {
	// Neither a closed pipe nor a second Ctrl-C may end the process while a webhook is relaxed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := fix.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
