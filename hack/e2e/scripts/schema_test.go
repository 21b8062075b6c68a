package scripts

import (
	"path/filepath"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var publishedSchema = sync.OnceValue(func() *jsonschema.Schema {
	return jsonschema.NewCompiler().MustCompile(filepath.Join("..", "..", "..", "docs", "schema.json"))
})

// checkSchema holds every document of ours that a script looks at to the published schema.
func checkSchema(document any) error {
	if fields, _ := document.(map[string]any); fields["apiVersion"] != v1.APIVersion {
		return nil
	}
	return publishedSchema().Validate(document)
}
