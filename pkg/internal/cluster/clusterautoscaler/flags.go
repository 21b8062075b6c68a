package clusterautoscaler

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/cmdline"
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
	words := cmdline.Words(container)
	if script, isScript := cmdline.Script(words); isScript {
		return Flags{words: script, IsScript: true}
	}
	return Flags{words: words}
}

// setting is one use of a flag.
type setting struct {
	value string
	// index is that of the word which holds the value.
	index int
}

func (f Flags) settings(name string) (all []setting) {
	for _, flag := range cmdline.Flags(f.words) {
		if flag.Name == "--"+name {
			all = append(all, setting{flag.Value, flag.Index})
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
	words := cmdline.Words(container)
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
