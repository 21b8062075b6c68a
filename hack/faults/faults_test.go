// Package faults runs the plugins through a proxy that misbehaves, in front of a real API server.
package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

type world struct {
	*lab.ControlPlane
	plugins string
}

func TestFaults(t *testing.T) {
	w := &world{plugins: t.TempDir()}
	if err := lab.BuildPlugins(t.Context(), w.plugins); err != nil {
		t.Fatal(err)
	}
	var err error
	if w.ControlPlane, err = lab.Start(t.Context(), lab.Current); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Stop() })
	t.Run("repairs", w.testRepairs)
	t.Run("diagnoses", w.testDiagnoses)
}

// kubectl repeats the command until it succeeds: new types and webhooks take a moment.
func (w *world) kubectl(t *testing.T, stdin, args string) (output string) {
	t.Helper()
	if err := lab.Until(t.Context(), func() (err error) {
		output, err = w.Kubectl(t.Context(), stdin, strings.Fields(args)...)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return output
}

func (w *world) proxy(t *testing.T, intercept lab.Interceptor) *lab.Proxy {
	t.Helper()
	proxy, err := w.Proxy(lab.Operator, filepath.Join(t.TempDir(), "kubeconfig"), intercept)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return proxy
}

// run is one process of a plugin.
type run struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// command kills a run that hangs. The bound is far beyond any --timeout here, so a busy machine does not matter.
func (w *world) command(t *testing.T, kubeconfig, state, args string) *run {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &run{Cmd: exec.CommandContext(ctx, filepath.Join(w.Bin(), "kubectl"), append(strings.Fields(args), "-o", "json")...)}
	r.Env = append(w.Environment(lab.Operator, w.plugins), "KUBECONFIG="+kubeconfig, "XDG_STATE_HOME="+state)
	r.Stdout, r.Stderr = &r.stdout, &r.stderr
	return r
}

// document checks that the run printed one document, which agrees with its exit code.
func (r *run) document(t *testing.T, into any) v1.Outcome {
	t.Helper()
	var header v1.Header
	if err := json.Unmarshal(r.stdout.Bytes(), &header); err != nil || header.Outcome.ExitCode() != r.ProcessState.ExitCode() {
		t.Fatalf("%v ended with %v (%v):\n%s\n%s", r.Args[1:], r.ProcessState, err, &r.stdout, &r.stderr)
	}
	if into != nil {
		if err := json.Unmarshal(r.stdout.Bytes(), into); err != nil {
			t.Fatal(err)
		}
	}
	return header.Outcome
}
