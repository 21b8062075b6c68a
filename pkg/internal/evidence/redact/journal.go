package redact

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// ForJournal encodes an object, which may be nil. Undo needs it whole, so only a
// Secret loses anything: its values, and its annotations, where tools keep copies of them.
func ForJournal(object *unstructured.Unstructured) json.RawMessage {
	if object == nil {
		return nil
	}
	if object.GetKind() == "Secret" {
		object = object.DeepCopy()
		object.SetAnnotations(nil)
		delete(object.Object, "data")
	}
	return fieldpath.JSON(object)
}
