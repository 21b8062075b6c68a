// Package cmdline reads the flags of a container's program.
package cmdline

import (
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// Words returns the container's command, then its arguments.
func Words(container corev1.Container) []string {
	return slices.Concat(container.Command, container.Args)
}

// Flag is one use of a flag.
type Flag struct {
	// Name has its dashes, as they were written.
	Name, Value string
	// Index is that of the word which holds the value.
	Index int
	// IsJoined means that this word is NAME=VALUE.
	IsJoined bool
}

// Flags returns each flag that has a value, in order. Only the program knows which
// flags take none, so the word after a flag counts as its value, and may also be a flag.
func Flags(words []string) []Flag {
	var flags []Flag
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		if name, value, isJoined := strings.Cut(word, "="); isJoined {
			flags = append(flags, Flag{Name: name, Value: value, Index: i, IsJoined: true})
		} else if i+1 < len(words) {
			flags = append(flags, Flag{Name: word, Value: words[i+1], Index: i + 1})
		}
	}
	return flags
}

// Script returns the words of the script, if these words are `sh -c SCRIPT`.
func Script(words []string) (script []string, isScript bool) {
	if len(words) > 2 && strings.HasSuffix(path.Base(words[0]), "sh") && strings.HasSuffix(words[1], "c") {
		return shellWords(words[2]), true
	}
	return nil, false
}

// shellWords knows quotes and continued lines, and expands nothing.
func shellWords(script string) (words []string) {
	var word strings.Builder
	var quote rune
	for _, r := range strings.ReplaceAll(script, "\\\n", "") + "\n" {
		switch {
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case r == quote:
			quote = 0
		case quote != 0 || (!unicode.IsSpace(r) && r != ';'):
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}
