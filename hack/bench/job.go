//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// job is a command that is measured as a process of its own.
type job struct {
	name    string
	command []string
	// check, if set, fails if the output shows that the job did not do its work.
	check func(output []byte, err error) error
	// before, if set, runs ahead of each run, and is not timed.
	before func(context.Context) error
	// isSlow jobs run once, through a proxy. intercept, if set, answers there.
	isSlow    bool
	intercept lab.Interceptor

	times           []time.Duration
	peakKB          int64
	requests, bytes atomic.Int64
}

// bench is a cluster to measure on.
type bench struct {
	*lab.ControlPlane
	plugin, folder string
	rounds         int
}

// compare prints a table, with times as ratios to the first job's.
func (b *bench) compare(ctx context.Context, jobs ...*job) error {
	// The jobs take turns, so that a busy moment hits all alike.
	for range b.rounds {
		for _, each := range jobs {
			if !each.isSlow {
				if err := b.measure(ctx, each, ""); err != nil {
					return err
				}
			}
		}
	}
	fmt.Printf("\n%-30s %8s %8s %12s %9s %10s\n", "JOB", "MEDIAN", "RATIO", "PEAK MEMORY", "REQUESTS", "RECEIVED")
	for _, each := range jobs {
		if err := b.countTraffic(ctx, each); err != nil {
			return err
		}
		fmt.Printf("%-30s %7.3fs %7.2fx %9d MB %9d %7.1f MB\n", each.name, each.median(), each.median()/jobs[0].median(),
			each.peakKB>>10, each.requests.Load(), float64(each.bytes.Load())/1e6)
	}
	return nil
}

func (b *bench) run(ctx context.Context, j *job, kubeconfig string) (*os.ProcessState, error) {
	process := exec.CommandContext(ctx, j.command[0], j.command[1:]...)
	if process.Env = b.Environment(lab.Admin); kubeconfig != "" {
		process.Env = append(process.Env, "KUBECONFIG="+kubeconfig)
	}
	if j.check == nil {
		err := process.Run()
		return process.ProcessState, err
	}
	output, err := process.Output()
	return process.ProcessState, j.check(output, err)
}

func (b *bench) measure(ctx context.Context, j *job, kubeconfig string) error {
	if j.before != nil {
		if err := j.before(ctx); err != nil {
			return err
		}
	}
	started := time.Now()
	state, err := b.run(ctx, j, kubeconfig)
	if err != nil {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	j.times = append(j.times, time.Since(started))
	j.peakKB = max(j.peakKB, state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:forcetypeassert // so it is on Linux
	return nil
}

// countTraffic runs the job through a proxy. That adds to its time, which counts only if this is its one run.
func (b *bench) countTraffic(ctx context.Context, j *job) error {
	proxy, err := b.Proxy(lab.Admin, filepath.Join(b.folder, j.name), func(to http.ResponseWriter, request *http.Request, server http.Handler) {
		j.requests.Add(1)
		if to = (counter{to, &j.bytes}); j.intercept != nil {
			j.intercept(to, request, server)
		} else {
			server.ServeHTTP(to, request)
		}
	})
	if err != nil {
		return err
	}
	defer proxy.Close()
	if err = b.measure(ctx, j, proxy.Kubeconfig); err == nil && !j.isSlow {
		j.times = j.times[:b.rounds]
	}
	return err
}

type counter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (c counter) Write(content []byte) (int, error) {
	c.bytes.Add(int64(len(content)))
	return c.ResponseWriter.Write(content)
}

func (j *job) median() float64 {
	return slices.Sorted(slices.Values(j.times))[len(j.times)/2].Seconds()
}

// finds checks the number of findings with this code.
func finds(count int, code v1.Code, mayHaveGaps bool) func([]byte, error) error {
	return func(output []byte, runErr error) error {
		var report v1.Report
		if err := json.Unmarshal(output, &report); err != nil {
			return errors.Join(runErr, err)
		}
		found := slices.DeleteFunc(report.Findings, func(finding v1.Finding) bool { return code != "" && finding.Code != code })
		if len(found) != count || (len(report.Gaps) > 0 && !mayHaveGaps) {
			return fmt.Errorf("want %d findings, and got %.2000s", count, output)
		}
		return nil
	}
}
