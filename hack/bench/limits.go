//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const apiService = `{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService","metadata":{"name":"v1.%[1]s"},
"spec":{"group":"%[1]s","version":"v1","groupPriorityMinimum":1,"versionPriority":1,"service":{"namespace":"default","name":"none"}}}`

// hangingAPIs shows that ten cost one deadline. A proxy holds back their answers.
func (b *bench) hangingAPIs(ctx context.Context) error {
	const apis = 10
	var jobs []*job
	for i := range apis {
		if _, err := b.Kubectl(ctx, fmt.Sprintf(apiService, fmt.Sprintf("hangs%d.example.com", i)), "create", "-f", "-"); err != nil {
			return err
		}
	}
	for _, each := range []struct{ name, prefix, command string }{
		{"fix apiservice, 1 hangs", "/apis/hangs0.", "apiservice"}, {"fix apiservice, 10 hang", "/apis/hangs", "apiservice"}, {"fix, 10 hang", "/apis/hangs", "-A"},
	} {
		j := &job{name: each.name, command: []string{b.plugin, each.command, "-o", "json"}, check: finds(apis, "", true), isSlow: true}
		proxy, err := b.proxy(j, func(to http.ResponseWriter, request *http.Request, server http.Handler) {
			if strings.HasPrefix(request.URL.Path, each.prefix) {
				<-request.Context().Done()
				return
			}
			server.ServeHTTP(to, request)
		})
		if err != nil {
			return err
		}
		defer proxy.Close()
		j.kubeconfig, jobs = proxy.Kubeconfig, append(jobs, j)
	}
	if err := b.compare(ctx, jobs...); err != nil {
		return err
	}
	for i := range apis {
		if _, err := b.Kubectl(ctx, "", "delete", fmt.Sprintf("apiservice/v1.hangs%d.example.com", i)); err != nil {
			return err
		}
	}
	return nil
}

const crashed = `{"status":{"phase":"Running","containerStatuses":[{"name":"loud","image":"web","imageID":"","ready":false,"restartCount":5,
"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":1,"reason":"Error"}}}]}}`

// longLogs shows that memory does not grow with a log. A proxy stands in for the kubelet.
func (b *bench) longLogs(ctx context.Context) error {
	for _, args := range [][]string{{"run", "loud", "--image", "web"}, {"patch", "pod/loud", "--subresource", "status", "-p", crashed}} {
		if err := lab.Until(ctx, func() error { _, err := b.Kubectl(ctx, "", args...); return err }); err != nil {
			return err
		}
	}
	const line = "I0102 03:04:05.678901       1 server.go:123] \"Served a request\" path=\"/api/items/42\" ms=17 status=200\n"
	megabyte := strings.Repeat(line, 1e6/len(line)+1)
	var jobs []*job
	for _, size := range []int{5, 500} {
		j := &job{
			name: fmt.Sprintf("fix crashloop, %d MB log", size), command: []string{b.plugin, "crashloop", "loud", "-o", "json"},
			check: finds(1, v1.CodeCrashAWSCredentials, false), isSlow: true,
		}
		proxy, err := b.proxy(j, func(to http.ResponseWriter, request *http.Request, server http.Handler) {
			if !strings.HasSuffix(request.URL.Path, "/log") {
				server.ServeHTTP(to, request)
				return
			}
			for range size {
				_, _ = io.WriteString(to, megabyte)
			}
			_, _ = io.WriteString(to, "F0102 03:04:06.000000       1 main.go:9] WebIdentityErr: failed to retrieve credentials\n")
		})
		if err != nil {
			return err
		}
		defer proxy.Close()
		j.kubeconfig, jobs = proxy.Kubeconfig, append(jobs, j)
	}
	if err := b.compare(ctx, jobs...); err != nil {
		return err
	}
	_, err := b.Kubectl(ctx, "", "delete", "pod/loud")
	return err
}
