package collector

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var stuckObjects = flag.Int("stuck", 40, "the number of stuck objects in the larger plan")

// planners are users, and their namespaces, so that the audit log tells their requests apart.
var planners = []lab.User{{Name: "small", Group: lab.Operators}, {Name: "large", Group: lab.Operators}}

// testRequests plans for a number of stuck objects, and for four times as many.
func testRequests(t *testing.T, cluster *lab.ControlPlane, client kubernetes.Interface, plugins string) {
	sizes := []int{*stuckObjects / 4, *stuckObjects}
	verbs := []map[string]int{{}, {}}
	for i, user := range planners {
		makeStuck(t, client, user.Name, sizes[i])
		var report v1.Report
		start := time.Now()
		result := cluster.Shell(user.Name, plugins).Run(t.Context(), "fix", "finalizers", "configmaps", "-n", user.Name, "--min-age", "0", "-o", "json")
		took := time.Since(start)
		if err := result.Decode(&report); err != nil {
			t.Fatal(err)
		}
		if listed := len(predictionOf(report).listed); len(report.Steps) != sizes[i] || listed != 3*sizes[i]-1 {
			t.Fatalf("%d stuck objects gave %d steps, which list %d objects", sizes[i], len(report.Steps), listed)
		}
		requests, err := cluster.AuditLog().Requests(t.Context(), fmt.Sprintf(`"username":%q`, user.Name))
		if err != nil {
			t.Fatal(err)
		}
		for _, request := range requests {
			verbs[i][request.Verb]++
		}
		t.Logf("%d stuck objects: %s, %d bytes of JSON, requests %v", sizes[i], took.Round(time.Millisecond), len(result.Stdout), verbs[i])
	}
	// A rehearsal takes a read and a write. Lists only gain pages.
	more := sizes[1] - sizes[0]
	for verb, allowed := range map[string]int{"get": more + 5, "patch": more, "list": more/50 + 5} {
		if extra := verbs[1][verb] - verbs[0][verb]; extra > allowed {
			t.Errorf("%d more objects took %d more requests to %s, and %d are allowed", more, extra, verb, allowed)
		}
	}
}

// makeStuck gives each stuck object a Secret, and a further one that it shares with its neighbour's Secret.
func makeStuck(t *testing.T, client kubernetes.Interface, namespace string, count int) {
	core, ctx := client.CoreV1(), t.Context()
	if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	forEach := func(do func(i int) error) {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range count {
			group.Go(func() error { return do(i) })
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	makeSecret := func(name string, owners ...metav1.OwnerReference) (metav1.OwnerReference, error) {
		secret, err := core.Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}}, metav1.CreateOptions{})
		return metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: name, UID: secret.UID}, err
	}
	secrets := make([]metav1.OwnerReference, count)
	forEach(func(i int) error {
		meta := metav1.ObjectMeta{Name: nameOf(i), Finalizers: []string{deadFinalizer}}
		stuck, err := core.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if secrets[i], err = makeSecret(stuck.Name, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: stuck.Name, UID: stuck.UID}); err != nil {
			return err
		}
		return core.ConfigMaps(namespace).Delete(ctx, stuck.Name, metav1.DeleteOptions{})
	})
	forEach(func(i int) (err error) {
		if i > 0 {
			_, err = makeSecret("shared-"+nameOf(i), secrets[i-1], secrets[i])
		}
		return err
	})
}
