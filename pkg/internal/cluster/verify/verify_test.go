package verify

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestReadinessOfWorkloads(t *testing.T) {
	for fields, want := range map[string]bool{
		`"kind":"DaemonSet","status":{"observedGeneration":2,"desiredNumberScheduled":3,"numberReady":3}`: true,
		`"kind":"DaemonSet","status":{"observedGeneration":2,"desiredNumberScheduled":3,"numberReady":2}`: false,
		`"kind":"DaemonSet","status":{}`:                                         false,
		`"kind":"ReplicaSet","spec":{"replicas":2},"status":{"readyReplicas":2}`: true,
		`"kind":"ReplicaSet","spec":{"replicas":2},"status":{"readyReplicas":1}`: false,
	} {
		var workload unstructured.Unstructured
		if err := workload.UnmarshalJSON([]byte(`{"metadata":{"generation":2},` + fields + `}`)); err != nil {
			t.Fatal(err)
		}
		if got := isReady(&workload); got != want {
			t.Errorf("%s: got %t", fields, got)
		}
	}
}
