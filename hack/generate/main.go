// Command generate writes the JSON schema and the glossary. Run it in the repository's top folder.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

// generated maps each file to what makes its content.
var generated = map[string]func() (any, error){
	"docs/schema.json":                    schema,
	"pkg/internal/run/glossary/glossary.json": glossary,
}

func main() {
	for path := range generated {
		content, err := contentOf(path)
		if err == nil {
			err = os.WriteFile(path, content, 0o644)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "generate:", err)
			os.Exit(1)
		}
	}
}

func contentOf(path string) ([]byte, error) {
	document, err := generated[path]()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(document)
	return content.Bytes(), err
}
