// Package manual hands the examples in docs to the tests that prove them.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// Blocks returns a page's code in this language. It is for tests in a folder of hack/e2e.
func Blocks(page, language string) (blocks []string, err error) {
	content, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", page))
	if err != nil {
		return nil, err
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(content, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("%s has no %s", page, language)
	}
	return blocks, nil
}
