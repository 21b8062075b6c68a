// Package clusterautoscaler finds cluster-autoscaler, and reads its flags and
// its traces as it means them.
package clusterautoscaler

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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Installation is one autoscaler.
type Installation struct {
	workload.Owner
	// Container is the template's.
	Container corev1.Container
	Flags     Flags
	// Version is nil if the image does not tell it.
	Version *version.Version
	// Pods are those that have not ended. HasPods is false if they could not be read.
	Pods               []*corev1.Pod
	HasPods, IsStopped bool
}

// DefaultProvisionTime is that of an autoscaler without --max-node-provision-time.
const DefaultProvisionTime = 15 * time.Minute

// ProvisionTime is how long it gives an instance to join its cluster.
func (i *Installation) ProvisionTime() time.Duration {
	if wait, err := time.ParseDuration(i.Flags.Value("max-node-provision-time", "")); err == nil {
		return wait
	}
	return DefaultProvisionTime
}

func containerIn(spec *corev1.PodSpec) (corev1.Container, bool) {
	for _, container := range spec.Containers {
		if addon.NameOf(container.Image) == addon.Autoscaler || (len(container.Command) > 0 && path.Base(container.Command[0]) == addon.Autoscaler) {
			return container, true
		}
	}
	return corev1.Container{}, false
}

func isAutoscaler(w workload.Workload) bool {
	return slices.Contains(w.Programs, addon.Autoscaler) ||
		slices.ContainsFunc(w.Images, func(image string) bool { return addon.NameOf(image) == addon.Autoscaler })
}

// Find looks everywhere. For a user who may not, it tries kube-system and the given namespace.
func Find(ctx context.Context, from source.Source, inventory *workload.Inventory, gaps *source.Gaps, namespace string) (found []*Installation) {
	all, isComplete := inventory.All(ctx)
	if isComplete && !slices.ContainsFunc(all, isAutoscaler) {
		all, _ = inventory.Loose(ctx, source.Query{Namespace: metav1.NamespaceSystem}) // such as a static pod
	}
	refs := lists.Map(lists.Filter(all, isAutoscaler), func(w workload.Workload) v1.ObjectRef { return w.Ref })
	if !isComplete {
		refs = append(refs, deploymentsIn(ctx, from, metav1.NamespaceSystem)...)
		if namespace != "" && namespace != metav1.NamespaceSystem {
			refs = append(refs, deploymentsIn(ctx, from, namespace)...)
		}
	}
	for _, ref := range lists.Unique(refs) {
		if installation := read(ctx, from, inventory, gaps, ref); installation != nil {
			found = append(found, installation)
		}
	}
	return found
}

// deploymentsIn makes up for a list that failed, which is a gap already.
func deploymentsIn(ctx context.Context, from source.Source, namespace string) (refs []v1.ObjectRef) {
	query := source.Query{Type: source.Deployments, Namespace: namespace}
	_ = source.Each(ctx, source.Optional(from), query, func(deployment *appsv1.Deployment) {
		if _, isOne := containerIn(&deployment.Spec.Template.Spec); isOne {
			refs = append(refs, source.Deployments.Ref(deployment))
		}
	})
	return refs
}

func read(ctx context.Context, from source.Source, inventory *workload.Inventory, gaps *source.Gaps, ref v1.ObjectRef) *Installation {
	object, err := source.Get[unstructured.Unstructured](ctx, from, ref)
	if source.IsAbsent(err) || gaps.Add(text.Place(ref), err) {
		return nil
	}
	pods, isComplete := inventory.PodsOf(ctx, workload.Target{Ref: ref, Object: object})
	replicas, isScaled, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	i := &Installation{HasPods: isComplete, IsStopped: isScaled && replicas == 0}
	i.Pods = lists.Filter(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !workload.IsFinished(pod) })
	switch {
	case !source.TypeOf(ref).Is(source.Pods):
		i.Owner = inventory.Owner(ctx, ref)
	case len(i.Pods) == 0:
		return nil
	default:
		i.Owner = workload.Owner{Ref: ref, Meta: &pods[0].ObjectMeta, Template: &corev1.PodTemplateSpec{Spec: pods[0].Spec}}
	}
	if i.Template == nil {
		gaps.Note(v1.Gap{What: text.Place(ref), Reason: v1.GapUnavailable, Detail: "it changed or failed while it was read"})
		return nil
	}
	i.Container, _ = containerIn(&i.Template.Spec)
	i.Flags = FlagsOf(i.Container)
	if verdict, isKnown := addon.Judge(i.Container, "", 0); isKnown {
		i.Version = verdict.Version
	}
	return i
}

// IsOnAWS is false for every other cloud, of which only the version and the pods are checked.
func (i *Installation) IsOnAWS() bool { return i.Flags.Value("cloud-provider", "") == "aws" }

// Discovery is the template's.
func (i *Installation) Discovery() Discovery { return i.Flags.Discovery(i.Version) }

// OldPods run with another discovery than the template's.
func (i *Installation) OldPods() []*corev1.Pod {
	return lists.Filter(i.Pods, func(pod *corev1.Pod) bool { return i.discoveryOf(pod).String() != i.Discovery().String() })
}

// Discoveries are the template's and those of its pods.
func (i *Installation) Discoveries() []Discovery {
	return append(lists.Map(i.OldPods(), i.discoveryOf), i.Discovery())
}

func (i *Installation) discoveryOf(pod *corev1.Pod) Discovery {
	container, _ := workload.ContainerOf(&pod.Spec, i.Container.Name)
	return FlagsOf(container).Discovery(i.Version)
}

// Place is where it looks for groups, as far as its environment tells. Its own region comes before that of the nodes.
func (i *Installation) Place(nodeRegion string) aws.Place {
	variables := map[string]string{}
	containers := []corev1.Container{i.Container}
	for _, pod := range i.Pods {
		container, _ := workload.ContainerOf(&pod.Spec, i.Container.Name)
		containers = append(containers, container)
	}
	for _, container := range containers {
		for _, variable := range container.Env {
			if !strings.Contains(variable.Value, "$") {
				variables[variable.Name] = cmp.Or(variables[variable.Name], variable.Value)
			}
		}
	}
	var place aws.Place
	if role, err := iam.ParseRole(variables["AWS_ROLE_ARN"]); err == nil {
		place = aws.PlaceOf(role)
	}
	place.Region = cmp.Or(variables["AWS_REGION"], variables["AWS_DEFAULT_REGION"], nodeRegion)
	return place
}
