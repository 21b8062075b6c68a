package finalizers

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/graph"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// cascade is what goes as a consequence of an action.
type cascade struct {
	goes, destroys []v1.ObjectRef
	// blindTo names the unread types that might hide stored data.
	blindTo []string
}

// attach adds the step to the remedy, with the cascade and its risk.
func (c cascade) attach(remedy v1.Remedy, step v1.Action) v1.Remedy {
	step.Cascade, step.Destroys = lists.Unique(c.goes), lists.Unique(c.destroys)
	remedy.Actions = append(remedy.Actions, step)
	if len(c.destroys)+len(c.blindTo) > 0 {
		remedy.Risks = append(remedy.Risks, v1.RiskDataLoss)
	}
	if len(c.blindTo) > 0 {
		remedy.Notes = lists.Unique(append(remedy.Notes, fmt.Sprintf("Data loss cannot be ruled out, as %s were not read.", text.Some(c.blindTo))))
	}
	return remedy
}

func (c *cascade) add(o *object) {
	c.goes = append(c.goes, o.ref())
	if o.holdsData() {
		c.destroys = append(c.destroys, o.ref())
	}
}

func (c *cascade) destroy(refs []v1.ObjectRef) {
	c.goes, c.destroys = append(c.goes, refs...), append(c.destroys, refs...)
}

func isDataType(of source.Type) bool {
	return of.Is(source.Claims) || of.Is(source.Volumes) || of.Is(source.Namespaces) || of.Is(source.Definitions) ||
		(of.Group == "snapshot.storage.k8s.io" && of.Resource != "volumesnapshotclasses")
}

func (o *object) holdsData() bool {
	return isDataType(*o.of) || slices.ContainsFunc(o.finalizers, func(finalizer string) bool {
		row := catalogue.Lookup(finalizer, o.of.Group, o.of.Kind)
		return finalizer != metav1.FinalizerOrphanDependents && (row.DoesDamage() || row.Destroys != "")
	})
}

// consequences is what goes once the object does, by losing this finalizer or, with none, by being deleted.
func (d *diagnoser) consequences(ctx context.Context, o *object, finalizer string) cascade {
	var result cascade
	switch {
	case o.is(source.Pods):
		result.destroy(d.claimsFreedBy(ctx, o))
	case o.is(source.Claims):
		result.destroy(d.lostWith(ctx, o))
	}
	if slices.Contains(o.finalizers, metav1.FinalizerOrphanDependents) && finalizer != metav1.FinalizerOrphanDependents {
		return result // its dependents stay
	}
	all := d.contents(ctx, o.namespace)
	going := map[string]bool{o.uid: true}
	collected := graph.Walk(o, func(owner *object) (dependents []*object) {
		for _, dependent := range all.byOwner[owner.uid] {
			if !going[dependent.uid] && !dependent.isDeleting() && !d.hasOtherOwner(ctx, dependent, going) {
				going[dependent.uid] = true
				dependents = append(dependents, dependent)
			}
		}
		return dependents
	})
	for _, dependent := range collected {
		result.add(dependent)
	}
	result.blindTo = blindSpots(all, o.namespace)
	return result
}

// blindSpots returns the unread types that hold data, or that own something which may.
func blindSpots(all *listing, namespace string) []string {
	var blind []string
	for of := range all.unread {
		if !of.Namespaced && namespace != "" {
			continue // nothing in a namespace can own it
		}
		kind := schema.GroupKind{Group: of.Group, Kind: of.Kind}
		ownsData := func(o *object) bool {
			return (namespace == "" || o.namespace == namespace) &&
				slices.ContainsFunc(o.owners, func(by owner) bool { return by.kind == kind }) && reachesData(all, o)
		}
		if isDataType(of) || slices.ContainsFunc(all.objects, ownsData) {
			blind = append(blind, of.String())
		}
	}
	slices.Sort(blind)
	return blind
}

func reachesData(all *listing, o *object) bool {
	below := graph.Walk(o, func(owner *object) []*object { return all.byOwner[owner.uid] })
	return o.holdsData() || slices.ContainsFunc(below, (*object).holdsData)
}

// hasOtherOwner reports whether an owner that stays is known to keep the object.
func (d *diagnoser) hasOtherOwner(ctx context.Context, o *object, going map[string]bool) bool {
	return slices.ContainsFunc(o.owners, func(other owner) bool {
		if going[other.uid] {
			return false
		}
		return d.living.Get(other.uid, func() bool {
			of, err := d.types.Resolve(other.kind.String())
			if err != nil {
				return false
			}
			found, err := d.get(ctx, of, o.namespace, other.name)
			return err == nil && found.uid == other.uid && !found.isDeleting()
		})
	})
}
