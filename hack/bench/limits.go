//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.%[1]s, labels: {hangs: "yes"}},
spec: {group: %[1]s, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: local, port: %[2]d}}}`

func (b *bench) startUp(ctx context.Context) error {
	return b.compareWithTraffic(ctx,
		&job{name: "kubectl version --client", command: []string{"kubectl", "version", "--client"}},
		&job{name: "kubectl-fix --help", command: []string{b.plugin, "--help"}})
}

// hangingAPIs shows that ten cost one deadline. They read Available, and a proxy holds back their answers.
func (b *bench) hangingAPIs(ctx context.Context) error {
	routes := http.NewServeMux()
	backend := standin.Serve(ctx, routes)
	manifests := "---\n{apiVersion: v1, kind: Service, metadata: {name: local}, spec: {type: ExternalName, externalName: localhost}}"
	for i := range 10 {
		group := fmt.Sprintf("hangs%d.example.com", i)
		routes.Handle("/apis/"+group+"/", standin.AggregatedAPI(group, "healthy"))
		manifests += "\n---\n" + fmt.Sprintf(apiService, group, netip.MustParseAddrPort(backend.Listener.Addr().String()).Port())
	}
	if _, err := b.Kubectl(ctx, manifests, "create", "-f", "-"); err != nil {
		return err
	}
	if _, err := b.Kubectl(ctx, "", "wait", "apiservice", "-l", "hangs", "--for", "condition=Available"); err != nil {
		return err
	}
	var jobs []*job
	for _, each := range []struct {
		command, prefix string
		count           int
	}{{"apiservice", "/apis/hangs0.", 1}, {"apiservice", "/apis/hangs", 10}, {"-A", "/apis/hangs", 10}} {
		j := &job{
			name: fmt.Sprintf("fix %s, %d hanging", each.command, each.count), command: []string{b.plugin, each.command, "-o", "json"},
			check: finds(each.count, v1.CodeAPIServiceUnavailable, true), isSlow: true,
		}
		j.intercept = func(to http.ResponseWriter, request *http.Request, server http.Handler) {
			if strings.HasPrefix(request.URL.Path, each.prefix) {
				<-request.Context().Done()
				return
			}
			server.ServeHTTP(to, request)
		}
		jobs = append(jobs, j)
	}
	if err := b.compareWithTraffic(ctx, jobs...); err != nil {
		return err
	}
	_, err := b.Kubectl(ctx, "", "delete", "apiservice", "-l", "hangs")
	return err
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
		j.intercept = func(to http.ResponseWriter, request *http.Request, server http.Handler) {
			if !strings.HasSuffix(request.URL.Path, "/log") {
				server.ServeHTTP(to, request)
				return
			}
			for range size {
				_, _ = io.WriteString(to, megabyte)
			}
			_, _ = io.WriteString(to, "F0102 03:04:06.000000       1 main.go:9] AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity\n")
		}
		jobs = append(jobs, j)
	}
	if err := b.compareWithTraffic(ctx, jobs...); err != nil {
		return err
	}
	_, err := b.Kubectl(ctx, "", "delete", "pod/loud")
	return err
}
