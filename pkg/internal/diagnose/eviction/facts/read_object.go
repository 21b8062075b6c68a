package facts

import (
	"bytes"
	"cmp"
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

// ObjectRecord is the last known state of an owner, an autoscaler or a namespace.
type ObjectRecord struct {
	Seen time.Time
	objectState
}

type objectState struct {
	UID     string
	Created time.Time
	IsGone  bool
	Owner   Reference
	// Replicas and Desired are -1 where they are not set. Desired is what a
	// ReplicaSet's Deployment asked for in all when it last scaled this set.
	Replicas, Desired, Revision, Failed int64
	IsReused                            bool
	Strategy, ReplicasManager           string
	Selector, TemplateLabels            map[string]string
	Placement                           corev1.PodSpec
	ScaleTarget                         Key
}

func (e *Evidence) addOther(value *unstructured.Unstructured, object evidence.Object) {
	about := Key{strings.ToLower(object.Kind), value.GetNamespace(), value.GetName()}
	if about.Name == "" || !e.index.Target.CoversNamespace(about.Namespace) {
		return
	}
	record := &ObjectRecord{object.Seen.Time, stateOf(value, about)}
	record.IsGone = object.Gone
	if old := e.index.Objects[about]; old == nil || !record.Seen.Before(old.Seen) {
		if old == nil || !reflect.DeepEqual(old.objectState, record.objectState) {
			e.changes++
		}
		e.index.Objects[about] = record
	}
	state := func(f *Fact, source string, at time.Time) {
		f.About = cmp.Or(f.About, about)
		f.UID = record.UID
		f.Basis = FromState
		f.Source = about.Kind + " " + source
		f.At = evidence.At(at)
		f.Origin = object.Origin
		e.add(f)
	}
	if record.Owner.Name != "" {
		e.index.Owners[about] = record.Owner
	}
	if since := value.GetDeletionTimestamp(); since != nil {
		state(&Fact{Type: Deleting}, "deletionTimestamp", since.Time)
	}
	if about.Kind == KindControllerRevision && record.Revision > 1 {
		state(&Fact{Type: RevisionCreated, About: record.Owner.Key, Message: about.Name}, about.Name, record.Created)
	}
	if about.Kind == KindJob {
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

func stateOf(value *unstructured.Unstructured, about Key) objectState {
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
		UID:             string(value.GetUID()),
		Created:         value.GetCreationTimestamp().Time,
		Owner:           controllerOf(value),
		Replicas:        number("spec", "replicas"),
		Desired:         number("metadata", "annotations", annotation+"desired-replicas"),
		Failed:          max(number("status", "failed"), 0),
		Revision:        max(number("revision"), number("metadata", "annotations", annotation+"revision")),
		IsReused:        value.GetAnnotations()[annotation+"revision-history"] != "",
		Strategy:        cmp.Or(stringAt(value, "spec", "strategy", "type"), stringAt(value, "spec", "updateStrategy", "type")),
		ReplicasManager: managerOf(value, "f:replicas").Manager,
		ScaleTarget: Key{
			strings.ToLower(stringAt(value, "spec", "scaleTargetRef", "kind")), about.Namespace, stringAt(value, "spec", "scaleTargetRef", "name"),
		},
	}
	state.Selector, _, _ = unstructured.NestedStringMap(value.Object, "spec", "selector", "matchLabels")
	state.TemplateLabels, _, _ = unstructured.NestedStringMap(value.Object, "spec", "template", "metadata", "labels")
	if about.Kind == KindDaemonSet {
		var spec corev1.PodSpec
		fill(&spec, value, "spec", "template", "spec")
		state.Placement = corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}
	}
	return state
}

func stringAt(value *unstructured.Unstructured, fields ...string) string {
	s, _, _ := unstructured.NestedString(value.Object, fields...)
	return s
}
