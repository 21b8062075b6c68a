package finalizers

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/conversion"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// reader reads objects' metadata, each list once, and around dead conversion webhooks.
type reader struct {
	*diagnosis.Env
	types    *source.Types
	excluded map[schema.GroupResource]bool
	// isWide means that one scan of the cluster serves every namespace.
	isWide bool

	all        memo.Value[*listing]
	outside    memo.Value[*listing]
	inside     memo.Map[string, *listing]
	namespaces memo.Value[listedNamespaces]
	namespace  memo.Map[string, readNamespace]
	faults     sync.Map // by group and resource
}

// listing is the result of a scan.
type listing struct {
	objects     []*object
	byNamespace map[string][]*object
	byOwner     map[string][]*object
	// unread holds the types that were not listed. The error is nil for an excluded one.
	unread map[source.Type]error
	byUID  memo.Value[map[string]*object]
}

// find returns nil if the scan has not kept the object.
func (c *listing) find(uid string) *object {
	return c.byUID.Get(func() map[string]*object {
		index := make(map[string]*object, len(c.objects))
		for _, o := range c.objects {
			index[o.uid] = o
		}
		return index
	})[uid]
}

// hasFailedList does not count the types that were left out on purpose.
func (c *listing) hasFailedList() bool {
	for _, err := range c.unread {
		if err != nil {
			return true
		}
	}
	return false
}

type listedNamespaces struct {
	items []*corev1.Namespace
	err   error
}

type readNamespace struct {
	*corev1.Namespace
	err error
}

// everything scans the cluster.
func (r *reader) everything(ctx context.Context) *listing {
	return r.all.Get(func() *listing {
		return r.take(ctx, "", func(source.Served) bool { return true }, r.listNamespaces(ctx).keeper())
	})
}

// keeper is for a scan of the cluster. Of the objects in active namespaces, it
// keeps only those that are being deleted or have an owner.
func (listed listedNamespaces) keeper() keeper {
	isActive := map[string]bool{"": true}
	for _, namespace := range listed.items {
		isActive[namespace.Name] = namespace.DeletionTimestamp == nil
	}
	return func(of *source.Type, meta *metav1.ObjectMeta) *object {
		switch {
		case meta.DeletionTimestamp != nil || (listed.err == nil && !isActive[meta.Namespace]):
			return newObject(of, meta)
		case len(meta.OwnerReferences) > 0 && len(meta.Finalizers) > 0 && of.IsAddOn():
			return newObject(of, meta) // its field managers help to find its controller
		case len(meta.OwnerReferences) > 0:
			return sketch(of, meta)
		default:
			return nil
		}
	}
}

func (r *reader) clusterScoped(ctx context.Context) *listing {
	return r.outside.Get(func() *listing {
		return r.take(ctx, "", func(served source.Served) bool { return !served.Namespaced }, newObject)
	})
}

// contents covers at least this namespace.
func (r *reader) contents(ctx context.Context, namespace string) *listing {
	if r.isWide || namespace == "" {
		return r.everything(ctx)
	}
	return r.wholeNamespace(ctx, namespace)
}

// wholeNamespace has every object in it, and no other.
func (r *reader) wholeNamespace(ctx context.Context, namespace string) *listing {
	return r.inside.Get(namespace, func() *listing {
		return r.take(ctx, namespace, func(served source.Served) bool { return served.Namespaced }, newObject)
	})
}

// outsideNamespaces covers at least the cluster-scoped types.
func (r *reader) outsideNamespaces(ctx context.Context) *listing {
	if r.isWide {
		return r.everything(ctx)
	}
	return r.clusterScoped(ctx)
}

type keeper func(*source.Type, *metav1.ObjectMeta) *object

func (r *reader) take(ctx context.Context, namespace string, isWanted func(source.Served) bool, keep keeper) *listing {
	for version, err := range r.types.Failed {
		r.Gaps.Add("the types of "+version.String(), err)
	}
	types := lists.Filter(r.types.Deletable(), isWanted)
	found, errs := make([][]*object, len(types)), make([]error, len(types))
	parallel.AllAtOnce(len(types), func(i int) {
		if !r.excluded[types[i].GroupResource()] {
			found[i], errs[i] = r.list(ctx, types[i], namespace, keep)
		}
	})
	result := &listing{byNamespace: map[string][]*object{}, byOwner: map[string][]*object{}, unread: map[source.Type]error{}}
	for i, served := range types {
		if errs[i] != nil || r.excluded[served.GroupResource()] {
			result.unread[served.Type] = errs[i]
		}
		for _, o := range found[i] {
			result.objects = append(result.objects, o)
			result.byNamespace[o.namespace] = append(result.byNamespace[o.namespace], o)
			for _, owner := range o.owners {
				result.byOwner[owner.uid] = append(result.byOwner[owner.uid], o)
			}
		}
	}
	return result
}

