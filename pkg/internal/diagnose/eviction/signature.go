package eviction

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed signatures.yaml
var signatureTable []byte

// signature is one row of signatures.yaml, which explains the fields.
type signature struct {
	Event, Of, Condition, Taint, Log string
	Pattern                          string
	When, Fields                     map[string]string
	About                            string
	Fact                             factKind
	Tool, Source                     string

	compiled func() *regexp.Regexp
}

type signatureSet struct{ events, conditions, taints, logs []*signature }

var signatures = sync.OnceValue(func() (set signatureSet) {
	var rows []*signature
	if err := yaml.UnmarshalStrict(signatureTable, &rows); err != nil {
		panic(err) // it is embedded, and tested
	}
	for _, row := range rows {
		row.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(row.Pattern) })
		switch {
		case row.Event != "":
			set.events = append(set.events, row)
		case row.Condition != "":
			set.conditions = append(set.conditions, row)
		case row.Taint != "":
			set.taints = append(set.taints, row)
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
func (s *signature) read(message string) *fact {
	f := &fact{kind: s.Fact, tool: s.Tool, message: message}
	if s.Pattern == "" {
		return f
	}
	match := s.compiled().FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	for i, name := range s.compiled().SubexpNames() {
		if name != "" {
			f.set(name, match[i])
		}
	}
	return f
}

func readEvent(kind, reason, message string) (*fact, *signature) {
	for _, row := range signatures().events {
		if fits(row.Event, reason) && (row.Of == "" || row.Of == kind) {
			if f := row.read(message); f != nil {
				return f, row
			}
		}
	}
	return nil, nil
}

func readCondition(reason, message string) *fact {
	for _, row := range signatures().conditions {
		if fits(row.Condition, reason) {
			if f := row.read(message); f != nil {
				return f
			}
		}
	}
	return nil
}

func readTaint(key string) *fact {
	for _, row := range signatures().taints {
		if row.Taint == key {
			return row.read("")
		}
	}
	return nil
}

func readLog(message string, fields map[string]string) (*fact, *signature) {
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
