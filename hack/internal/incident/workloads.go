package incident

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

// workload has one container, and a service account, of its own name.
type workload struct {
	kind, namespace, name, image string
	// These are further entries, in YAML.
	metadata, spec, podMetadata, podLabels, podSpec, container, account string
	// program is nil for one that just runs.
	program standin.Program
}

// install waits for no pod.
func (s *Stage) install(w workload) {
	version, selector := "apps/v1", "selector: {matchLabels: {app: "+w.name+"}}, "
	if w.kind == "Job" {
		version, selector, w.podSpec = "batch/v1", "", "restartPolicy: Never, "+w.podSpec
	}
	if w.program != nil {
		s.programs.Store(w.name, w.program)
	}
	s.apply(namespace(w.namespace), fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %s, name: %s, %s}}", w.namespace, w.name, w.account),
		fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, %s}, spec: {%s
  template: {metadata: {labels: {app: %[4]s, %[7]s}, %s}, spec: {serviceAccountName: %[4]s, containers: [{name: %[4]s, image: %[9]q, %s}], %s}}, %s}}`,
			version, w.kind, w.namespace, w.name, w.metadata, selector, w.podLabels, w.podMetadata, w.image, w.container, w.podSpec, w.spec))
}

func helmRelease(namespace, name string) string {
	return fmt.Sprintf("annotations: {meta.helm.sh/release-name: %s, meta.helm.sh/release-namespace: %s}", name, namespace)
}

func (s *Stage) pods(namespace string) []corev1.Pod {
	pods, err := s.client.CoreV1().Pods(namespace).List(s.ctx, metav1.ListOptions{})
	if err != nil {
		return nil // callers wait for what they expect
	}
	return pods.Items
}

func stateOf(pod corev1.Pod) string {
	switch statuses := pod.Status.ContainerStatuses; {
	case pod.DeletionTimestamp != nil:
		return "terminating"
	case pod.Spec.NodeName == "":
		return "unscheduled"
	case len(statuses) == 0:
		return "pending"
	case statuses[0].Ready:
		return "ready"
	default:
		return "crashing"
	}
}

// Await waits until the namespace's pods are in these states, in alphabetical order, and returns one of them.
func (s *Stage) Await(namespace, states string) (first corev1.Pod) {
	s.Until(func() error {
		var found []string
		for _, first = range s.pods(namespace) {
			found = append(found, stateOf(first))
		}
		if slices.Sort(found); strings.Join(found, " ") != states {
			return fmt.Errorf("the pods in %s are %q, not %q", namespace, found, states)
		}
		return nil
	})
	return first
}

// Retry is the kubelets' next start of the namespace's containers, after their back-off.
func (s *Stage) Retry(namespace string) {
	for _, pod := range s.pods(namespace) {
		s.check(s.kubelets.Start(s.ctx, &pod))
	}
}

func podRef(pod corev1.Pod) corev1.ObjectReference {
	return corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
