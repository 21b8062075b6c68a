package declared

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Overheard learns, from the lists of metadata that others make, which custom
// types are worth a list of whole objects. Most are empty, or keep no status.
type Overheard struct {
	mutex  sync.Mutex
	byType map[schema.GroupResource]TypeSummary
	// changed is signalled with each list, and at the end.
	changed *sync.Cond
	isOver  bool
}

// TypeSummary is what one list of metadata showed.
type TypeSummary struct {
	// Version is the one that was listed. It is not the preferred one behind a dead conversion webhook.
	Version string
	Objects int
	// MayHaveStatus is false if the managed fields show that nobody wrote a status.
	MayHaveStatus bool
	Err           error
}

// Summary waits for a good list of the whole type, or else for End. It returns false if nobody tried one.
func (o *Overheard) Summary(of source.Type) (TypeSummary, bool) {
	if o == nil {
		return TypeSummary{}, false
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for {
		summary, isKnown := o.byType[of.GroupResource()]
		if o.isOver || (isKnown && summary.Err == nil) {
			return summary, isKnown
		}
		o.changed.Wait()
	}
}

// End says that the others will list no more.
func (o *Overheard) End() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.isOver = true
	o.changed.Broadcast()
}

// Listen returns a source whose lists of this namespace, or of all, are overheard.
func (o *Overheard) Listen(to source.Source, namespace string) source.Source {
	o.byType, o.changed = map[schema.GroupResource]TypeSummary{}, sync.NewCond(&o.mutex)
	return listener{to, o, namespace}
}

type listener struct {
	source.Source
	overheard *Overheard
	namespace string
}

func (l listener) List(ctx context.Context, query source.Query, visit func(source.Decode) error) error {
	whole := source.Query{Type: query.Type, Form: source.FormMetadata}
	if query.Type.Namespaced {
		whole.Namespace = l.namespace
	}
	if query != whole || !query.Type.IsAddOn() {
		return l.Source.List(ctx, query, visit)
	}
	summary := TypeSummary{Version: query.Type.Version}
	summary.Err = l.Source.List(ctx, query, func(decode source.Decode) error {
		return visit(func(into any) error {
			err := decode(into)
			summary.Objects++
			object, isMetadata := into.(*metav1.PartialObjectMetadata)
			if !isMetadata || len(object.ManagedFields) == 0 || StatusWriter(object) != "" {
				summary.MayHaveStatus = true
			}
			return err
		})
	})
	l.overheard.mutex.Lock()
	defer l.overheard.mutex.Unlock()
	l.overheard.byType[query.Type.GroupResource()] = summary
	l.overheard.changed.Broadcast()
	return summary.Err
}
