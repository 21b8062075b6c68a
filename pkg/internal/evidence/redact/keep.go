package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Keep names what somebody reads, of all that is otherwise taken out of an object.
type Keep struct {
	// Annotations are keys. One that ends in a slash stands for all that begin with it.
	Annotations []string
	// AnnotationValues are kept under any key.
	AnnotationValues []*regexp.Regexp
	// Variables are names of environment variables, as patterns of path.Match.
	Variables []string
	// Flags are kept, with their values, in any command line.
	Flags []string
	// Programs say whose whole command line is evidence. They get a container's
	// image, and the base name of its command.
	Programs []func(image, program string) bool
	// ConfigMapKeys say which values of a ConfigMap are evidence.
	ConfigMapKeys []func(name, key string) bool
	// Fields are JSON pointers into the spec or status of a custom resource.
	Fields []string
	// RunningLogs keeps lines from the logs of pods that are not failing.
	RunningLogs bool
}

// Union keeps what any of them keeps.
func Union(all ...Keep) Keep {
	var union Keep
	for _, keep := range all {
		union.Annotations = append(union.Annotations, keep.Annotations...)
		union.AnnotationValues = append(union.AnnotationValues, keep.AnnotationValues...)
		union.Variables = append(union.Variables, keep.Variables...)
		union.Flags = append(union.Flags, keep.Flags...)
		union.Programs = append(union.Programs, keep.Programs...)
		union.ConfigMapKeys = append(union.ConfigMapKeys, keep.ConfigMapKeys...)
		union.Fields = append(union.Fields, keep.Fields...)
		union.RunningLogs = union.RunningLogs || keep.RunningLogs
	}
	return union
}

func (k Keep) hasAnnotation(key, value string) bool {
	for _, kept := range k.Annotations {
		if key == kept || (strings.HasSuffix(kept, "/") && strings.HasPrefix(key, kept)) {
			return true
		}
	}
	return slices.ContainsFunc(k.AnnotationValues, func(pattern *regexp.Regexp) bool { return pattern.MatchString(value) })
}

func (k Keep) hasVariable(name string) bool {
	return slices.ContainsFunc(k.Variables, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern keeps nothing
		return matches
	})
}

func (k Keep) hasProgram(image, program string) bool {
	return slices.ContainsFunc(k.Programs, func(isRead func(string, string) bool) bool { return isRead(image, program) })
}

func (k Keep) hasConfigMapKey(name, key string) bool {
	return slices.ContainsFunc(k.ConfigMapKeys, func(isRead func(string, string) bool) bool { return isRead(name, key) })
}
