package verify

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// handover is how long after a new pod's start the pod before it may still write the status.
const handover = 10 * time.Second

// Scaling is the check that cluster-autoscaler's present pods have reported in this ConfigMap that they run.
func Scaling(autoscaler, status v1.ObjectRef) v1.Check {
	return v1.Check{Object: autoscaler, State: v1.StateScaling, Value: fieldpath.JSON(status)}
}

func isScaling(ctx context.Context, from source.Source, check v1.Check, object *unstructured.Unstructured) (bool, error) {
	var ref v1.ObjectRef
	if err := json.Unmarshal(check.Value, &ref); err != nil {
		return false, err
	}
	status, err := source.Get[corev1.ConfigMap](ctx, from, ref)
	if source.IsAbsent(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	pods, isComplete := workload.NewInventory(from, &source.Gaps{}).PodsOf(ctx, workload.Target{Ref: check.Object, Object: object})
	return isComplete && hasReported(pods, status.Data["status"]), nil
}

// hasReported is false for a status that an earlier pod may have left.
func hasReported(pods []*corev1.Pod, status string) bool {
	reported, isRunning := runningAt(status)
	hasPod := false
	for _, pod := range pods {
		if workload.IsFinished(pod) {
			continue
		}
		if pod.DeletionTimestamp != nil || !hasStayedUp(pod, reported, handover) {
			return false
		}
		hasPod = true
	}
	return isRunning && hasPod
}

// runningAt reads both formats of the status: text up to 1.29, and YAML since.
func runningAt(status string) (reported time.Time, isRunning bool) {
	stamp := regexp.MustCompile(`(?m)^(?:Cluster-autoscaler status at|time:) ["']?(\S+ \S+ [-+]\d{4})`).FindStringSubmatch(status)
	if stamp == nil {
		return reported, false
	}
	reported, err := time.Parse("2006-01-02 15:04:05 -0700", stamp[1])
	return reported, err == nil && regexp.MustCompile(`(?m)^(Cluster-wide:|autoscalerStatus: Running)`).MatchString(status)
}
