package redact

import (
	"reflect"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var (
	// exactFields are compared or sent again, so they must stay as they are. They hold names, and no prose.
	exactFields = map[reflect.Type][]string{
		reflect.TypeFor[v1.ObjectRef]():  {"APIVersion", "Kind", "Namespace", "Name", "UID", "Resource"},
		reflect.TypeFor[v1.Scope]():      {"Type", "Name", "Namespace", "Selector", "OtherContexts", "ClusterName", "RoleARN", "Files"},
		reflect.TypeFor[v1.Action]():     {"Finalizer", "Field", "SilentNode"},
		reflect.TypeFor[v1.FieldValue](): {"Field"},
		reflect.TypeFor[v1.Check]():      {"Finalizer", "Field"},
		reflect.TypeFor[v1.Remedy]():     {"Argument", "Needs"},
		reflect.TypeFor[v1.Finding]():    {"ID", "CausedBy"},
		reflect.TypeFor[v1.Choice]():     {"Finding"},
	}
	// commandFields are for a shell.
	commandFields = []string{"Command", "Next"}
)

// Document takes the credentials out of every string that the pointer leads to, so a field that
// is added later is covered too. What a step writes and tests is raw JSON, and stays as it is.
func Document[T any](document *T) { clean(reflect.ValueOf(document), Text) }

func clean(value reflect.Value, redacted func(string) string) {
	switch value.Kind() {
	case reflect.String:
		// It writes only what changes: a list may be shared with a table of knowledge.
		if text := redacted(value.String()); text != value.String() {
			value.SetString(text)
		}
	case reflect.Pointer:
		clean(value.Elem(), redacted)
	case reflect.Interface:
		if !value.IsNil() {
			value.Set(cleanCopy(value.Elem(), redacted))
		}
	case reflect.Map:
		for key, member := range value.Seq2() {
			value.SetMapIndex(key, cleanCopy(member, redacted))
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		for i := range value.Len() {
			clean(value.Index(i), redacted)
		}
	case reflect.Struct:
		cleanFields(value)
	default:
	}
}

func cleanCopy(value reflect.Value, redacted func(string) string) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	clean(copied, redacted)
	return copied
}

func cleanFields(value reflect.Value) {
	exact := exactFields[value.Type()]
	for i := range value.NumField() {
		if !value.Field(i).CanSet() || value.Field(i).IsZero() {
			continue
		}
		switch name := value.Type().Field(i).Name; {
		case slices.Contains(exact, name):
		case slices.Contains(commandFields, name):
			clean(value.Field(i), Command)
		default:
			clean(value.Field(i), Text)
		}
	}
}
