package workload

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/cmdline"
)

// WatchVariables are the environment variables that limit an operator to some namespaces.
var WatchVariables = []string{"WATCH_NAMESPACE", "WATCH_NAMESPACES"}

// WatchFlags do the same.
var WatchFlags = []string{"--namespace", "--namespaces", "--watch-namespace", "--watch-namespaces"}

// Watch is the namespaces that an operator is told to watch. It is empty for all, and where that is not known.
type Watch struct {
	Patterns []string
	// Setting is the flag or the variable that says so.
	Setting string
}

// Covers reports whether the operator may be watching the namespace.
func (w Watch) Covers(namespace string) bool {
	return len(w.Patterns) == 0 || namespace == "" || slices.ContainsFunc(w.Patterns, func(pattern string) bool {
		matches, err := path.Match(pattern, namespace)
		return matches || err != nil || strings.ContainsAny(pattern, "!$") // what we cannot work out may match
	})
}

func watchOf(home string, spec *corev1.PodSpec) Watch {
	var watch Watch
	add := func(setting, value string) {
		if patterns := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' }); len(patterns) > 0 {
			watch.Setting = setting
			watch.Patterns = append(watch.Patterns, patterns...)
		}
	}
	for _, container := range spec.Containers {
		// A script is not read: a flag in it may be another program's, and would rule this operator out.
		for _, flag := range cmdline.Flags(cmdline.Words(container)) {
			if slices.Contains(WatchFlags, flag.Name) {
				add(flag.Name, flag.Value)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
				variable.Value = home
			}
			if slices.Contains(WatchVariables, variable.Name) {
				add(variable.Name, variable.Value)
			}
		}
	}
	return watch
}
