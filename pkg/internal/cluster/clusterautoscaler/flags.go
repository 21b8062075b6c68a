package clusterautoscaler

import (
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// Flags are a container's command line.
type Flags struct {
	// words are its command, then its arguments.
	words []string
	// IsScript means that a shell makes the words, so they cannot be patched.
	IsScript bool
}

// FlagsOf reads them, also out of a script for `sh -c`.
func FlagsOf(container corev1.Container) Flags {
	words := slices.Concat(container.Command, container.Args)
	if len(words) > 2 && strings.HasSuffix(path.Base(words[0]), "sh") && strings.HasSuffix(words[1], "c") {
		return Flags{shellWords(words[2]), true}
	}
	return Flags{words: words}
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

// setting is one use of a flag.
type setting struct {
	value string
	// index is that of the word which holds the value.
	index int
}

func (f Flags) settings(name string) (all []setting) {
	for i, word := range f.words {
		if value, isIt := strings.CutPrefix(word, "--"+name+"="); isIt {
			all = append(all, setting{value, i})
		} else if word == "--"+name && i+1 < len(f.words) {
			all = append(all, setting{f.words[i+1], i + 1})
		}
	}
	return all
}

// Value is the flag's last value.
func (f Flags) Value(name, otherwise string) string {
	if all := f.settings(name); len(all) > 0 {
		return all[len(all)-1].value
	}
	return otherwise
}

// Rewritten returns the container's command and arguments with the specs of
// this discovery, which must be the container's own or derived from it.
func Rewritten(container corev1.Container, discovery Discovery) (command, args []string) {
	words := slices.Concat(container.Command, container.Args)
	strays := map[int]bool{}
	for _, spec := range discovery.Specs {
		words[spec.index] = strings.TrimSuffix(words[spec.index], spec.value) + spec.String()
		for i := range spec.strays {
			strays[spec.index+1+i] = true
		}
	}
	for i, word := range words {
		switch {
		case strays[i]:
		case i < len(container.Command):
			command = append(command, word)
		default:
			args = append(args, word)
		}
	}
	return command, args
}
