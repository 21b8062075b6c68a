package declared

import (
	"bytes"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StatusWriter is the field manager that wrote the status, or empty.
func StatusWriter(object metav1.Object) string {
	for _, entry := range object.GetManagedFields() {
		if owns(entry, "status") {
			return entry.Manager
		}
	}
	return ""
}

// LastWrite is when a manager of this field last changed the object, or else when that was created.
func LastWrite(object metav1.Object, field string) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) && owns(entry, field) {
			last = entry.Time.Time
		}
	}
	return last
}

func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}
