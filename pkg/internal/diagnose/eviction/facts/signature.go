package facts

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

//go:embed signatures.yaml
var signatureTable []byte

// signature is one row of signatures.yaml, which explains the fields.
type signature struct {
	table.Signature
	Event, Of, Condition, Taint, Log string
	Operation                        string
	When, Fields                     map[string]string
	About                            string
	Fact                             Type
	Tool                             string
	Intent                           bool
}

type signatureSet struct{ events, conditions, taints, operations, logs []*signature }

var signatureRows = table.Lazy[*signature]("signatures.yaml", signatureTable)

var signatures = sync.OnceValue(func() (set signatureSet) {
	for _, row := range signatureRows() {
		switch {
		case row.Event != "":
			set.events = append(set.events, row)
		case row.Condition != "":
			set.conditions = append(set.conditions, row)
		case row.Taint != "":
			set.taints = append(set.taints, row)
		case row.Operation != "":
			set.operations = append(set.operations, row)
		default:
			set.logs = append(set.logs, row)
		}
	}
	return set
})

// fits takes a name, or a prefix followed by a star.
func fits(wanted, name string) bool {
	prefix, isPrefix := strings.CutSuffix(wanted, "*")
	return name == wanted || (isPrefix && strings.HasPrefix(name, prefix))
}

// read returns the fact that the message states, or nil if it does not match.
func (s *signature) read(message string) *Fact {
	details, isMatch := s.Pattern.Match(message)
	if !isMatch {
		return nil
	}
	f := &Fact{Type: s.Fact, Tool: s.Tool, IsIntent: s.Intent, Message: message}
	for name, value := range details {
		f.set(name, value)
	}
	return f
}

func readEvent(kind, reason, message string) (*Fact, *signature) {
	for _, row := range signatures().events {
		if fits(row.Event, reason) && (row.Of == "" || row.Of == kind) {
			if f := row.read(message); f != nil {
				return f, row
			}
		}
	}
	return nil, nil
}

func readCondition(reason, message string) *Fact {
	for _, row := range signatures().conditions {
		if fits(row.Condition, reason) {
			if f := row.read(message); f != nil {
				return f
			}
		}
	}
	return nil
}

func readTaint(key string) *Fact {
	for _, row := range signatures().taints {
		if row.Taint == key {
			return row.read("")
		}
	}
	return nil
}

func readLog(message string, fields map[string]string) (*Fact, *signature) {
	for _, row := range signatures().logs {
		if !strings.Contains(message, row.Log) || !row.admits(fields) {
			continue
		}
		words := message
		if field := row.Fields["message"]; field != "" {
			words = fields[field]
		}
		f := row.read(words)
		if f == nil {
			continue
		}
		for _, name := range []string{"pod", "node", "podUID", "preemptor"} {
			f.set(name, fields[name])
		}
		for name, field := range row.Fields {
			f.set(name, fields[field])
		}
		return f, row
	}
	return nil, nil
}

func (s *signature) admits(fields map[string]string) bool {
	for name, wanted := range s.When {
		if value, isSet := fields[name]; !isSet || !fits(wanted, value) {
			return false
		}
	}
	return true
}
