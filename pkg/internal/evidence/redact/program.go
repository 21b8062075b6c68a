package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/cmdline"
)

var programPath = regexp.MustCompile(`^[\w./+-]+$`)

// program handles a container, or the exec action of a probe or a hook.
func (k Keep) program(container map[string]any) {
	for _, variable := range mapsIn(container["env"]) {
		name, _ := variable["name"].(string)
		if value, _ := variable["value"].(string); k.hasVariable(name) {
			variable["value"] = Text(value)
		} else if value != "" {
			variable["value"] = Omitted
		}
	}
	command, _ := container["command"].([]any)
	args, _ := container["args"].([]any)
	if len(command)+len(args) == 0 {
		return
	}
	var words []string
	for _, item := range slices.Concat(command, args) {
		word, _ := item.(string)
		words = append(words, word)
	}
	stored := k.arguments(words, k.hasReadFlags(container, command))
	if len(command) > 0 && programPath.MatchString(words[0]) {
		stored[0] = words[0]
	}
	for i := range command {
		command[i] = stored[i]
	}
	for i := range args {
		args[i] = stored[len(command)+i]
	}
}

// hasReadFlags is true of the programs whose whole command line is evidence.
func (k Keep) hasReadFlags(container map[string]any, command []any) bool {
	image, _ := container["image"].(string)
	name := ""
	if len(command) > 0 {
		name, _ = command[0].(string)
		name = name[strings.LastIndex(name, "/")+1:]
	}
	return k.hasProgram(image, name)
}

// arguments returns what may be stored of each word.
func (k Keep) arguments(words []string, isRead bool) []string {
	stored := make([]string, len(words))
	for i, word := range words {
		switch {
		case isRead:
			stored[i] = withoutCredential(word)
		case slices.Contains(k.Flags, word):
			stored[i] = word
		default:
			stored[i] = Omitted
		}
	}
	flags := cmdline.Flags(words)
	for _, flag := range flags {
		if !isRead && slices.Contains(k.Flags, flag.Name) {
			stored[flag.Index] = words[flag.Index]
		}
	}
	// This comes last, because a secret may itself look like a flag to keep.
	for _, flag := range flags {
		if !flag.IsJoined && isSecretName(flag.Name) {
			stored[flag.Index] = Omitted
		}
	}
	return stored
}

// withoutCredential takes any NAME=VALUE, as a variable may stand among the flags.
func withoutCredential(word string) string {
	if name, _, hasValue := strings.Cut(word, "="); hasValue && isSecretName(name) {
		return name + "=" + Omitted
	}
	return Text(word)
}
