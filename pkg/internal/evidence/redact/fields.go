package redact

import "slices"

var (
	// freeMaps have keys that are not fields.
	freeMaps = []string{"labels", "matchLabels", "nodeSelector", "selector", "annotations", "managedFields", "data", "binaryData"}
	// opaqueFields may hold a credential in any form.
	opaqueFields = []string{"httpHeaders", "volumeAttributes", "options", "mountOptions", "attachmentMetadata", "gitRepo", "schema"}
	// textFields are evidence, and may quote a credential.
	textFields = []string{"message", "url", "path"}
)

// eachStruct visits the value and every struct in it, outermost first.
func eachStruct(value any, visit func(fields map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachStruct(item, visit)
		}
	case map[string]any:
		visit(value)
		for field, member := range value {
			if !slices.Contains(freeMaps, field) {
				eachStruct(member, visit)
			}
		}
	}
}

// scrubFields is what captures and recordings both do to every struct.
func scrubFields(fields map[string]any) {
	for _, field := range opaqueFields {
		delete(fields, field)
	}
	for _, field := range textFields {
		if text, isText := fields[field].(string); isText {
			fields[field] = Text(text)
		}
	}
}
