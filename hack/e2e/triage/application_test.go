// Package triage_test holds `kubectl fix`, bare and with an object, against kubectl's own word on a kubeadm cluster.
package triage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// application is a small one that works, in a namespace of its own.
type application struct {
	*testing.T
	shell lab.Shell
	// namespace is its own, and kind is that of its workload, which is called web.
	namespace, kind string
}

const manifests = `apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: %[1]s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pages, namespace: %[1]s}
data: {index.html: hello}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: %[1]s}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: apps/v1
kind: %[2]s
metadata: {name: web, namespace: %[1]s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 1
      volumes: [{name: pages, configMap: {name: pages}}]
      containers:
      - name: main
        image: %[3]q
        imagePullPolicy: Never
        command: [httpd, -f, -p, "8080", -h, /pages]
        ports: [{name: http, containerPort: 8080}]
        volumeMounts: [{name: pages, mountPath: /pages}]
        readinessProbe: {httpGet: {path: /index.html, port: http}, periodSeconds: 1}
`

func install(t *testing.T, shell lab.Shell, namespace, kind string) application {
	app := application{t, shell, namespace, kind}
	if err := shell.Apply(t.Context(), fmt.Sprintf(manifests, namespace, kind, lab.Busybox)); err != nil {
		t.Fatal(err)
	}
	app.awaitRollout()
	return app
}

func (a application) workload() string { return strings.ToLower(a.kind) + "/web" }

func (a application) do(args ...string) {
	a.Helper()
	if _, err := a.shell.Kubectl(a.Context(), "", append([]string{"-n", a.namespace}, args...)...); err != nil {
		a.Fatal(err)
	}
}

func (a application) await(pattern string, args ...string) {
	a.Helper()
	if err := a.shell.Await(a.Context(), pattern, append([]string{"-n", a.namespace}, args...)...); err != nil {
		a.Fatal(err)
	}
}

func (a application) awaitRollout() {
	a.Helper()
	a.do("rollout", "status", a.workload(), "--timeout=5m")
}

// isRolledOut is kubectl's word on it.
func (a application) isRolledOut(timeout string) bool {
	return a.shell.Run(a.Context(), "-n", a.namespace, "rollout", "status", a.workload(), "--timeout="+timeout).Err == nil
}

// fix asks the plugin once.
func fix(t *testing.T, shell lab.Shell, args ...string) (v1.Report, lab.Result) {
	t.Helper()
	result := shell.Run(t.Context(), append([]string{"fix", "-o", "json"}, args...)...)
	var report v1.Report
	if err := result.Decode(&report); err != nil {
		t.Fatal(err)
	}
	return report, result
}

// names reports whether a problem is about the object, by itself or as one of many alike.
func names(report v1.Report, kind, namespace, name string) bool {
	for _, finding := range report.Findings {
		for _, ref := range append([]v1.ObjectRef{finding.Subject}, finding.Affected...) {
			if finding.Severity != v1.SeverityInfo && ref.Kind == kind && ref.Namespace == namespace && ref.Name == name {
				return true
			}
		}
	}
	return false
}
