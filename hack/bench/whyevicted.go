//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const (
	pods   = 10_000
	events = 5_000
)

func measureWhyEvicted(ctx context.Context, o options) error {
	o.rounds = cmp.Or(o.rounds, 5)
	// The log goes first, as a child's peak memory counts that of its parent.
	if o.megabytes > 0 {
		if err := onAuditLogs(ctx, o); err != nil {
			return err
		}
	}
	if o.namespaces > 0 {
		return onACluster(ctx, o)
	}
	return nil
}

// prints checks for words that a command prints only if it did its work.
func prints(proof string) func(lab.Result) error {
	return func(result lab.Result) error {
		hasEnded := result.ExitCode == 0 || result.ExitCode == v1.OutcomeInconclusive.ExitCode() // the log's other pods end without a trace
		if !hasEnded || !strings.Contains(result.Output(), proof) {
			return fmt.Errorf("want %q, and got\n%s", proof, result)
		}
		return nil
	}
}

func onACluster(ctx context.Context, o options) (err error) {
	cluster, err := lab.Start(ctx, lab.Current)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if err := fill(ctx, cluster, o.namespaces); err != nil {
		return err
	}
	name, err := scaleOneAway(ctx, cluster)
	if err != nil {
		return err
	}
	fmt.Printf("\n%d pods and %d events, with -namespaces=%d:\n", pods, events, o.namespaces)
	return compare(ctx, cluster.Shell(lab.Admin, o.plugins), 5*o.rounds,
		&job{name: "kubectl describe pod", command: []string{"kubectl", "describe", "pod", name, "-n", "team-0"}, check: prints("Terminating")},
		&job{name: "kubectl why-evicted POD", command: []string{"kubectl", "why-evicted", name, "-n", "team-0"}, check: prints("scale-down (proven)")},
	)
}

// story is the events of one pod, from its start to its end.
var story = [][2]string{
	{"Scheduled", "Successfully assigned team/pod to node-1"}, {"Pulled", "Container image is already present on machine"},
	{"Created", "Created container: app"}, {"Started", "Started container app"}, {"Killing", "Stopping container app"},
}

func fill(ctx context.Context, cluster *lab.ControlPlane, namespaces int) error {
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig(lab.Admin))
	if err != nil {
		return err
	}
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	create := func(path, body string) {
		group.Go(func() error {
			return lab.Until(ctx, func() error { // a new namespace takes a moment
				return client.CoreV1().RESTClient().Post().AbsPath("/api/v1", path).SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(ctx).Error()
			})
		})
	}
	home := func(pod int) string { return fmt.Sprint("team-", pod%namespaces) }
	for i := range namespaces {
		create("namespaces", fmt.Sprintf(`{"metadata":{"name":%q}}`, home(i)))
	}
	for i := range pods {
		create("namespaces/"+home(i)+"/pods", fmt.Sprintf(`{"metadata":{"name":"pod-%d"},"spec":{"schedulerName":"none","containers":[{"name":"app","image":"example.com/app:1"}]}}`, i))
	}
	for i := range events {
		pod, step := i/len(story), story[i%len(story)]
		create("namespaces/"+home(pod)+"/events", fmt.Sprintf(`{"metadata":{"name":"event-%d"},"type":"Normal","reason":%q,"message":%q,"source":{"component":"kubelet","host":"node-1"},
"involvedObject":{"kind":"Pod","name":"pod-%d","uid":"uid-%[4]d","namespace":%q}}`, i, step[0], step[1], pod, home(pod)))
	}
	return group.Wait()
}

// scaleOneAway leaves a pod terminating, so that `describe` has it too, with a cause that takes its owners and its node to find.
func scaleOneAway(ctx context.Context, cluster *lab.ControlPlane) (name string, err error) {
	const manifests = `---
{apiVersion: v1, kind: Node, metadata: {name: node-1}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team-0}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {nodeName: node-1, tolerations: [{operator: Exists}], containers: [{name: app, image: "example.com/app:1"}]}}}}`
	if _, err := cluster.Kubectl(ctx, manifests, "apply", "-f", "-"); err != nil {
		return "", err
	}
	await := func(field string) error {
		return lab.Until(ctx, func() error {
			name, err = cluster.Kubectl(ctx, "", "get", "pods", "-n", "team-0", "-l", "app=web", "-o", "jsonpath={.items[?(@.metadata."+field+")].metadata.name}")
			if err == nil && strings.TrimSpace(name) == "" {
				return errors.New("no pod of the Deployment has " + field)
			}
			return err
		})
	}
	if err := await("uid"); err != nil {
		return "", err
	}
	if _, err := cluster.Kubectl(ctx, "", "scale", "deploy/web", "-n", "team-0", "--replicas=0"); err != nil {
		return "", err
	}
	err = await("deletionTimestamp")
	return name, err
}
