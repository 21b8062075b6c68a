package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Omitted stands in for a value that was taken out.
const Omitted = "(omitted)"

const secretWords = `passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key`

var secretName = regexp.MustCompile(`(?i)(?:` + secretWords + `|credentials?)$`)

// credential is one form of credential. The pattern's group is the value to take out.
type credential struct {
	pattern *regexp.Regexp
	// unless, if set, matches the values that are ordinary words.
	unless *regexp.Regexp
}

// credentials leave "name: value" alone, except for a password: it is how errors are chained.
var credentials = sync.OnceValue(func() []credential {
	const (
		name  = `(?:\b|_)(?:password|passwd|pwd|secret|token|api_?key|secret_?(?:access_?)?key)`
		value = `([^\s"'\\&@,;/]{4,}[^\s"'\\&@,;]*)`
	)
	return []credential{
		{pattern: regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)`)},
		{pattern: regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@`)},
		{pattern: regexp.MustCompile(`(?i)(?:` + name + `(?:=|\\?": ?)\\?["']?|(?:\b|_)password: )` + value)},
		{pattern: regexp.MustCompile(`(?i)\b(?:bearer|basic) +` + value), unless: regexp.MustCompile(`^[a-z]+$|^\d+$`)},
		{pattern: regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`)},
		{pattern: regexp.MustCompile(`(?i)\b(?:bearer|basic) ([\w.~+/=-]{16,})`)},
		{pattern: regexp.MustCompile(`(?i)(?:` + secretWords + `)(?:=["']?|\\?": ?\\?")([^\s"'\\&]+)`)},
	}
})

// Text takes out what looks like a credential. It cannot know them all.
func Text(text string) string {
	var kept strings.Builder
	next := 0
	for i, found := range credentialsIn(text) {
		if i == 0 || found.start > next {
			kept.WriteString(text[next:found.start] + Omitted)
		}
		next = max(next, found.end)
	}
	return kept.String() + text[next:]
}

type span struct{ start, end int }

// credentialsIn returns spans that may overlap, in order. Every form sees the whole text:
// in "token=Bearer x", the value of one is what tells of the other.
func credentialsIn(text string) []span {
	var spans []span
	for _, form := range credentials() {
		for _, match := range form.pattern.FindAllStringSubmatchIndex(text, -1) {
			value := span{match[2], match[3]}
			if form.unless == nil || !form.unless.MatchString(text[value.start:value.end]) {
				spans = append(spans, value)
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}
