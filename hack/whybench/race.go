//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// entrant is a command, with words that it prints only if it did its work.
type entrant struct {
	name, proof string
	command     []string
}

// race runs the entrants in turns, so that a busy moment hits all alike. Ratios are to the first.
func race(ctx context.Context, environment []string, rounds int, entrants ...entrant) error {
	seconds, peakKB := make([][]float64, len(entrants)), make([]int64, len(entrants))
	for range max(rounds, 1) {
		for i, e := range entrants {
			process := exec.CommandContext(ctx, e.command[0], e.command[1:]...)
			process.Env = environment
			started := time.Now()
			output, err := process.CombinedOutput()
			seconds[i] = append(seconds[i], time.Since(started).Seconds())
			if err != nil && process.ProcessState.ExitCode() != v1.OutcomeInconclusive.ExitCode() { // the log's other pods end without a trace
				return fmt.Errorf("%s: %w: %.2000s", e.name, err, output)
			} else if !bytes.Contains(output, []byte(e.proof)) {
				return fmt.Errorf("%s did not print %q: %.2000s", e.name, e.proof, output)
			}
			if usage, ok := process.ProcessState.SysUsage().(*syscall.Rusage); ok {
				peakKB[i] = max(peakKB[i], usage.Maxrss)
			}
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(seconds[i]))[len(seconds[i])/2] }
	fmt.Printf("%-28s %9s %8s %12s\n", "COMMAND", "MEDIAN", "RATIO", "PEAK MEMORY")
	for i, e := range entrants {
		fmt.Printf("%-28s %8.3fs %7.2fx %9d MB\n", e.name, median(i), median(i)/median(0), peakKB[i]>>10)
	}
	return nil
}
