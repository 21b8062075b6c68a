package redact

import "regexp"

// Omitted stands in for a value that was taken out.
const Omitted = "(omitted)"

const secretWords = `passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key`

var (
	secretName = regexp.MustCompile(`(?i)(?:` + secretWords + `|credentials?)$`)
	// Each keeps its first group. "name: value" is left alone: it is how errors are chained.
	credentials = []*regexp.Regexp{
		regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*`),
		regexp.MustCompile(`()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`),
		regexp.MustCompile(`(?i)(\b(?:bearer|basic) )[\w.~+/=-]{16,}`),
		regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+@`),
		regexp.MustCompile(`(?i)((?:` + secretWords + `)(?:=["']?|\\?": ?\\?"))[^\s"'\\&]+`),
	}
)

// Text takes out what looks like a credential. It cannot know them all.
func Text(text string) string {
	for _, pattern := range credentials {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			kept := pattern.FindStringSubmatch(match)[1] + Omitted
			if match[len(match)-1] == '@' {
				kept += "@"
			}
			return kept
		})
	}
	return text
}
