package casetest

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// flagPrefix makes a name look like a flag. An Event or a saved file can hold such a name.
const flagPrefix = "--planted-"

// renamedKinds are those that no diagnosis knows by their names.
var renamedKinds = []string{"Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ServiceAccount", "PersistentVolumeClaim"}

// checkNames runs the command again with names that look like flags, other than those that it gives itself.
func (r *runner) checkNames(args []string) {
	r.t.Helper()
	given := strings.Split(strings.Join(args, "/"), "/")
	names := map[string]bool{}
	for _, object := range r.clusters[""].objects {
		kind, name := object.GetKind(), object.GetName()
		if about, isEvent, _ := unstructured.NestedStringMap(object.Object, "involvedObject"); isEvent {
			kind, name = about["kind"], about["name"]
		}
		if slices.Contains(renamedKinds, kind) && name != "" && !slices.Contains(given, name) {
			names[name] = true
		}
	}
	if len(names) == 0 {
		return
	}
	renamed := r.changed(func(object *unstructured.Unstructured) { rename(object.Object, names) })
	for _, command := range commandsWithPlantedFlag(renamed.run(args, "").report) {
		r.t.Errorf("%v prints a command in which a name has become a flag: %s", args, command)
	}
}

func rename(value any, names map[string]bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			rename(item, names)
		}
	case map[string]any:
		for field, member := range value {
			rename(member, names)
			if name, _ := member.(string); names[name] && (field == "name" || strings.HasSuffix(field, "Name")) {
				value[field] = flagPrefix + name
			}
		}
	}
}

// printedCommand is a field for a command, or a command in prose.
var printedCommand = regexp.MustCompile(`"(?:command|next)":"((?:[^"\\]|\\.)*)"|` + "`([^`\"]+)`")

func commandsWithPlantedFlag(report v1.Report) (commands []string) {
	for _, match := range printedCommand.FindAllStringSubmatch(string(fieldpath.JSON(report)), -1) {
		command := match[1] + match[2]
		flags, _, _ := strings.Cut(command, " -- ")
		if strings.Contains(strings.ReplaceAll(flags, "'", ""), " "+flagPrefix) {
			commands = append(commands, command)
		}
	}
	return commands
}
