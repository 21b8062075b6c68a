// Package workload finds what runs in a cluster, and how it is doing.
package workload

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Workload is a Deployment, StatefulSet or DaemonSet, or a pod that belongs to none.
type Workload struct {
	Ref     v1.ObjectRef
	Account rbac.Account
	// Labels are those of its pods.
	Labels map[string]string
	// Images are repositories, without tag or digest.
	Images []string
	// Programs are the base names of its images and commands.
	Programs []string
	// Containers are the names of its containers.
	Containers  []string
	Created     time.Time
	HelmRelease string
	ManagedBy   string
	// Watch is the namespaces that it is told to watch, if it is an operator.
	Watch Watch

	isScaledToZero bool
	isDeleting     bool
	selector       labels.Selector
	pod            *corev1.Pod
}

func describe(of source.Type, object *metav1.ObjectMeta, podLabels map[string]string, spec *corev1.PodSpec) Workload {
	found := Workload{
		Ref: of.Ref(object), Labels: podLabels, Created: object.CreationTimestamp.Time, isDeleting: object.DeletionTimestamp != nil,
		Account:     rbac.Account{Namespace: object.Namespace, Name: cmp.Or(spec.ServiceAccountName, "default")},
		HelmRelease: managedby.HelmRelease(object), ManagedBy: managedby.Of(object), Watch: watchOf(object.Namespace, spec),
	}
	for _, container := range spec.Containers {
		repository := Repository(container.Image)
		found.Containers = append(found.Containers, container.Name)
		found.Images = append(found.Images, repository)
		found.Programs = append(found.Programs, path.Base(repository))
		if len(container.Command) > 0 {
			found.Programs = append(found.Programs, path.Base(container.Command[0]))
		}
	}
	return found
}

func templated(of source.Type, object *metav1.ObjectMeta, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) Workload {
	found := describe(of, object, template.Labels, &template.Spec)
	found.isScaledToZero = replicas != nil && *replicas == 0
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		parsed = labels.SelectorFromSet(template.Labels)
	}
	found.selector = parsed
	return found
}

// Repository is an image without its tag and digest.
func Repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// Inventory reads each list once. It is safe for concurrent use.
type Inventory struct {
	from   source.Source
	gaps   *source.Gaps
	all    memo.Value[listing[Workload]]
	bare   memo.Value[listing[Workload]]
	pods   memo.Map[source.Query, listing[*corev1.Pod]]
	owners memo.Map[v1.ObjectRef, Owner]
}

type listing[T any] struct {
	items    []T
	complete bool
}

// NewInventory returns an inventory that has read nothing yet.
func NewInventory(from source.Source, gaps *source.Gaps) *Inventory {
	return &Inventory{from: from, gaps: gaps}
}

// All returns the workloads of every namespace, and whether all could be read.
func (i *Inventory) All(ctx context.Context) ([]Workload, bool) {
	all := i.all.Get(func() listing[Workload] {
		types := [...]source.Type{source.Deployments, source.StatefulSets, source.DaemonSets}
		var found [len(types)][]Workload
		var failed [len(types)]bool
		parallel.Each(len(types), func(k int) {
			err := i.list(ctx, types[k], func(w Workload) { found[k] = append(found[k], w) })
			failed[k] = i.gaps.Add(types[k].String(), err)
		})
		return listing[Workload]{slices.Concat(found[:]...), !slices.Contains(failed[:], true)}
	})
	return all.items, all.complete
}

func (i *Inventory) list(ctx context.Context, of source.Type, add func(Workload)) error {
	query := source.Query{Type: of}
	switch of {
	case source.Deployments:
		return source.Each(ctx, i.from, query, func(d *appsv1.Deployment) {
			add(templated(of, &d.ObjectMeta, d.Spec.Replicas, d.Spec.Selector, &d.Spec.Template))
		})
	case source.StatefulSets:
		return source.Each(ctx, i.from, query, func(s *appsv1.StatefulSet) {
			add(templated(of, &s.ObjectMeta, s.Spec.Replicas, s.Spec.Selector, &s.Spec.Template))
		})
	default:
		return source.Each(ctx, i.from, query, func(d *appsv1.DaemonSet) {
			add(templated(of, &d.ObjectMeta, nil, d.Spec.Selector, &d.Spec.Template))
		})
	}
}

// Pods returns the pods that the query selects, and whether they could be read.
func (i *Inventory) Pods(ctx context.Context, query source.Query) ([]*corev1.Pod, bool) {
	query.Type = source.Pods
	pods := i.pods.Get(query, func() listing[*corev1.Pod] {
		items, err := source.All[corev1.Pod](ctx, i.from, query)
		return listing[*corev1.Pod]{items, !i.gaps.Add(query.String(), err)}
	})
	return pods.items, pods.complete
}

// Loose returns the selected pods that belong to none of All, each as a workload.
func (i *Inventory) Loose(ctx context.Context, query source.Query) ([]Workload, bool) {
	pods, complete := i.Pods(ctx, query)
	all, _ := i.All(ctx)
	var loose []Workload
	for _, pod := range pods {
		if !isCovered(pod, all) {
			found := describe(source.Pods, &pod.ObjectMeta, pod.Labels, &pod.Spec)
			found.pod = pod
			loose = append(loose, found)
		}
	}
	return loose, complete
}

// Bare returns every running pod that belongs to none of All, each as a workload.
// The server leaves out the others, by the labels that their controllers give them.
func (i *Inventory) Bare(ctx context.Context) ([]Workload, bool) {
	bare := i.bare.Get(func() listing[Workload] {
		all, _ := i.All(ctx)
		query := source.Query{
			Type: source.Pods, Fields: "status.phase=" + string(corev1.PodRunning),
			Labels: "!" + appsv1.DefaultDeploymentUniqueLabelKey + ",!" + appsv1.ControllerRevisionHashLabelKey,
		}
		var found []Workload
		err := source.Each(ctx, i.from, query, func(pod *corev1.Pod) {
			if !isCovered(pod, all) {
				found = append(found, describe(source.Pods, &pod.ObjectMeta, pod.Labels, &pod.Spec))
			}
		})
		return listing[Workload]{found, !i.gaps.Add(query.String(), err)}
	})
	return bare.items, bare.complete
}

func isCovered(pod *corev1.Pod, all []Workload) bool {
	return slices.ContainsFunc(all, func(w Workload) bool {
		return w.Ref.Namespace == pod.Namespace && w.selector.Matches(labels.Set(pod.Labels))
	})
}

// Start is the remedy that scales a workload up from zero. It is never
// automatic: somebody may have stopped it to save data.
func Start(name string, stopped Workload) v1.Remedy {
	summary := "scale " + text.Place(stopped.Ref) + " to 1 replica"
	return v1.Remedy{
		Name: name, Summary: summary + ", unless it was stopped on purpose",
		Actions: []v1.Action{action.Patch(stopped.Ref, "/spec/replicas", fieldpath.JSON(0), fieldpath.JSON(1), summary)},
		Notes:   managedby.Notes(stopped.ManagedBy, "replicas: 1"),
	}
}
