package gather

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/events"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Watches are the queries whose changes keep the target's evidence up to date.
func Watches(target facts.Target) []source.Query {
	nodes := source.Query{Type: source.Nodes}
	if target.IsNode() {
		nodes.Fields = "metadata.name=" + target.Name
	}
	return append([]source.Query{podsOf(target), eventsOf(target), nodes}, nodeEventsOf(target)...)
}

// podsOf selects the pods that the target may cover.
func podsOf(target facts.Target) source.Query {
	query := source.Query{Type: source.Pods, Namespace: target.Namespace}
	if target.IsPod() {
		query.Fields = "metadata.name=" + target.Name
	} else if target.IsNode() {
		query.Fields = "spec.nodeName=" + target.Name
	}
	return query
}

// eventsOf selects the events in the target's namespace. One list costs the
// server less than a selected one for each object, as it has no index for them.
func eventsOf(target facts.Target) source.Query {
	return events.Selection{Namespace: target.Namespace}.Query()
}

// nodeEventsOf selects the events about nodes, unless eventsOf covers them.
func nodeEventsOf(target facts.Target) []source.Query {
	all := []source.Query{
		events.Selection{Namespace: metav1.NamespaceDefault, Kind: "Node"}.Query(),
		events.Selection{Namespace: metav1.NamespaceSystem, Kind: "Node"}.Query(),
		events.Selection{Namespace: metav1.NamespaceSystem, Kind: "ConfigMap"}.Query(),
	}
	return slices.DeleteFunc(all, func(query source.Query) bool { return target.CoversNamespace(query.Namespace) })
}
