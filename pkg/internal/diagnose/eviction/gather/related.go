package gather

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/explain"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

var controllerRevisions = source.Type{
	GroupVersionResource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "controllerrevisions"},
	Kind:                 "ControllerRevision",
	Namespaced:           true,
}

// read is one request that the evidence calls for.
type read struct {
	object facts.Reference
	// list, if set, replaces the object.
	list source.Query
}

func readOf(object facts.Key) read { return read{object: facts.Reference{Key: object}} }

// targetReads are the target itself, and the Jobs that it may have made.
func targetReads(t facts.Target) (reads []read) {
	if t.Name != "" && !t.IsPod() && (t.Namespace != "" || !t.Type.Namespaced) {
		itself := facts.Reference{Key: facts.KeyOf(t.Kind(), t.Namespace, t.Name), APIVersion: t.Type.GroupVersion().String()}
		reads = append(reads, read{object: itself})
	}
	if t.IsWorkload() && (t.Kind() == facts.KindCronJob || t.Kind() == facts.KindScaledJob) {
		reads = append(reads, read{list: source.Query{Type: source.Jobs, Namespace: t.Namespace}})
	}
	return reads
}

// relatedReads are the requests that may explain these pods.
func relatedReads(index *facts.Index, pods []explain.Pod, withNodeEvents bool) []read {
	t := index.Target
	reads := targetReads(t)
	needsNodeEvents, isTraced := false, false
	for _, pod := range pods {
		if !pod.IsAskedAbout() {
			if mayBelongTo(t, pod) {
				reads = append(reads, read{object: pod.Owners[len(pod.Owners)-1]})
			}
			continue
		}
		isTraced = true
		isDisturbed := !pod.IsUndisturbed()
		if pod.Node != "" && (isDisturbed || t.Name != "" || pod.WasMarkedNotReady()) {
			reads = append(reads, readOf(facts.NodeKey(pod.Node)))
			needsNodeEvents = true
		}
		if isDisturbed {
			reads = append(reads, podReads(index, pod)...)
		}
	}
	if !isTraced && t.Namespace != "" {
		reads = append(reads, readOf(facts.NamespaceKey(t.Namespace)))
	}
	if t.Name == "" && withNodeEvents { // a pod on a dead node looks fine
		reads = append(reads, read{list: source.Query{Type: source.Nodes}})
		needsNodeEvents = true
	}
	if withNodeEvents && (needsNodeEvents || t.IsWorkload() || !isTraced) {
		for _, query := range nodeEventsOf(t) {
			reads = append(reads, read{list: query})
		}
	}
	return reads
}

// mayBelongTo reports whether the pod's owners may yet lead to the target.
func mayBelongTo(t facts.Target, pod explain.Pod) bool {
	if !t.IsWorkload() || len(pod.Owners) == 0 {
		return false
	}
	return t.Type.IsAddOn() || strings.HasPrefix(pod.Owners[0].Name, facts.NamePrefix(t.Name))
}

// podReads are for a pod that something disturbed.
func podReads(index *facts.Index, pod explain.Pod) (reads []read) {
	for _, owner := range pod.Owners {
		reads = append(reads, read{object: owner})
	}
	if !pod.WasRemoved() {
		return reads
	}
	reads = append(reads, readOf(facts.NamespaceKey(pod.Namespace)))
	if len(pod.Owners) == 0 {
		return reads
	}
	listSelected := func(of source.Type, owner facts.Key) {
		if record := index.Objects[owner]; record != nil && !record.IsGone {
			query := source.Query{Type: of, Namespace: pod.Namespace, Labels: labels.Set(record.Selector).String()}
			reads = append(reads, read{list: query})
		}
	}
	controller := pod.Owners[0]
	switch {
	case controller.Kind == facts.KindReplicaSet && len(pod.Owners) > 1:
		listSelected(source.ReplicaSets, pod.Owners[1].Key)
	case controller.Kind == facts.KindStatefulSet || controller.Kind == facts.KindDaemonSet:
		listSelected(controllerRevisions, controller.Key)
	}
	if index.Target.IsPod() && (controller.Kind == facts.KindJob || controller.Kind == facts.KindDaemonSet) {
		listSelected(source.Pods, controller.Key) // the pod that failed the Job, or that took this one's place
	}
	return append(reads, lists.Map(pod.Autoscalers(), readOf)...)
}
