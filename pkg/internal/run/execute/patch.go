package execute

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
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
	if fieldpath.Equal(at.Value, to) {
		return errAlreadyDone
	}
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

// otherRelaxations returns the object's notes on fields other than this one.
func otherRelaxations(changes *patch, field string) (others []action.Relaxation, isNoted bool, err error) {
	notes, err := action.Relaxations(changes.object.GetAnnotations()[action.RelaxedAnnotation])
	others = slices.DeleteFunc(slices.Clone(notes), func(note action.Relaxation) bool { return note.Field == field })
	return others, len(others) < len(notes), err
}

func relax(changes *patch, step v1.Action) error {
	others, _, err := otherRelaxations(changes, step.Field)
	if err != nil {
		return err
	}
	// A value that somebody else relaxed is not ours to restore, so it is an error here.
	if err := changes.expect(step.Field, step.From); err != nil {
		return err
	}
	changes.add("replace", changes.find(step.Field).Pointer, step.To)
	notes := append(others, action.Relaxation{Field: step.Field, Was: step.From, Now: step.To})
	changes.annotate(action.RelaxedAnnotation, string(fieldpath.JSON(notes)))
	return nil
}

// restore leaves a field alone that somebody else has set since, and then only drops the note.
func restore(changes *patch, step v1.Action) error {
	others, isNoted, _ := otherRelaxations(changes, step.Field) // a damaged note must not keep the field relaxed
	isRelaxed := fieldpath.Equal(changes.find(step.Field).Value, step.From)
	if !isRelaxed && !isNoted {
		return errAlreadyDone
	}
	if isRelaxed {
		if err := changes.replace(step.Field, step.From, step.To); err != nil {
			return err
		}
	}
	switch {
	case isNoted && len(others) == 0:
		changes.annotate(action.RelaxedAnnotation, "")
	case isNoted:
		changes.annotate(action.RelaxedAnnotation, string(fieldpath.JSON(others)))
	}
	return nil
}
