package finalizers

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// podScan takes part in triage's scan of all pods. Alone, this diagnosis lists only their metadata.
var podScan = &diagnosis.PodScan[*keptPods]{
	NewVisitor: func(ctx context.Context, env *diagnosis.Env, _ source.Query) *keptPods {
		return &keptPods{keep: (&reader{Env: env}).listNamespaces(ctx).keeper()}
	},
}

type keptPods struct {
	keep    keeper
	objects []*object
}

// Visit implements diagnosis.PodVisitor.
func (k *keptPods) Visit(pod *corev1.Pod) {
	if o := k.keep(&source.Pods, &pod.ObjectMeta); o != nil {
		k.objects = append(k.objects, o)
	}
}

func (r *reader) sharedPods(ctx context.Context) ([]*object, error) {
	kept, finish := podScan.Start(ctx, r.Env, source.Query{})
	err := finish()
	r.Gaps.Add(source.Pods.String(), err)
	return kept.objects, err
}
