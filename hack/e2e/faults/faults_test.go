// Package faults runs the plugins through a proxy that misbehaves, in front of a real API server.
package faults

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

type world struct {
	*lab.ControlPlane
	plugins string
}

func newWorld(t *testing.T) *world {
	plugins := lab.PluginsForTest(t)
	return &world{lab.ControlPlaneForTest(t, lab.Current), plugins}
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

// start runs a plugin for its JSON, and kills it if it hangs.
// The bound is far beyond any --timeout here, so a busy machine does not matter.
func (w *world) start(t *testing.T, kubeconfig, home, line string) *lab.Process {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	shell := w.Shell(lab.Operator, w.plugins).In(home).With("KUBECONFIG=" + kubeconfig)
	return shell.Start(ctx, "", "kubectl", strings.Fields(line+" -o json")...)
}

func decode[Document any](t *testing.T, result lab.Result) (document Document) {
	t.Helper()
	if err := result.Decode(&document); err != nil {
		t.Fatal(err)
	}
	return document
}
