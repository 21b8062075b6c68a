//go:build linux

// Command bench measures a scan of a large cluster against the least that it could cost.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func main() {
	plugins := flag.String("plugins", "bin", "the folder with the built plugins")
	scale := flag.Float64("scale", 1, "multiplies the 30,000 objects")
	rounds := flag.Int("rounds", 11, "how often each job runs")
	floorOf := flag.String("floor", "", "only run the floor, with this kubeconfig")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *floorOf == "" {
		err = compare(ctx, *plugins, *scale, *rounds)
	} else if api, connectErr := connect(*floorOf); connectErr != nil {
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

// job is a command that is measured as a process of its own.
type job struct {
	name    string
	command []string
	// check fails if the output shows that the job did not do its work.
	check func(output []byte, err error) error

	times  []time.Duration
	peakKB int64
}

func compare(ctx context.Context, plugins string, scale float64, rounds int) (err error) {
	cluster, err := lab.Start(ctx, lab.Current)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	api, err := connect(cluster.Kubeconfig(lab.Admin))
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Filling the cluster.")
	if err := populate(ctx, api, scale); err != nil {
		return err
	}
	jobs := []*job{
		{name: "floor", command: []string{os.Args[0], "-floor", cluster.Kubeconfig(lab.Admin)}, check: func(_ []byte, err error) error { return err }},
		{name: "fix finalizers -A", command: []string{filepath.Join(plugins, "kubectl-fix"), "finalizers", "-A", "--min-age=0", "-o", "json"}, check: foundAll},
	}
	// The jobs take turns, so that a busy moment hits all alike.
	for range rounds {
		for _, each := range jobs {
			if err := each.measure(ctx, cluster.Environment(lab.Admin)); err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
		}
	}
	fmt.Printf("%-20s %8s %8s %12s\n", "JOB", "MEDIAN", "RATIO", "PEAK MEMORY")
	for _, each := range jobs {
		fmt.Printf("%-20s %7.2fs %7.2fx %9d MB\n", each.name, each.median(), each.median()/jobs[0].median(), each.peakKB>>10)
	}
	return nil
}

func (j *job) measure(ctx context.Context, environment []string) error {
	process := exec.CommandContext(ctx, j.command[0], j.command[1:]...)
	process.Env = environment
	started := time.Now()
	output, err := process.Output()
	j.times = append(j.times, time.Since(started))
	if process.ProcessState != nil {
		j.peakKB = max(j.peakKB, process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:forcetypeassert // so it is on Linux
	}
	return j.check(output, err)
}

func (j *job) median() float64 {
	return slices.Sorted(slices.Values(j.times))[len(j.times)/2].Seconds()
}

func foundAll(output []byte, runErr error) error {
	var report v1.Report
	if err := json.Unmarshal(output, &report); err != nil {
		return errors.Join(runErr, err)
	}
	if len(report.Findings) != stuck || len(report.Gaps) > 0 {
		return fmt.Errorf("%d findings and the gaps %v, want %d findings", len(report.Findings), report.Gaps, stuck)
	}
	return nil
}
