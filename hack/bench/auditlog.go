//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

const victim = "checkout-7d4b9c6f5-x2x8k"

func onAuditLogs(ctx context.Context, o options) error {
	for _, each := range append([]form{plainLog}, exports...) {
		if err := onAnAuditLog(ctx, o, each); err != nil {
			return err
		}
	}
	return nil
}

func onAnAuditLog(ctx context.Context, o options, saved form) error {
	file, err := os.CreateTemp("", "audit-*.log")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(writeLog(file, o.megabytes*1e6, saved), file.Sync(), file.Close()); err != nil {
		return err
	}
	fmt.Printf("\n%s of %d MB:\n", saved.name, o.megabytes)
	why := func(target string) []string {
		return []string{filepath.Join(o.plugins, "kubectl-why_evicted"), target, "--offline", "--from", file.Name()}
	}
	jobs := []*job{
		{name: "grep -F", command: []string{"grep", "-F", victim, file.Name()}, check: prints(victim)},
		{name: "why-evicted POD", command: why(victim), check: prints("deleted by alice")},
	}
	if saved.name == plainLog.name {
		jobs = append(jobs,
			&job{name: "why-evicted deploy/NAME", command: why("deploy/checkout"), check: prints("deleted by alice")},
			&job{name: "why-evicted -A", command: why("-A"), check: prints("deleted by alice")},
			&job{name: "jq", command: []string{"jq", "-c", `select(.objectRef.name == "` + victim + `")`, file.Name()}, check: prints("alice")},
		)
	}
	return compare(ctx, lab.Shell{Env: os.Environ()}, o.rounds, jobs...)
}

// call is a sort of request, and how many in a thousand are of that sort.
type call struct {
	share                             int
	user, verb, resource, subresource string
	// hasBodies follows EKS, which logs them for writes to pods, nodes and workloads.
	hasBodies bool
}

const controllers = "system:serviceaccount:kube-system:"

var traffic = []call{
	{400, "system:node:node-1", "update", "leases", "", false},
	{250, "system:kube-controller-manager", "get", "configmaps", "", false},
	{150, "system:serviceaccount:monitoring:agent", "list", "pods", "", false},
	{80, "system:node:node-1", "patch", "pods", "status", true},
	{50, "system:node:node-1", "patch", "nodes", "status", true},
	{30, controllers + "deployment-controller", "update", "deployments", "status", true},
	{15, controllers + "replicaset-controller", "create", "pods", "", true},
	{15, controllers + "replicaset-controller", "delete", "pods", "", true},
	{5, controllers + "generic-garbage-collector", "delete", "jobs", "", true},
	{4, "system:serviceaccount:ci:deployer", "patch", "deployments", "", true},
	{1, controllers + "node-controller", "patch", "nodes", "", true},
}

// writeLog puts one deletion of the victim halfway through seeded traffic.
func writeLog(to io.Writer, size int, saved form) error {
	var mix []call
	for _, c := range traffic {
		for range c.share {
			mix = append(mix, c)
		}
	}
	out, random := bufio.NewWriter(to), rand.New(rand.NewPCG(1, 2))
	at, hasVictim := time.Date(2025, 3, 4, 0, 0, 0, 0, time.UTC), false
	before := saved.opening
	for written := 0; written < size; at = at.Add(20 * time.Millisecond) {
		c, name := mix[random.IntN(len(mix))], fmt.Sprintf("app-%d", random.IntN(10_000))
		if c.resource == "nodes" {
			name = fmt.Sprintf("node-%d", random.IntN(200))
		}
		if !hasVictim && written > size/2 {
			c, name, hasVictim = call{user: "alice", verb: "delete", resource: "pods", hasBodies: true}, victim, true
		}
		n, err := out.WriteString(before + saved.entry(c, name, at, random.Uint64()))
		written, before = written+n, saved.separator
		if err != nil {
			return err
		}
	}
	_, err := out.WriteString(saved.closing)
	return errors.Join(err, out.Flush())
}

var (
	settings = strings.TrimSuffix(strings.Repeat(`{"name":"SETTING","value":"0123456789abcdefghijklmnopqrstuvwxyz"},`, 40), ",")
	kindOf   = map[string]string{"pods": "Pod", "nodes": "Node", "deployments": "Deployment", "jobs": "Job"}
)

const (
	userAgent = "client/v1.34.3 (linux/amd64) kubernetes/df11db1"
	allowance = `RBAC: allowed by ClusterRoleBinding "workers" of ClusterRole "worker"`
)

func (c call) object(name string, id uint64) string {
	return fmt.Sprintf(`{"kind":%q,"apiVersion":"v1","metadata":{"name":%q,"namespace":"shop","uid":"%x",`+
		`"creationTimestamp":"2025-03-03T00:00:00Z","ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":%q,"uid":"u","controller":true}]},`+
		`"spec":{"nodeName":"node-1","containers":[{"name":"app","image":"example.com/app:1","env":[%s]}]},"status":{"phase":"Running"}}`,
		kindOf[c.resource], name, id, name[:strings.LastIndex(name, "-")], settings)
}

// entry has its fields in the API server's order.
func (c call) entry(name string, at time.Time, id uint64) string {
	level, bodies, stamp := "Metadata", "", at.Format("2006-01-02T15:04:05.000000Z")
	if c.hasBodies {
		level = "RequestResponse"
		bodies = `"requestObject":{"metadata":{}},"responseObject":` + c.object(name, id) + ","
	}
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":%q,"auditID":"%036x","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/shop/%s/%s",`+
		`"verb":%q,"user":{"username":%q,"uid":"%036[2]x","groups":["system:serviceaccounts","system:authenticated"]},"sourceIPs":["192.0.2.1"],`+
		`"userAgent":"`+userAgent+`","objectRef":{"resource":%[3]q,"namespace":"shop","name":%[4]q,"apiVersion":"v1","subresource":%[7]q},`+
		`"responseStatus":{"metadata":{},"code":200},%s"requestReceivedTimestamp":%q,"stageTimestamp":%[9]q,`+
		`"annotations":{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":%[10]q}}`+"\n",
		level, id, c.resource, name, c.verb, c.user, c.subresource, bodies, stamp, allowance)
}
