package capture

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/stored"
)

// question is a list as it was asked for.
type question struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Labels    string `json:"labels,omitempty"`
	Fields    string `json:"fields,omitempty"`
	Limit     int    `json:"limit,omitempty"`
}

func questionOf(query source.Query) question {
	if !query.Type.Namespaced {
		query.Namespace = ""
	}
	return question{query.Type.Group, query.Type.Version, query.Type.Resource, query.Namespace, query.Labels, query.Fields, query.Limit}
}

func (q question) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: q.Group, Version: q.Version, Resource: q.Resource}
}

func (q question) covers(other question) bool {
	return q.Labels == "" && q.Fields == "" && q.Limit == 0 && (q.Namespace == "" || q.Namespace == other.Namespace)
}

// list holds the objects that arrived before its failure, if it had one.
type list struct {
	question
	Failure *failure `json:"failure,omitempty"`

	objects stored.Objects
}

func (l *list) add(content json.RawMessage) error {
	return l.objects.Add(l.resource().GroupResource(), content)
}

func (c *Capture) keep(l *list) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lists[l.resource()] = append(c.lists[l.resource()], l)
}

func (c *Capture) find(q question, suits func(*list) bool) *list {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	if i := slices.IndexFunc(c.lists[q.resource()], suits); i >= 0 {
		return c.lists[q.resource()][i]
	}
	return nil
}

func (c *Capture) whole(q question) *list {
	return c.find(q, func(l *list) bool { return l.covers(q) && l.Failure == nil })
}

// lacking says why there is no answer. That a wider list failed says nothing sure of a narrower read.
func (c *Capture) lacking(ctx context.Context, q question) error {
	if failed := c.find(q, func(l *list) bool { return l.covers(q) && l.Failure != nil }); failed != nil {
		return &source.WiderListError{Message: failed.Failure.Message}
	}
	name := q.resource().GroupResource()
	if types, err := c.Types(ctx); err == nil && types.Failed[q.resource().GroupVersion()] == nil {
		if served, _ := types.Lookup(name); !slices.Contains(served.Versions, q.Version) {
			return apierrors.NewNotFound(name, "")
		}
	}
	return source.ErrNotCaptured
}

// List implements source.Source.
func (c *Capture) List(ctx context.Context, query source.Query, visit func(source.Decode) error) error {
	q := questionOf(query)
	found := cmp.Or(c.whole(q), c.find(q, func(l *list) bool { return l.question == q }))
	if found == nil && c.origin == nil {
		return c.lacking(ctx, q)
	} else if found == nil {
		found = c.takeList(ctx, query)
	}
	selected, err := found.selection(query)
	if err != nil {
		return err
	}
	if err := stored.Visit(selected, visit); err != nil {
		return err
	}
	return found.Failure.err()
}

func (l *list) selection(query source.Query) ([]json.RawMessage, error) {
	if l.question == questionOf(query) {
		return l.objects.All(), nil
	}
	return l.objects.Select(query)
}

// hasOnlyMetadata is true of the types whose content is never fetched in bulk.
func hasOnlyMetadata(of source.Type) bool { return of.Is(source.Secrets) || of.Is(source.ConfigMaps) }

// Get implements source.Source.
func (c *Capture) Get(ctx context.Context, ref v1.ObjectRef, into any) error {
	of := source.TypeOf(ref)
	q := questionOf(source.Query{Type: of, Namespace: ref.Namespace})
	if all := c.whole(q); all != nil {
		found := all.objects.Named(ref.Namespace, ref.Name)
		if found == nil {
			return apierrors.NewNotFound(of.GroupResource(), ref.Name)
		}
		if _, wantsMetadata := into.(metav1.Object); !hasOnlyMetadata(of) || (wantsMetadata && !isTyped(into)) {
			return json.Unmarshal(found, into)
		}
	}
	key := []string{"get", ref.APIVersion, ref.Resource, ref.Namespace, ref.Name}
	err := c.ask(into, func(origin *Origin) (any, error) {
		return c.redacted(of, func(into any) error { return origin.Source.Get(ctx, ref, into) })
	}, key...)
	if err == source.ErrNotCaptured { //nolint:errorlint // only ask's own
		return c.lacking(ctx, q)
	}
	return err
}

// isTyped is true of a Secret or a ConfigMap, whose reader wants its keys.
func isTyped(into any) bool {
	_, isMetadata := into.(*metav1.PartialObjectMetadata)
	_, isProtobuf := into.(source.Protobuf)
	return isProtobuf && !isMetadata
}
