package casetest

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// servedType is a type as discovery lists it.
type servedType struct {
	Group string `json:"group,omitempty"`
	// Versions has the preferred one first. Without any, the type is not served.
	Versions    []string `json:"versions"`
	Resource    string   `json:"resource"`
	Kind        string   `json:"kind,omitempty"`
	ClusterWide bool     `json:"clusterWide,omitempty"`
	Short       []string `json:"short,omitempty"`
	// Verbs are by default those of a stored type.
	Verbs []string `json:"verbs,omitempty"`
}

//go:embed types.yaml
var builtInYAML []byte

var builtInTypes = sync.OnceValues(func() (types []servedType, err error) {
	err = yaml.UnmarshalStrict(builtInYAML, &types)
	return types, err
})

func (s servedType) served() source.Served {
	resource := schema.GroupVersionResource{Group: s.Group, Version: s.Versions[0], Resource: s.Resource}
	verbs := s.Verbs
	if verbs == nil {
		verbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
	}
	return source.Served{
		Type:    source.Type{GroupVersionResource: resource, Kind: s.Kind, Namespaced: !s.ClusterWide},
		Aliases: append([]string{strings.ToLower(s.Kind)}, s.Short...), Verbs: verbs, Versions: s.Versions,
	}
}

// typeOf is the type that a CRD defines.
func typeOf(definition *unstructured.Unstructured) (servedType, error) {
	var parsed struct {
		Spec struct {
			Group, Scope string
			Names        struct {
				Plural, Kind string
				ShortNames   []string
			}
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	if err := json.Unmarshal(fieldpath.JSON(definition), &parsed); err != nil {
		return servedType{}, err
	}
	spec := parsed.Spec
	defined := servedType{Group: spec.Group, Resource: spec.Names.Plural, Kind: spec.Names.Kind, ClusterWide: spec.Scope == "Cluster", Short: spec.Names.ShortNames}
	for _, each := range spec.Versions {
		if each.Served {
			defined.Versions = append(defined.Versions, each.Name)
		}
	}
	slices.SortFunc(defined.Versions, func(a, b string) int { return kubeversion.CompareKubeAwareVersionStrings(b, a) })
	return defined, nil
}

// discovery lists the world's types. An answer to "discover GROUP/VERSION" makes that API fail.
func (w *world) discovery() (*source.Types, error) {
	builtIn, err := builtInTypes()
	if err != nil {
		return nil, err
	}
	all := slices.Clone(builtIn)
	for _, object := range w.objects {
		if object.GetKind() == source.Definitions.Kind {
			defined, err := typeOf(object)
			if err != nil {
				return nil, err
			}
			all = append(all, defined)
		}
	}
	for _, own := range w.Types {
		all = slices.DeleteFunc(all, func(other servedType) bool { return other.Group == own.Group && other.Resource == own.Resource })
		all = append(all, own)
	}

	types := &source.Types{Version: cmp.Or(w.Version, "v1.34.3"), Failed: map[schema.GroupVersion]error{}}
	if parsed, err := version.ParseGeneric(types.Version); err == nil {
		types.Minor = parsed.Minor()
	}
	for _, each := range all {
		if len(each.Versions) > 0 {
			types.Served = append(types.Served, each.served())
		}
	}
	for question, failure := range w.Answers {
		if name, isDiscovery := strings.CutPrefix(question, "discover "); isDiscovery && failure.err() != nil {
			api, err := schema.ParseGroupVersion(name)
			if err != nil {
				return nil, err
			}
			types.Failed[api] = failure.err()
		}
	}
	return types, nil
}
