//go:build linux

// Command whybench measures why-evicted against the tools that people would use instead.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

type options struct {
	plugins                       string
	megabytes, namespaces, rounds int
}

func main() {
	var o options
	flag.StringVar(&o.plugins, "plugins", "bin", "the folder with the built plugins")
	flag.IntVar(&o.megabytes, "megabytes", 1000, "the size of the audit log, or 0 to leave that part out")
	flag.IntVar(&o.namespaces, "namespaces", 1, "how many namespaces share the pods and events, or 0 to leave that part out")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each command runs on the log; on the cluster it is five times as often")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "whybench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// The log goes first, as a child's peak memory counts that of its parent.
	if o.megabytes > 0 {
		if err := onAnAuditLog(ctx, o); err != nil {
			return err
		}
	}
	if o.namespaces > 0 {
		return onACluster(ctx, o)
	}
	return nil
}