// instances lists one type.
func (r *reader) instances(ctx context.Context, of source.Type, namespace string) ([]*object, error) {
	return r.list(ctx, r.served(of), namespace, newObject)
}

func (r *reader) served(of source.Type) source.Served {
	served, _ := r.types.Lookup(of.GroupResource())
	served.Type = of
	return served
}

func (r *reader) list(ctx context.Context, served source.Served, namespace string, keep keeper) ([]*object, error) {
	var objects []*object
	if served.Is(source.Namespaces) {
		listed := r.listNamespaces(ctx)
		return lists.Map(listed.items, func(n *corev1.Namespace) *object { return newObject(&source.Namespaces, &n.ObjectMeta) }), listed.err
	}
	if !served.Namespaced {
		namespace = ""
	}
	if served.Is(source.Pods) && namespace == "" && r.InTriage { // which only the scan of everything asks for
		return r.sharedPods(ctx)
	}
	err := r.readAround(ctx, served, func(of source.Type) error {
		objects = nil
		return source.EachMetadata(ctx, source.Optional(r.Source), source.Query{Type: of, Namespace: namespace}, func(meta *metav1.ObjectMeta) {
			if o := keep(&of, meta); o != nil {
				objects = append(objects, o)
			} else if r.Scope.Selector != "" {
				r.Selects(meta.Labels) // a sound object that is selected still shows that the selector is no typo
			}
		})
	})
	if source.IsAbsent(err) { // the type went after discovery
		return nil, nil
	}
	r.Gaps.Add(source.Query{Type: served.Type, Namespace: namespace}.String(), err)
	return objects, err
}

func (r *reader) get(ctx context.Context, of source.Type, namespace, name string) (*object, error) {
	var found *object
	err := r.readAround(ctx, r.served(of), func(of source.Type) error {
		read, err := source.Get[metav1.PartialObjectMetadata](ctx, source.Optional(r.Source), of.Named(namespace, name))
		if err == nil {
			found = newObject(&of, &read.ObjectMeta)
		}
		return err
	})
	return found, err
}

// readAround leaves it to the caller to make a gap of its error: a read that failed first may be made up for.
func (r *reader) readAround(ctx context.Context, served source.Served, read func(source.Type) error) error {
	err := read(served.Type)
	if fault := r.noteFault(ctx, served, err); fault != nil {
		return fault.ReadAround(served.Version, read)
	}
	return err
}

func (r *reader) noteFault(ctx context.Context, served source.Served, err error) *conversion.Fault {
	fault := conversion.Inspect(ctx, r.Source, served, err)
	if fault != nil {
		r.faults.LoadOrStore(served.GroupResource(), fault)
	}
	return fault
}

// faultOf returns nil unless a read of the type has run into a dead conversion webhook.
func (r *reader) faultOf(of source.Type) *conversion.Fault {
	stored, _ := r.faults.Load(of.GroupResource())
	fault, _ := stored.(*conversion.Fault)
	return fault
}

func (r *reader) listNamespaces(ctx context.Context) listedNamespaces {
	return r.namespaces.Get(func() listedNamespaces {
		items, err := source.All[corev1.Namespace](ctx, r.Source, source.Query{Type: source.Namespaces})
		r.Gaps.Add(source.Namespaces.String(), err)
		for _, item := range items {
			r.namespace.Get(item.Name, func() readNamespace { return readNamespace{Namespace: item} })
		}
		return listedNamespaces{items, err}
	})
}

// readNamespace asks for a namespace that no list has shown, as it may be newer than the list.
func (r *reader) readNamespace(ctx context.Context, name string) readNamespace {
	return r.namespace.Get(name, func() readNamespace {
		ref := source.Namespaces.Named("", name)
		namespace, err := source.Get[corev1.Namespace](ctx, r.Source, ref)
		if !source.IsAbsent(err) {
			r.Gaps.Add(text.Name(ref), err)
		}
		return readNamespace{namespace, err}
	})
}

func (r *reader) isMissing(ctx context.Context, namespace string) bool {
	return source.IsAbsent(r.readNamespace(ctx, namespace).err)
}

func (r *reader) isUnreadable(ctx context.Context, namespace string) bool {
	return r.readNamespace(ctx, namespace).err != nil && !r.isMissing(ctx, namespace)
}

// terminating returns the namespace if it is being deleted, or nil.
func (r *reader) terminating(ctx context.Context, name string) *corev1.Namespace {
	if name == "" {
		return nil
	}
	if namespace := r.readNamespace(ctx, name); namespace.err == nil && namespace.DeletionTimestamp != nil {
		return namespace.Namespace
	}
	return nil
}
