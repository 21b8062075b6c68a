package capture

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

type storedTypes struct {
	Served  []storedType        `json:"served"`
	Failed  map[string]*failure `json:"failed,omitempty"`
	Version string              `json:"version"`
	Minor   uint                `json:"minor"`
}

type storedType struct {
	Group      string   `json:"group,omitempty"`
	Version    string   `json:"version"`
	Resource   string   `json:"resource"`
	Kind       string   `json:"kind"`
	Namespaced bool     `json:"namespaced,omitempty"`
	Aliases    []string `json:"aliases,omitempty"`
	Verbs      []string `json:"verbs"`
	Versions   []string `json:"versions"`
	HasStatus  bool     `json:"hasStatus,omitempty"`
}

type discovered struct {
	types *source.Types
	err   error
}

// Types implements source.Source.
func (c *Capture) Types(ctx context.Context) (*source.Types, error) {
	found := c.discovery.Get(func() discovered {
		var kept storedTypes
		if err := c.ask(&kept, func(origin *Origin) (any, error) { return discover(ctx, origin.Source) }, "discovery"); err != nil {
			return discovered{err: err}
		}
		return discovered{types: kept.types()}
	})
	return found.types, found.err
}

func discover(ctx context.Context, from source.Source) (*storedTypes, error) {
	types, err := from.Types(ctx)
	if err != nil {
		return nil, err
	}
	stored := &storedTypes{Version: types.Version, Minor: types.Minor, Failed: map[string]*failure{}}
	stored.Served = lists.Map(types.Served, func(s source.Served) storedType {
		return storedType{s.Group, s.Version, s.Resource, s.Kind, s.Namespaced, s.Aliases, s.Verbs, s.Versions, s.HasStatus}
	})
	for version, err := range types.Failed {
		stored.Failed[version.String()] = failureOf(err)
	}
	return stored, nil
}

func (s storedTypes) types() *source.Types {
	types := &source.Types{Version: s.Version, Minor: s.Minor, Failed: map[schema.GroupVersion]error{}}
	types.Served = lists.Map(s.Served, func(t storedType) source.Served {
		resource := schema.GroupVersionResource{Group: t.Group, Version: t.Version, Resource: t.Resource}
		of := source.Type{GroupVersionResource: resource, Kind: t.Kind, Namespaced: t.Namespaced}
		return source.Served{Type: of, Aliases: t.Aliases, Verbs: t.Verbs, Versions: t.Versions, HasStatus: t.HasStatus}
	})
	for name, failed := range s.Failed {
		if version, err := schema.ParseGroupVersion(name); err == nil && failed != nil {
			types.Failed[version] = failed.err()
		}
	}
	return types
}
