package facts

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Target is the pods that were asked about.
type Target struct {
	// Type and Name are a pod, a node or an owner of pods. Without them the target is every pod.
	Type source.Type
	Name string
	// Namespace is empty for all of them.
	Namespace string
	// Selector and Since narrow the target, if they are set.
	Selector labels.Selector
	Since    time.Duration
}

// Kind is the target's kind, as in a Key.
func (t Target) Kind() string { return strings.ToLower(t.Type.Kind) }

// IsPod reports whether one pod was asked for by name.
func (t Target) IsPod() bool { return t.Name != "" && t.Kind() == KindPod }

// IsNode reports whether the target is the pods of one node.
func (t Target) IsNode() bool { return t.Name != "" && t.Kind() == KindNode }

// IsWorkload reports whether the target is an owner of pods.
func (t Target) IsWorkload() bool { return t.Name != "" && !t.IsPod() && !t.IsNode() }

// isBuiltInWorkload means that whatever the target owns has a name that starts like its own.
func (t Target) isBuiltInWorkload() bool {
	return t.IsWorkload() && !t.Type.IsAddOn() && t.Type.Resource != ""
}

// CoversNamespace is also true for what has no namespace.
func (t Target) CoversNamespace(namespace string) bool {
	return t.Namespace == "" || namespace == "" || namespace == t.Namespace
}

// Names reports whether this is the target's own object. Offline, a custom type is known only as it was typed.
func (t Target) Names(object Key) bool {
	return object.Name == t.Name && (object.Kind == t.Kind() || kindOfResource(t.Kind()) == object.Kind)
}

// prefixLength is how much of an owner's name is sure to survive in its pods' names.
const prefixLength = 40

// NamePrefix is what the names of an owner's pods are sure to start with.
func NamePrefix(name string) string { return name[:min(len(name), prefixLength)] }

// mayInclude is a quick test by name, which errs towards yes.
func (t Target) mayInclude(namespace, pod string) bool {
	switch {
	case !t.CoversNamespace(namespace):
		return false
	case t.IsPod():
		// Another pod of its Job may be why it ended. Their names differ in the last five letters.
		const random = 5
		return pod == t.Name || (len(pod) == len(t.Name) && len(pod) > random && pod[:len(pod)-random] == t.Name[:len(pod)-random])
	case t.isBuiltInWorkload():
		return strings.HasPrefix(pod, NamePrefix(t.Name))
	}
	return true
}

// mayOwn is the same for a workload.
func (t Target) mayOwn(name string) bool {
	if !t.IsPod() && !t.isBuiltInWorkload() {
		return true
	}
	return strings.HasPrefix(t.Name, NamePrefix(name)) || strings.HasPrefix(name, strings.TrimRight(NamePrefix(t.Name), "0123456789"))
}

func builtIn(group, resource, kind string, aliases ...string) source.Served {
	served := source.Served{Aliases: aliases, Versions: []string{"v1"}}
	served.GroupVersionResource = schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}
	served.Kind = kind
	served.Namespaced = kind != "Node" && kind != "Namespace"
	return served
}

// BuiltInTypes are the types that resolve without discovery, and so also offline.
var BuiltInTypes = &source.Types{Served: []source.Served{
	builtIn("", "pods", "Pod", "po"), builtIn("", "nodes", "Node", "no"), builtIn("", "namespaces", "Namespace", "ns"),
	builtIn("", "replicationcontrollers", "ReplicationController", "rc"),
	builtIn("apps", "deployments", "Deployment", "deploy"), builtIn("apps", "replicasets", "ReplicaSet", "rs"),
	builtIn("apps", "statefulsets", "StatefulSet", "sts"), builtIn("apps", "daemonsets", "DaemonSet", "ds"),
	builtIn("batch", "jobs", "Job"), builtIn("batch", "cronjobs", "CronJob", "cj"),
}}

// BuiltInType finds one of BuiltInTypes by its kind, in any case.
func BuiltInType(kind string) (source.Type, bool) {
	index := slices.IndexFunc(BuiltInTypes.Served, func(served source.Served) bool { return strings.EqualFold(served.Kind, kind) })
	if index < 0 {
		return source.Type{}, false
	}
	return BuiltInTypes.Served[index].Type, true
}

// kindOfResource undoes the usual plurals, as an audit log names no kinds.
func kindOfResource(resource string) string {
	switch {
	case strings.HasSuffix(resource, "ies"):
		return strings.TrimSuffix(resource, "ies") + "y"
	case strings.HasSuffix(resource, "sses"), strings.HasSuffix(resource, "xes"), strings.HasSuffix(resource, "ches") &&
		!strings.HasSuffix(resource, "caches"):
		return strings.TrimSuffix(resource, "es")
	}
	return strings.TrimSuffix(resource, "s")
}
