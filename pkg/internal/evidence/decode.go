package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// The annotations that a recording adds to each object.
const (
	FormatAnnotation = "kubectl-fix/record"
	SeenAnnotation   = "kubectl-fix/seen"
	GoneAnnotation   = "kubectl-fix/gone"
	// Format is the version of recordings that this build writes and reads.
	Format = "v1"
)

// ErrNewerFormat means that a later release wrote the recording.
var ErrNewerFormat = errors.New("upgrade the plugin to read it")

// Decode reads an object of the given kind from JSON.
func Decode(kind string, content []byte) (Object, error) {
	value, err := decodeValue(kind, content)
	if err != nil {
		return Object{}, err
	}
	object := Object{Kind: kind, Value: value}
	annotations := value.GetAnnotations()
	if format, isRecorded := annotations[FormatAnnotation]; isRecorded {
		if format != Format {
			return object, fmt.Errorf("the recording has format %q, not %s: %w", format, Format, ErrNewerFormat)
		}
		object.Seen.Time, _ = time.Parse(time.RFC3339Nano, annotations[SeenAnnotation]) // without it, the object is merely undated
		object.Gone = annotations[GoneAnnotation] == "true"
	}
	return object, nil
}

func decodeValue(kind string, content []byte) (metav1.Object, error) {
	switch kind {
	case "Pod":
		pod := new(corev1.Pod)
		return pod, json.Unmarshal(content, pod)
	case "Node":
		node := new(corev1.Node)
		return node, json.Unmarshal(content, node)
	case "Event":
		return decodeEvent(content)
	default:
		other := new(unstructured.Unstructured)
		if err := utiljson.Unmarshal(content, &other.Object); err != nil {
			return nil, err
		}
		other.SetKind(kind)
		return other, nil
	}
}

// decodeEvent takes both APIs' forms of an event, which are the same stored object.
func decodeEvent(content []byte) (*corev1.Event, error) {
	var both struct {
		corev1.Event
		Regarding                *corev1.ObjectReference
		Note                     string
		ReportingControllerName  string `json:"reportingController"`
		DeprecatedSource         corev1.EventSource
		DeprecatedFirstTimestamp metav1.Time
		DeprecatedLastTimestamp  metav1.Time
		DeprecatedCount          int32
	}
	if err := json.Unmarshal(content, &both); err != nil {
		return nil, err
	}
	event := &both.Event
	if both.Regarding != nil {
		event.InvolvedObject, event.Message, event.ReportingController = *both.Regarding, both.Note, both.ReportingControllerName
		event.Source, event.Count = both.DeprecatedSource, both.DeprecatedCount
		event.FirstTimestamp, event.LastTimestamp = both.DeprecatedFirstTimestamp, both.DeprecatedLastTimestamp
	}
	return event, nil
}

// Absent says that no object had this name at that time, or none with this UID.
func Absent(kind string, meta metav1.ObjectMeta, at time.Time) Object {
	object := Object{Kind: kind, Seen: At(at), Gone: true}
	switch kind {
	case "Pod":
		object.Value = &corev1.Pod{ObjectMeta: meta}
	case "Node":
		object.Value = &corev1.Node{ObjectMeta: meta}
	default:
		other := new(unstructured.Unstructured)
		other.SetKind(kind)
		other.SetNamespace(meta.Namespace)
		other.SetName(meta.Name)
		other.SetUID(meta.UID)
		object.Value = other
	}
	return object
}
