package execute

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// patch is a JSON patch that tests everything it rests on, the UID first.
type patch struct {
	object     *unstructured.Unstructured
	operations []operation
}

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func newPatch(object *unstructured.Unstructured) *patch {
	changes := &patch{object: object}
	changes.add("test", "/metadata/uid", fieldpath.JSON(object.GetUID()))
	return changes
}

func (p *patch) add(op, pointer string, value json.RawMessage) {
	p.operations = append(p.operations, operation{op, pointer, value})
}

func (p *patch) find(field string) fieldpath.Location { return fieldpath.Find(p.object.Object, field) }

// pin makes the patch fail if the field changes after our read.
func (p *patch) pin(at fieldpath.Location) {
	if at.Value == nil {
		// JSON patch cannot test that something is missing.
		p.add("test", "/metadata/resourceVersion", fieldpath.JSON(p.object.GetResourceVersion()))
		return
	}
	for _, anchor := range at.Anchors {
		p.add("test", anchor.Pointer, fieldpath.JSON(anchor.Value))
	}
	p.add("test", at.Pointer, at.Value)
}

func (p *patch) expect(field string, value json.RawMessage) error {
	at := p.find(field)
	if !fieldpath.Equal(at.Value, value) {
		return fmt.Errorf("%s of %s has changed since the diagnosis: it is %s, not %s", field, p.object.GetName(), show(at.Value), show(value))
	}
	p.pin(at)
	return nil
}

func show(value json.RawMessage) string {
	if value == nil {
		return "missing"
	}
	return text.Clip(string(fieldpath.Canonical(value)))
}

func (p *patch) replace(field string, from, to json.RawMessage) error {
	at := p.find(field)
	if err := p.expect(field, from); err != nil {
		return err
	}
	switch list, isItem := fieldpath.ListOf(field); {
	case from == nil && isItem && p.find(list).Value != nil:
		p.add("add", p.find(list).Pointer+"/-", to)
	case from == nil && isItem:
		return p.replace(list, nil, fieldpath.JSON([]json.RawMessage{to}))
	case at.Pointer == "":
		return fmt.Errorf("%s has no place for %s", p.object.GetName(), field)
	case to == nil:
		p.add("remove", at.Pointer, nil)
	case from == nil:
		p.add("add", at.Pointer, to)
	default:
		p.add("replace", at.Pointer, to)
	}
	return nil
}

// annotate sets an annotation, or with an empty value removes it.
func (p *patch) annotate(key, value string) {
	const annotations = "/metadata/annotations"
	pointer := fieldpath.Annotation(key)
	switch all := p.find(annotations); {
	case all.Value == nil:
		p.pin(all)
		p.add("add", annotations, fieldpath.JSON(map[string]string{key: value}))
	case value == "":
		p.pin(p.find(pointer))
		p.add("remove", pointer, nil)
	default:
		p.pin(p.find(pointer))
		p.add("add", pointer, fieldpath.JSON(value))
	}
}
