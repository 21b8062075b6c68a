package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
)

var (
	readVariable = regexp.MustCompile(`^(AWS_(ROLE_ARN|REGION|DEFAULT_REGION|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CREDENTIALS_FULL_URI|` +
		`CONTAINER_AUTHORIZATION_TOKEN_FILE)|ETCD_(NAME|DATA_DIR|\w+_URLS|\w+_FILE))$`)
	programPath = regexp.MustCompile(`^[\w./+-]+$`)
)

// program handles a container, or the exec action of a probe or a hook.
func program(container map[string]any) {
	for _, variable := range mapsIn(container["env"]) {
		name, _ := variable["name"].(string)
		if value, _ := variable["value"].(string); readVariable.MatchString(name) || slices.Contains(workload.WatchVariables, name) {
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
	isRead, previous := hasReadFlags(container, command), ""
	for part, words := range [][]any{command, args} {
		for i := range words {
			word, _ := words[i].(string)
			isProgram := part == 0 && i == 0 && programPath.MatchString(word)
			if !isProgram {
				words[i] = argument(previous, word, isRead)
			}
			previous = word
		}
	}
}

// hasReadFlags is true of the programs whose whole command line is evidence.
func hasReadFlags(container map[string]any, command []any) bool {
	image, _ := container["image"].(string)
	name := ""
	if len(command) > 0 {
		name, _ = command[0].(string)
		name = name[strings.LastIndex(name, "/")+1:]
	}
	return addon.NameOf(image) == addon.Autoscaler || name == addon.Autoscaler || name == "etcd"
}

func argument(previous, word string, isRead bool) string {
	flag, _, hasValue := strings.Cut(word, "=")
	switch {
	case strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && secretName.MatchString(previous):
		return Omitted
	case isRead && hasValue && secretName.MatchString(flag):
		return flag + "=" + Omitted
	case isRead:
		return Text(word)
	case slices.Contains(workload.WatchFlags, flag) || slices.Contains(workload.WatchFlags, previous):
		return word
	default:
		return Omitted
	}
}
