package aggregated

import (
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// metricGroups names the API that each type of an autoscaler's metrics comes from.
var metricGroups = map[autoscalingv2.MetricSourceType]string{
	autoscalingv2.ResourceMetricSourceType: "metrics.k8s.io", autoscalingv2.ContainerResourceMetricSourceType: "metrics.k8s.io",
	autoscalingv2.PodsMetricSourceType: "custom.metrics.k8s.io", autoscalingv2.ObjectMetricSourceType: "custom.metrics.k8s.io",
	autoscalingv2.ExternalMetricSourceType: "external.metrics.k8s.io",
}

// WithEffects adds what the API breaks to its finding, and to its remedies the
// nudges that free the namespaces at once.
func (i *Inspector) WithEffects(ctx context.Context, finding v1.Finding) v1.Finding {
	version := VersionOf(finding.Subject)
	held, blind := i.terminatingNamespaces(ctx), i.autoscalers(ctx, version.Group)
	finding.Affected = slices.Concat(finding.Affected, held, blind)
	effects := []string{"no namespace can finish being deleted"}
	if len(held) > 0 {
		effects[0] = "it holds " + text.Names(held)
	}
	if len(blind) > 0 {
		effects = append(effects, fmt.Sprintf("%s cannot scale", text.Some(lists.Map(blind, text.Place))))
	}
	if version.Group == "metrics.k8s.io" {
		effects = append(effects, "`kubectl top` fails")
	}
	finding.Effects = append(slices.Clone(finding.Effects), effects...)
	finding.Verify = slices.Concat(finding.Verify, lists.Map(held, func(namespace v1.ObjectRef) v1.Check { return verify.Unblocked(namespace, version) }))
	finding.Remedies = lists.Map(finding.Remedies, func(remedy v1.Remedy) v1.Remedy {
		if len(remedy.Actions) > 0 && len(held) > 0 {
			// A nudge is lost unless the API works by then.
			remedy.Actions = slices.Concat(remedy.Actions, []v1.Action{awaitDiscovery(finding.Subject)}, lists.Map(held, action.Nudge))
		}
		return remedy
	})
	return finding
}

func awaitDiscovery(api v1.ObjectRef) v1.Action {
	step := action.AwaitRepairs(verify.Discovered(api))
	step.Summary = "wait until discovery works"
	return step
}

func (i *Inspector) terminatingNamespaces(ctx context.Context) []v1.ObjectRef {
	var held []v1.ObjectRef
	query := source.Query{Type: source.Namespaces}
	i.Gaps.Add(query.String(), source.Each(ctx, i.Source, query, func(namespace *corev1.Namespace) {
		if namespace.DeletionTimestamp != nil && slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
			held = append(held, source.Namespaces.Ref(namespace))
		}
	}))
	return held
}

func (i *Inspector) autoscalers(ctx context.Context, group string) []v1.ObjectRef {
	types, err := i.Source.Types(ctx)
	if err != nil || !slices.Contains(storesNothing, group) {
		return nil
	}
	query := source.Query{Type: source.PodAutoscalers.At("v2")}
	if served, _ := types.Lookup(query.Type.GroupResource()); !slices.Contains(served.Versions, "v2") {
		query.Type = query.Type.At("v2beta2")
	}
	type autoscaler struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Metrics []autoscalingv2.MetricSpec `json:"metrics"`
		} `json:"spec"`
	}
	var blind []v1.ObjectRef
	i.Gaps.Add(query.String(), source.Each(ctx, i.Source, query, func(found *autoscaler) {
		if slices.ContainsFunc(found.Spec.Metrics, func(metric autoscalingv2.MetricSpec) bool { return metricGroups[metric.Type] == group }) {
			blind = append(blind, query.Type.Ref(&found.Metadata))
		}
	}))
	return blind
}
