package workload

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Target is the object that the user named.
type Target struct {
	Ref v1.ObjectRef
	// Object is nil if it is absent, or could not be read, which is a gap.
	Object   *unstructured.Unstructured
	IsAbsent bool
}

// Target reads the scope's named object.
func (i *Inventory) Target(ctx context.Context, scope v1.Scope) (Target, error) {
	of := source.Pods
	if scope.Type != of.Resource { // the usual case need not wait for discovery
		types, err := i.from.Types(ctx)
		if err == nil {
			of, err = types.Resolve(scope.Type)
		}
		if err != nil {
			return Target{}, err
		}
	}
	if of.Namespaced && scope.AllNamespaces {
		return Target{}, errors.New("a named object needs its namespace: use -n instead of -A")
	}
	ref := of.Named(scope.Namespace, scope.Name)
	object, err := source.Get[unstructured.Unstructured](ctx, i.from, ref)
	switch {
	case errors.Is(err, source.ErrBadName):
		return Target{}, err
	case source.IsAbsent(err):
		return Target{Ref: ref, IsAbsent: true}, nil
	case i.gaps.Add(text.Place(ref), err):
		return Target{Ref: ref}, nil
	default:
		return Target{Ref: of.Ref(object), Object: object}, nil
	}
}

// PodsOf returns the pods that a target is, selects or owns, and whether they could be read.
func (i *Inventory) PodsOf(ctx context.Context, target Target) ([]*corev1.Pod, bool) {
	of, query := source.TypeOf(target.Ref), source.Query{Namespace: target.Ref.Namespace}
	selector, selects := SelectorOf(target.Object)
	switch {
	case of.Is(source.Pods):
		query.Fields = "metadata.name=" + target.Ref.Name
	case of.Is(source.Namespaces):
		query.Namespace = target.Ref.Name
	case of.Is(source.Nodes):
		query.Fields = "spec.nodeName=" + target.Ref.Name
	case of.Is(source.ServiceAccounts):
		query.Fields = "spec.serviceAccountName=" + target.Ref.Name
	case selects && !of.IsAddOn():
		query.Labels = selector.String()
	default:
		pods, complete := i.Pods(ctx, query)
		return lists.Filter(pods, func(pod *corev1.Pod) bool { return i.descendsFrom(ctx, pod, target.Ref) }), complete
	}
	return i.Pods(ctx, query)
}

func (i *Inventory) descendsFrom(ctx context.Context, pod *corev1.Pod, ancestor v1.ObjectRef) bool {
	isAncestor := func(owner metav1.OwnerReference) bool { return string(owner.UID) == ancestor.UID }
	top := i.Top(ctx, pod)
	return top.Ref.UID == ancestor.UID || slices.ContainsFunc(slices.Concat(pod.OwnerReferences, top.Meta.OwnerReferences), isAncestor)
}

// SelectorOf returns the selector of a workload's or a Service's pods, if it has one.
func SelectorOf(object *unstructured.Unstructured) (labels.Selector, bool) {
	if plain, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector"); len(plain) > 0 {
		return labels.SelectorFromSet(plain), true
	}
	fields, _, _ := unstructured.NestedMap(object.Object, "spec", "selector")
	var parsed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &parsed) != nil {
		return nil, false
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed)
	return selector, err == nil && !selector.Empty()
}
