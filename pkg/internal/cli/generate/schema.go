package main

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/invopop/jsonschema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const apiFolder = "pkg/api/v1"

func schemaFile() (string, error) {
	document, err := schema()
	if err != nil {
		return "", err
	}
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(document)
	return content.String(), err
}

// schema allows more fields and any code, since later releases may add both.
func schema() (*jsonschema.Schema, error) {
	reflector := &jsonschema.Reflector{AllowAdditionalProperties: true, Anonymous: true}
	if err := reflector.AddGoComments("github.com/kubectl-fix/kubectl-fix", apiFolder); err != nil {
		return nil, err
	}
	whole := &jsonschema.Schema{Version: jsonschema.Version, Title: "The documents of " + v1.APIVersion, Definitions: jsonschema.Definitions{}}
	for _, each := range []struct {
		kind     string
		document any
	}{
		{v1.KindReport, v1.Report{}}, {v1.KindExplanation, v1.Explanation{}}, {v1.KindPlan, v1.Plan{}},
		{v1.KindHistory, v1.History{}}, {v1.KindGlossary, v1.Glossary{}}, {v1.KindVersion, v1.Version{}},
	} {
		reflected := reflector.Reflect(each.document)
		maps.Copy(whole.Definitions, reflected.Definitions)
		properties := whole.Definitions[each.kind].Properties
		properties.Set("apiVersion", &jsonschema.Schema{Const: v1.APIVersion})
		properties.Set("kind", &jsonschema.Schema{Const: each.kind})
		whole.OneOf = append(whole.OneOf, &jsonschema.Schema{Ref: reflected.Ref})
	}
	return whole, nil
}
