package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Omitted stands in for a value that was taken out.
const Omitted = "(omitted)"

// omittedWord does that in a command, where a shell would trip over brackets.
const omittedWord = "OMITTED"

// span is a credential's place in a text.
type span struct{ start, end int }

// Text takes out what looks like a credential. It cannot know them all.
// Every finder sees the whole text: in "token=Bearer x", the value of one is what tells of the other.
func Text(text string) string {
	const shortest = len("pwd=x")
	if len(text) < shortest {
		return text
	}
	return without(text, Omitted, slices.Concat(issuedTokens(text), namedValues(text), inForms(text, addresses), inForms(text, phrases), inProbes(text)))
}

// Command is Text for a printed command. It goes by no name, as a selector or a policy must stay as it is.
func Command(command string) string {
	return without(command, omittedWord, slices.Concat(issuedTokens(command), inForms(command, addresses)))
}

// without takes spans that may overlap, in any order.
func without(text, standIn string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var kept strings.Builder
	next := 0
	for i, found := range spans {
		if i == 0 || found.start > next {
			kept.WriteString(text[next:found.start] + standIn)
		}
		next = max(next, found.end)
	}
	return kept.String() + text[next:]
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

func isNameByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// skip returns the end of the run of such bytes that starts there.
func skip(text string, from int, is func(byte) bool) int {
	for from < len(text) && is(text[from]) {
		from++
	}
	return from
}

// skipBack returns the start of the run of such bytes that ends there.
func skipBack(text string, from int, is func(byte) bool) int {
	for from > 0 && is(text[from-1]) {
		from--
	}
	return from
}

func has(text string, is func(byte) bool) bool {
	return skip(text, 0, func(c byte) bool { return !is(c) }) < len(text)
}

// looksRandom is true of a value with a long run of letters and digits, which words and Kubernetes' names lack.
func looksRandom(value string) bool {
	const long = 12
	for start := 0; start < len(value); start++ {
		end := skip(value, start, isAlphanumeric)
		if run := value[start:end]; len(run) >= long && has(run, isDigit) {
			return true
		}
		start = end
	}
	return false
}
