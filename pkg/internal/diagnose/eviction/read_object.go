package eviction

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// nodeRecord is the last known state of a node.
type nodeRecord struct {
	seen       time.Time
	providerID string
	labels     map[string]string
}

func (n *nodeRecord) instance() string {
	if n == nil || n.providerID == "" {
		return ""
	}
	return path.Base(n.providerID)
}

func (e *Evidence) addNode(node *corev1.Node, object evidence.Object) {
	state := func(f *fact, source string, at time.Time) {
		f.about, f.basis, f.source, f.at, f.origin = nodeKey(node.Name), fromState, source, evidence.At(at), object.Origin
		e.add(f)
	}
	if object.Gone && len(e.facts[nodeKey(node.Name)].of(gone)) == 0 {
		state(&fact{kind: gone}, "node list", object.Seen.Time)
	}
	if object.Gone && node.CreationTimestamp.IsZero() {
		return
	}
	if old := e.nodes[node.Name]; old == nil || !object.Seen.Before(old.seen) {
		if old == nil || old.providerID != node.Spec.ProviderID || !maps.Equal(old.labels, node.Labels) {
			e.changes++
		}
		e.nodes[node.Name] = &nodeRecord{object.Seen.Time, node.Spec.ProviderID, node.Labels}
	}
	if !node.CreationTimestamp.IsZero() {
		state(&fact{kind: created}, "node creationTimestamp", node.CreationTimestamp.Time)
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			kind := map[bool]factKind{true: ready, false: notReady}[condition.Status == corev1.ConditionTrue]
			state(&fact{kind: kind, message: condition.Message}, "node condition Ready", condition.LastTransitionTime.Time)
		}
	}
	for _, taint := range node.Spec.Taints {
		f := readTaint(taint.Key)
		if f == nil && taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		f = cmp.Or(f, &fact{kind: tainted})
		f.message, f.taints = taint.ToString(), []corev1.Taint{taint}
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

// managerOf is the only field manager that holds the field, or else zero.
func managerOf(object metav1.Object, field string) (manager metav1.ManagedFieldsEntry) {
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource != "status" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"`+field+`"`)) {
			if manager.Manager != "" {
				return metav1.ManagedFieldsEntry{}
			}
			manager = entry
		}
	}
	return manager
}

// objectRecord is the last known state of an owner, an autoscaler or a namespace.
type objectRecord struct {
	seen time.Time
	objectState
}

type objectState struct {
	uid     string
	created time.Time
	isGone  bool
	owner   reference
	// replicas and desired are -1 where they are not set. desired is what a
	// ReplicaSet's Deployment asked for in all when it last scaled this set.
	replicas, desired, revision, failed int64
	isReused                            bool
	strategy, replicasManager           string
	selector, templateLabels            map[string]string
	placement                           corev1.PodSpec
	scaleTarget                         key
}

func (e *Evidence) addOther(value *unstructured.Unstructured, object evidence.Object) {
	about := key{strings.ToLower(object.Kind), value.GetNamespace(), value.GetName()}
	if about.name == "" || !e.target.spans(about.namespace) {
		return
	}
	record := &objectRecord{object.Seen.Time, stateOf(value, about)}
	record.isGone = object.Gone
	if old := e.objects[about]; old == nil || !record.seen.Before(old.seen) {
		if old == nil || !reflect.DeepEqual(old.objectState, record.objectState) {
			e.changes++
		}
		e.objects[about] = record
	}
	state := func(f *fact, source string, at time.Time) {
		f.about, f.uid, f.basis, f.source, f.at, f.origin = cmp.Or(f.about, about), record.uid, fromState, about.kind+" "+source, evidence.At(at), object.Origin
		e.add(f)
	}
	if record.owner.name != "" {
		e.owners[about] = record.owner
	}
	if since := value.GetDeletionTimestamp(); since != nil {
		state(&fact{kind: deleting}, "deletionTimestamp", since.Time)
	}
	if about.kind == kindRevision && record.revision > 1 {
		state(&fact{kind: revised, about: record.owner.key, message: about.name}, about.name, record.created)
	}
	if about.kind == kindJob {
		for _, condition := range conditionsOf(value) {
			if f := readCondition(condition.Type+"/"+condition.Reason, condition.Message); f != nil && condition.Status == metav1.ConditionTrue {
				state(f, "condition "+condition.Type, condition.LastTransitionTime.Time)
			}
		}
	}
}

func conditionsOf(value *unstructured.Unstructured) []metav1.Condition {
	var status struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	fill(&status, value, "status")
	return status.Conditions
}

// fill decodes a part of an object. A custom type may give the same name to anything, which then counts as absent.
func fill(into any, value *unstructured.Unstructured, fields ...string) {
	if part, _, _ := unstructured.NestedFieldNoCopy(value.Object, fields...); part != nil {
		if content, isMap := part.(map[string]any); isMap {
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
		}
	}
}

func stateOf(value *unstructured.Unstructured, about key) objectState {
	number := func(fields ...string) int64 {
		if n, found, _ := unstructured.NestedInt64(value.Object, fields...); found {
			return n
		}
		if n, err := strconv.ParseInt(stringAt(value, fields...), 10, 64); err == nil {
			return n
		}
		return -1
	}
	const annotation = "deployment.kubernetes.io/"
	state := objectState{
		uid: string(value.GetUID()), created: value.GetCreationTimestamp().Time, owner: controllerOf(value),
		replicas: number("spec", "replicas"), desired: number("metadata", "annotations", annotation+"desired-replicas"), failed: max(number("status", "failed"), 0),
		revision: max(number("revision"), number("metadata", "annotations", annotation+"revision")),
		isReused: value.GetAnnotations()[annotation+"revision-history"] != "",
		strategy: cmp.Or(stringAt(value, "spec", "strategy", "type"), stringAt(value, "spec", "updateStrategy", "type")), replicasManager: managerOf(value, "f:replicas").Manager,
		scaleTarget: key{strings.ToLower(stringAt(value, "spec", "scaleTargetRef", "kind")), about.namespace, stringAt(value, "spec", "scaleTargetRef", "name")},
	}
	state.selector, _, _ = unstructured.NestedStringMap(value.Object, "spec", "selector", "matchLabels")
	state.templateLabels, _, _ = unstructured.NestedStringMap(value.Object, "spec", "template", "metadata", "labels")
	if about.kind == kindDaemonSet {
		var spec corev1.PodSpec
		fill(&spec, value, "spec", "template", "spec")
		state.placement = corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}
	}
	return state
}

func stringAt(value *unstructured.Unstructured, fields ...string) string {
	s, _, _ := unstructured.NestedString(value.Object, fields...)
	return s
}
