package facts

import (
	"bytes"

	"github.com/buger/jsonparser"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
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
			if slim == nil && bytes.HasPrefix(rest[start:], []byte("[]")) && !bytes.Contains(rest[start:], []byte(opening)) {
				break // it has been trimmed
			}
			_, _, length, err := jsonparser.Get(rest[start:])
			if err != nil {
				return content
			}
			if slim == nil {
				slim = make([]byte, 0, len(content)-length+len("[]"))
			}
			slim, rest = append(append(slim, rest[:start]...), "[]"...), rest[start+length:]
		}
	}
	return content
}

// Trim implements evidence.Trimmer.
func (*Evidence) Trim(call evidence.Call, response []byte) []byte {
	switch call.Resource {
	case "pods":
		return withEmptyLists(response, bulkOfPods)
	case "nodes":
		return response
	default:
		return withEmptyLists(response, bulkOfWorkloads)
	}
}
