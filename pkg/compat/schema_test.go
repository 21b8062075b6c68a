package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
)

func TestTheReleasedSchemaIsKept(t *testing.T) {
	content, err := os.ReadFile("../../docs/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var schema any
	if err := json.Unmarshal(content, &schema); err != nil {
		t.Fatal(err)
	}
	promises := record{}
	addSchema(promises, "schema", schema)
	holdAgainstRelease(t, "schema.txt", promises)
}

func addSchema(promises record, path string, schema any) {
	keywords, _ := schema.(map[string]any) // a schema that allows any value is just true
	if keywords["type"] == nil && keywords["$ref"] == nil && keywords["const"] == nil {
		promises[path+" of any type"] = exists
	}
	if keywords["properties"] != nil {
		// The list is one promise, so that it can neither grow nor shrink.
		required, _ := keywords["required"].([]any)
		var names []string
		for _, name := range required {
			names = append(names, fmt.Sprint(name))
		}
		slices.Sort(names)
		promises[path+" required"] = fmt.Sprint(names)
	}
	for keyword, value := range keywords {
		switch keyword {
		case "title", "description", "required":
		case "$defs", "properties":
			children, _ := value.(map[string]any)
			for name, child := range children {
				addSchema(promises, path+"."+name, child)
			}
		case "items", "additionalProperties":
			addSchema(promises, path+"["+keyword+"]", value)
		case "enum", "oneOf":
			choices, _ := value.([]any)
			for _, choice := range choices {
				promises[fmt.Sprint(path, " ", keyword, " ", choice)] = exists
			}
		default:
			promises[path+" "+keyword] = fmt.Sprint(value)
		}
	}
}
