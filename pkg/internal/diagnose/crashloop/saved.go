package crashloop

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/crash"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// saved takes each pod in the files for one that was asked about, as somebody chose to save it.
func saved(ctx context.Context, inspector *crash.Inspector, env *diagnosis.Env) (diagnosis.Result, error) {
	var result diagnosis.Result
	scope := env.Scope
	query := source.Query{Type: source.Pods, Namespace: scope.Namespace, Labels: scope.Selector}
	if scope.Name != "" {
		if of, err := podTypes.Resolve(scope.Type); err != nil || !of.Is(source.Pods) {
			return result, fmt.Errorf("saved pods cannot be looked up by their %s: name a pod, or nothing", scope.Type)
		}
		query.Fields = "metadata.name=" + scope.Name
	}
	pods, err := source.All[corev1.Pod](ctx, env.Source, query)
	if err != nil {
		return result, err
	} else if len(pods) == 0 {
		return result, fmt.Errorf("no pod in %s fits that name, namespace or selector", text.Some(scope.Files))
	}
	var containers []crash.Container
	var ended []string
	for _, pod := range pods {
		// The kubelet gives a reason only where it has ended the pod itself.
		if pod.DeletionTimestamp != nil || (pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "") {
			ended = append(ended, text.Name(source.Pods.Ref(pod)))
		} else {
			containers = append(containers, crash.Unwell([]*corev1.Pod{pod}, env.Source.Now())...)
		}
	}
	result.Findings = inspector.Explain(ctx, containers)
	if len(ended) > 0 {
		result.Notes = []string{"Something other than a crash ended " + text.Some(ended) + ". To see what: " + shell.WhyEvicted(scope.Files)}
	}
	return result, nil
}

var podTypes = &source.Types{Served: []source.Served{{Type: source.Pods, Aliases: []string{"po"}, Versions: []string{"v1"}}}}
