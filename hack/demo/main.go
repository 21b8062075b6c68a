// Command demo repairs a really stuck namespace on a throwaway control plane.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/incident"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

func main() {
	plugins := flag.String("plugins", "bin", "the folder with the built plugins")
	release := flag.String("kubernetes", lab.Current, "the release to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *plugins, *release)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, plugins, release string) (err error) {
	if plugins, err = filepath.Abs(plugins); err != nil {
		return err
	}
	fmt.Printf("# Starting a throwaway Kubernetes %s control plane.\n", release)
	cluster, err := lab.Start(ctx, release)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	fmt.Println("# A script removed the Dask operator, then its namespace with a DaskCluster in it.")
	if err := incident.StuckNamespace(ctx, cluster, "dask-op"); err != nil {
		return err
	}
	for _, step := range []struct {
		args     string
		exitCode int
	}{
		{"get namespace dask-op", 0},
		{"fix finalizers ns/dask-op", 3},
		{"fix finalizers ns/dask-op --apply --yes", 0},
		{"get namespace dask-op", 1},
	} {
		fmt.Printf("\n$ kubectl %s\n", step.args)
		command := cluster.Command(ctx, strings.Fields(step.args)...)
		command.Env = append(cluster.Environment(lab.Operator, plugins), "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"))
		command.Stdout, command.Stderr = os.Stdout, os.Stdout
		if err := command.Run(); command.ProcessState.ExitCode() != step.exitCode {
			return errors.Join(fmt.Errorf("expected exit code %d, got %d", step.exitCode, command.ProcessState.ExitCode()), err)
		}
	}
	fmt.Println("\n# The namespace is gone. Stopping the control plane.")
	return nil
}
