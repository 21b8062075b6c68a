// Package catalogue knows who removes the common finalizers, what is lost if
// their clean-up is skipped, and what it destroys if it runs. finalizers.yaml
// explains its fields.
package catalogue

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

//go:embed finalizers.yaml
var data []byte

// Loss is the sort of harm that skipping a clean-up does.
type Loss string

// The sorts of loss.
const (
	LossNothing  Loss = "nothing"
	LossCluster  Loss = "cluster"
	LossExternal Loss = "external"
	LossData     Loss = "data"
	LossGuard    Loss = "guard"
	LossUnknown  Loss = "unknown"
)

// Row is what is known of a finalizer.
type Row struct {
	Finalizers   []string          `json:"finalizers"`
	Groups       []string          `json:"groups"`
	Kinds        []string          `json:"kinds"`
	SeenOn       []string          `json:"seenOn"`
	Controller   string            `json:"controller"`
	Loss         Loss              `json:"loss"`
	Loses        string            `json:"loses"`
	Destroys     string            `json:"destroys"`
	Deploys      bool              `json:"deploys"`
	Checked      bool              `json:"checked"`
	Workloads    []string          `json:"workloads"`
	Labels       map[string]string `json:"labels"`
	Containers   []string          `json:"containers"`
	Siblings     []string          `json:"siblings"`
	Images       []string          `json:"images"`
	Leases       []string          `json:"leases"`
	Outside      bool              `json:"outside"`
	HostedWith   []string          `json:"hostedWith"`
	PerNamespace bool              `json:"perNamespace"`
	Needs        []string          `json:"needs"`
	Stale        string            `json:"stale"`
	Advice       string            `json:"advice"`
	Source       string            `json:"source"`
}

var rows = table.Lazy[Row]("finalizers.yaml", data)

// Lookup returns the row for a finalizer on an object of this API group and
// kind. An unknown finalizer gets a row that says so.
func Lookup(finalizer, group, kind string) Row {
	for _, row := range rows() {
		isOfGroup := len(row.Groups) == 0 || Matches(row.Groups, group)
		isOfKind := len(row.Kinds) == 0 || slices.Contains(row.Kinds, kind)
		if isOfGroup && isOfKind && Matches(row.Finalizers, finalizer) {
			return row
		}
	}
	return Row{Loss: LossUnknown, Loses: "unknown clean-up"}
}

// ForGroup returns the row of the controller that looks after an API group, or an empty one.
func ForGroup(group string) Row {
	for _, row := range rows() {
		isOwn := slices.ContainsFunc(row.Finalizers, func(finalizer string) bool {
			domain, _, _ := strings.Cut(finalizer, "/")
			return strings.HasSuffix("."+domain, "."+group)
		})
		if row.DescribesWorkload() && len(row.Kinds) == 0 && (Matches(row.Groups, group) || isOwn) {
			return row
		}
	}
	return Row{}
}

// MayDestroy reports whether objects of this API group tend to have a finalizer that destroys something.
func MayDestroy(group string) bool {
	return slices.ContainsFunc(rows(), func(row Row) bool {
		return row.Destroys != "" && (Matches(row.Groups, group) || Matches(row.SeenOn, group))
	})
}

// Workloads returns the names of all the controllers that the catalogue describes.
var Workloads = sync.OnceValue(func() []string {
	var names []string
	for _, row := range rows() {
		names = append(names, row.Workloads...)
	}
	slices.Sort(names)
	return slices.Compact(names)
})

// Product is the same for all the controllers that are installed together.
func (r Row) Product() string {
	product, _, _ := strings.Cut(r.Controller, "'s ")
	return product
}

// DoesDamage reports whether removing the finalizer is itself harmful.
func (r Row) DoesDamage() bool { return r.Loss == LossData || r.Loss == LossGuard }

// IsControlPlane reports whether no pod is expected to be the controller.
func (r Row) IsControlPlane() bool { return r.Outside && !r.DescribesWorkload() }

// DescribesWorkload reports whether the row says what its controller's pods look like.
func (r Row) DescribesWorkload() bool { return len(r.Workloads)+len(r.Containers)+len(r.Images) > 0 }

// Cost is the loss in words, hedged where it was inferred.
func (r Row) Cost() string {
	if r.Checked || r.Loss == LossUnknown || r.IsControlPlane() {
		return r.Loses
	}
	return "probably: " + r.Loses
}

// Matches reports whether any pattern matches. Its * also stands for slashes.
func Matches(patterns []string, name string) bool {
	flatten := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(flatten(pattern), flatten(name))
		return matches
	})
}
