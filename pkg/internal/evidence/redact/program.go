package redact

import (
	"regexp"
	"slices"
	"strings"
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
	isRead, previous := k.hasReadFlags(container, command), ""
	for part, words := range [][]any{command, args} {
		for i := range words {
			word, _ := words[i].(string)
			isProgram := part == 0 && i == 0 && programPath.MatchString(word)
			if !isProgram {
				words[i] = k.argument(previous, word, isRead)
			}
			previous = word
		}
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

func (k Keep) argument(previous, word string, isRead bool) string {
	flag, _, hasValue := strings.Cut(word, "=")
	switch {
	case strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && secretName.MatchString(previous):
		return Omitted
	case isRead && hasValue && secretName.MatchString(flag):
		return flag + "=" + Omitted
	case isRead:
		return Text(word)
	case slices.Contains(k.Flags, flag) || slices.Contains(k.Flags, previous):
		return word
	default:
		return Omitted
	}
}
