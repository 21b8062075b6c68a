//go:build linux

package main

import (
	"context"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// compareWithTraffic is compare, with the requests and the bytes of each job.
func (b *bench) compareWithTraffic(ctx context.Context, jobs ...*job) error {
	if err := takeTurns(ctx, b.Shell(lab.Admin), b.rounds, jobs); err != nil {
		return err
	}
	for _, each := range jobs {
		if err := b.countTraffic(ctx, each); err != nil {
			return err
		}
	}
	printTable(jobs, true)
	return nil
}

// countTraffic runs the job through a proxy. That adds to its time, which counts only if this is its one run.
func (b *bench) countTraffic(ctx context.Context, j *job) error {
	proxy, err := b.Proxy(lab.Admin, filepath.Join(b.folder, j.name), func(to http.ResponseWriter, request *http.Request, server http.Handler) {
		j.requests.Add(1)
		to = counter{to, &j.bytes}
		if j.intercept != nil {
			j.intercept(to, request, server)
		} else {
			server.ServeHTTP(to, request)
		}
	})
	if err != nil {
		return err
	}
	defer proxy.Close()
	if err := j.measure(ctx, b.Shell(lab.Admin).With("KUBECONFIG="+proxy.Kubeconfig)); err != nil {
		return err
	}
	if !j.isSlow {
		j.times = j.times[:b.rounds]
	}
	return nil
}

type counter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (c counter) Write(content []byte) (int, error) {
	c.bytes.Add(int64(len(content)))
	return c.ResponseWriter.Write(content)
}
