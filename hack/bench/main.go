//go:build linux

// Command bench measures the plugin on a real API server, beside the least that each job could cost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

func main() {
	plugins := flag.String("plugins", "bin", "the folder with the built plugins")
	scale := flag.Int("scale", 1, "measure again with this many times the 30,000 objects")
	rounds := flag.Int("rounds", 11, "how often each quick job runs")
	holds := flag.Bool("hold", false, "keep the cluster until Ctrl-C, for profiling")
	onlyFloor := flag.Bool("floor", false, "only run the floor, on the cluster of $KUBECONFIG")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if !*onlyFloor {
		err = run(ctx, &bench{plugin: filepath.Join(*plugins, "kubectl-fix"), rounds: *rounds}, *scale, *holds)
	} else if api, connectErr := connect(os.Getenv("KUBECONFIG")); connectErr != nil {
		err = connectErr
	} else {
		err = floor(ctx, api)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, b *bench, scale int, holds bool) (err error) {
	if b.folder, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if b.ControlPlane, err = lab.Start(ctx, lab.Current); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	if scale <= 1 { // these do not depend on it
		if err := errors.Join(b.startUp(ctx), b.hangingAPIs(ctx), b.longLogs(ctx)); err != nil {
			return err
		}
	}
	api, err := connect(b.Kubeconfig(lab.Admin))
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "\nFilling the cluster.")
	if err := populate(ctx, api); err != nil {
		return err
	}
	if err = b.scans(ctx, api, scale); holds {
		fmt.Println("KUBECONFIG=" + b.Kubeconfig(lab.Admin))
		<-ctx.Done()
	}
	return err
}

func (b *bench) kubectl(args ...string) []string {
	return append([]string{filepath.Join(b.Bin(), "kubectl")}, args...)
}

func (b *bench) startUp(ctx context.Context) error {
	return b.compare(ctx,
		&job{name: "kubectl version --client", command: b.kubectl("version", "--client")},
		&job{name: "kubectl-fix --help", command: []string{b.plugin, "--help"}})
}
