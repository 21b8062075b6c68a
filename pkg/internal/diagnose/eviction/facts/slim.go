package facts

import (
	"bytes"

	"github.com/buger/jsonparser"
)

// Most of a logged object says nothing of a pod's end, and would take most of the time to decode.
var (
	bulkOfWorkloads = []string{`env":[`, `volumes":[`, `volumeMounts":[`}
	bulkOfPods      = append([]string{`managedFields":[`}, bulkOfWorkloads...)
)

// withEmptyLists empties the lists that open in these ways. In JSON, a quote that a colon follows can only end a key.
func withEmptyLists(content []byte, openings []string) []byte {
	for _, opening := range openings {
		var slim []byte
		for rest := content; ; {
			start := bytes.Index(rest, []byte(opening))
			if start < 0 {
				if slim != nil {
					content = append(slim, rest...)
				}
				break
			}
			start += len(opening) - 1
			_, _, length, err := jsonparser.Get(rest[start:])
			if err != nil {
				return content
			}
			slim, rest = append(append(slim, rest[:start]...), "[]"...), rest[start+length:]
		}
	}
	return content
}
