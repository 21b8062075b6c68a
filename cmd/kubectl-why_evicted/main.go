// Command kubectl-why_evicted is the plugin `kubectl why-evicted`.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/whyevicted"
)

func main() {
	// SIGHUP is left alone, so that a recorder under nohup outlives its terminal.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	if os.Getenv("GOMEMLIMIT") == "" {
		go keepMemoryLow()
	}
	os.Exit(whyevicted.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
