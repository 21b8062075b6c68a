package logscan

import (
	_ "embed"
	"fmt"
	"regexp"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed signatures.yaml
var signatureData []byte

// Kind is the sort of suspicion that a line raises. signatures.yaml names the values of each.
type Kind string

// The kinds.
const (
	APIFailing    Kind = "api-failing"
	APIMissing    Kind = "api-missing"
	Denied        Kind = "denied"
	AWS           Kind = "aws"
	Architecture  Kind = "architecture"
	Command       Kind = "command"
	OldAuthorizer Kind = "old-authorizer"
	// Known errors have a meaning and advice, and nothing in the cluster to check them against.
	Known Kind = "known"
	// Consequence errors follow from an earlier one.
	Consequence Kind = "consequence"
	Banner      Kind = "banner"
)

// Clue is a line that matches a signature.
type Clue struct {
	Line
	Kind Kind
	// Name tells the signatures of one kind apart, where that matters.
	Name            string
	Meaning, Advice string
	Values          map[string]string
}

func (c Clue) key() string { return fmt.Sprint(c.Kind, c.Name, c.Values) }

type signature struct {
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	Needle  string `json:"needle"`
	Pattern string `json:"pattern"`
	Meaning string `json:"meaning"`
	Advice  string `json:"advice"`
	Example string `json:"example"`
	Source  string `json:"source"`

	needle  []byte
	pattern *regexp.Regexp
}

var signatures = sync.OnceValue(func() []signature {
	var rows []signature
	if err := yaml.UnmarshalStrict(signatureData, &rows); err != nil {
		panic("signatures.yaml: " + err.Error())
	}
	for i := range rows {
		rows[i].needle, rows[i].pattern = []byte(rows[i].Needle), regexp.MustCompile(rows[i].Pattern)
	}
	return rows
})

var escapedQuote = lazily(`\\+"`)

func (s *signature) match(line []byte) (Clue, bool) {
	found := s.pattern.FindSubmatch(escapedQuote().ReplaceAll(line, []byte(`"`)))
	if found == nil {
		return Clue{}, false
	}
	clue := Clue{Kind: s.Kind, Name: s.Name, Meaning: s.Meaning, Advice: s.Advice, Values: map[string]string{}}
	for i, name := range s.pattern.SubexpNames() {
		if name != "" && len(found[i]) > 0 {
			clue.Values[name] = presentable(found[i], 0)
		}
	}
	return clue, true
}
