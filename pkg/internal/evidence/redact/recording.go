package redact

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// recordedKinds are those of which a recording keeps more than the metadata.
var recordedKinds = []string{
	"Pod", "Node", "Event", "Namespace", "ReplicationController",
	"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision", "Job", "CronJob", "HorizontalPodAutoscaler",
}

// ForRecording changes an object in place. A recording needs to say why pods ended, and nothing of what they ran.
func ForRecording(object *unstructured.Unstructured) {
	kind := object.GroupVersionKind()
	isCustom := strings.Contains(kind.Group, ".")
	if isCustom || !slices.Contains(recordedKinds, kind.Kind) {
		keepOnly(object.Object, "apiVersion", "kind", "metadata") // any of its fields may hold a secret
	}
	if kind.Kind == "Pod" || kind.Kind == "Event" {
		object.SetManagedFields(nil)
	}
	delete(object.Object, "data")
	unstructured.RemoveNestedField(object.Object, "status", "images")

	// Many tools keep a copy of the whole manifest in an annotation.
	kept := object.GetAnnotations()
	maps.DeleteFunc(kept, func(name, _ string) bool {
		return !strings.HasPrefix(name, "deployment.kubernetes.io/") && name != corev1.MirrorPodAnnotationKey
	})
	object.SetAnnotations(kept)

	eachStruct(object.Object["spec"], dropProgram)
	eachStruct(object.Object, scrubFields)
	scrubText(object.Object)
}

func dropProgram(fields map[string]any) {
	delete(fields, "command")
	delete(fields, "args")
	delete(fields, "annotations")
	for _, variable := range mapsIn(fields["env"]) {
		delete(variable, "value")
	}
}
