// Package shared lets several diagnoses that run at once read a cluster once.
package shared

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
)

// Source remembers the answers of another.
type Source struct {
	source.Source
	lists   memo.Map[source.Query, list]
	objects memo.Map[v1.ObjectRef, list]
	probes  memo.Map[[2]string, error]
}

// New wraps a source that remembers its own discovery.
func New(from source.Source) *Source { return &Source{Source: from} }

// encoded is an object as the server sent it, which takes less room than a decoded one.
type encoded struct {
	content    []byte
	isProtobuf bool
}

func (e *encoded) Unmarshal(content []byte) error {
	*e = encoded{slices.Clone(content), true}
	return nil
}

func (e *encoded) UnmarshalJSON(content []byte) error {
	*e = encoded{slices.Clone(content), false}
	return nil
}

func (e *encoded) decode(into any) error {
	if typed, ok := into.(source.Protobuf); ok && e.isProtobuf {
		return typed.Unmarshal(e.content)
	}
	return json.Unmarshal(e.content, into)
}

// list holds what arrived before err.
type list struct {
	items []encoded
	err   error
}

// Get implements source.Source.
func (s *Source) Get(ctx context.Context, ref v1.ObjectRef, into any) error {
	if source.TypeOf(ref).Is(source.Secrets) { // their values are never held
		return s.Source.Get(ctx, ref, into)
	}
	ref.UID = ""
	found := s.objects.Get(ref, func() list {
		items := make([]encoded, 1)
		return list{items, s.Source.Get(ctx, ref, &items[0])}
	})
	if found.err != nil {
		return found.err
	}
	return found.items[0].decode(into)
}

// Probe implements source.Source. An API that hangs then costs all diagnoses one deadline.
func (s *Source) Probe(ctx context.Context, path, asUser string) error {
	return s.probes.Get([2]string{path, asUser}, func() error { return s.Source.Probe(ctx, path, asUser) })
}

// List implements source.Source.
func (s *Source) List(ctx context.Context, query source.Query, visit func(source.Decode) error) error {
	if !isWorthKeeping(query) {
		return s.Source.List(ctx, query, visit)
	}
	found := s.lists.Get(query, func() (found list) {
		found.err = s.Source.List(ctx, query, func(decode source.Decode) error {
			var item encoded
			if err := decode(&item); err != nil {
				return err
			}
			found.items = append(found.items, item)
			return nil
		})
		return found
	})
	for i := range found.items {
		if err := visit(found.items[i].decode); err != nil {
			return err
		}
	}
	return found.err
}

// isWorthKeeping is false of the lists that grow with the cluster's size.
func isWorthKeeping(query source.Query) bool {
	switch {
	case query.Type.Is(source.Namespaces):
		return true
	case query.Form == source.FormMetadata || query.Type.Is(source.Events) || query.Type.IsAddOn():
		return false
	case query.Type.Is(source.ReplicaSets) || query.Type.Is(source.Jobs):
		return false
	default:
		return !query.Type.Is(source.Pods) || query.Labels != "" || strings.HasPrefix(query.Fields, "metadata.name=")
	}
}
