package facts

import (
	"cmp"
	"maps"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// NodeRecord is the last known state of a node.
type NodeRecord struct {
	Seen       time.Time
	ProviderID string
	Labels     map[string]string
}

// Instance is the cloud's ID of the node's machine. It is empty for a nil record.
func (n *NodeRecord) Instance() string {
	if n == nil || n.ProviderID == "" {
		return ""
	}
	return path.Base(n.ProviderID)
}

func (e *Evidence) addNode(node *corev1.Node, object evidence.Object) {
	state := func(f *Fact, source string, at time.Time) {
		f.About = NodeKey(node.Name)
		f.Basis = FromState
		f.Source = source
		f.At = evidence.At(at)
		f.Origin = object.Origin
		e.add(f)
	}
	if object.Gone && !e.index.Facts[NodeKey(node.Name)].Has(Gone) {
		state(&Fact{Type: Gone}, "node list", object.Seen.Time)
	}
	if object.Gone && node.CreationTimestamp.IsZero() {
		return
	}
	if old := e.index.Nodes[node.Name]; old == nil || !object.Seen.Before(old.Seen) {
		if old == nil || old.ProviderID != node.Spec.ProviderID || !maps.Equal(old.Labels, node.Labels) {
			e.changes++
		}
		e.index.Nodes[node.Name] = &NodeRecord{object.Seen.Time, node.Spec.ProviderID, node.Labels}
	}
	if !node.CreationTimestamp.IsZero() {
		state(&Fact{Type: Created}, "node creationTimestamp", node.CreationTimestamp.Time)
	}
	for _, condition := range node.Status.Conditions {
		if f := scheduledEvent(condition); f != nil {
			state(f, "node condition "+string(condition.Type), condition.LastTransitionTime.Time)
		}
		if condition.Type == corev1.NodeReady {
			readiness := NotReady
			if condition.Status == corev1.ConditionTrue {
				readiness = Ready
			}
			state(&Fact{Type: readiness, Message: condition.Message}, "node condition Ready", condition.LastTransitionTime.Time)
		}
	}
	for _, taint := range node.Spec.Taints {
		f := readTaint(taint.Key)
		if f == nil && taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		f = cmp.Or(f, &Fact{Type: Tainted})
		f.Message, f.Taints = taint.ToString(), []corev1.Taint{taint}
		f.set("manager", managerOf(node, "f:taints").Manager)
		state(f, "node taint", timeOfTaint(taint))
	}
}

// timeOfTaint is zero for most. The autoscaler puts the time in the value.
func timeOfTaint(taint corev1.Taint) time.Time {
	if taint.TimeAdded != nil {
		return taint.TimeAdded.Time
	}
	if seconds, err := strconv.ParseInt(taint.Value, 10, 64); err == nil && taint.Key == "ToBeDeletedByClusterAutoscaler" {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}
