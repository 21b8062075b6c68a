// Package incident causes real faults on a lab's control plane.
package incident

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

//go:embed dask.yaml
var daskDefinition string

const daskCluster = `{"apiVersion": "kubernetes.dask.org/v1", "kind": "DaskCluster", "metadata": {"name": "example"}, "spec": {"worker": {"replicas": 2}}}`

// StuckNamespace leaves a namespace terminating for ever: its DaskCluster has
// the finalizer that the Dask operator adds, and that operator is gone.
func StuckNamespace(ctx context.Context, on *lab.ControlPlane, namespace string) error {
	const addFinalizer = `{"metadata":{"finalizers":["kopf.zalando.org/KopfFinalizerMarker"]}}`
	for _, step := range []struct{ stdin, args string }{
		{daskDefinition, "apply -f -"},
		{"", "create namespace " + namespace},
		{daskCluster, "create -f - -n " + namespace},
		{"", "patch daskcluster/example --field-manager kopf --type merge -p " + addFinalizer + " -n " + namespace},
		{"", "delete --wait=false namespace " + namespace},
	} {
		// A new type takes a moment to be served.
		if err := lab.Until(ctx, func() error {
			_, err := on.Kubectl(ctx, step.stdin, strings.Fields(step.args)...)
			return err
		}); err != nil {
			return err
		}
	}
	if _, err := on.Kubectl(ctx, "", "wait", "--for=condition=NamespaceFinalizersRemaining", "--timeout=2m", "namespace/"+namespace); err != nil {
		return fmt.Errorf("the namespace did not get stuck: %w", err)
	}
	return nil
}
