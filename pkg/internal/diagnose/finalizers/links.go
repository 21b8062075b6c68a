package finalizers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/graph"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// links are what simulations ask about objects. Each answer is worked out once, however many steps there are.
type links struct {
	owners     memo.Map[[2]string, *object]
	blockers   memo.Map[string, []*object]
	insides    memo.Map[string, inside]
	users      memo.Map[string, claimUsers]
	volumes    memo.Map[string, boundVolume]
	blindSpots memo.Map[string, []string]
	// nodeNames has, for each namespace, the nodes of the pods whose deletion needs a kubelet, by their UIDs.
	nodeNames   memo.Map[string, map[string]string]
	silentNodes memo.Map[string, bool]
}

// ownerOf returns nil unless the owner is known to exist.
func (d *diagnoser) ownerOf(ctx context.Context, o *object, by owner) *object {
	return d.links.owners.Get([2]string{o.namespace, by.uid}, func() *object {
		if found := d.contents(ctx, o.namespace).find(by.uid); found != nil && (found.namespace == "" || found.namespace == o.namespace) {
			return found
		}
		of, err := d.types.Resolve(by.kind.String())
		if err != nil {
			return nil
		}
		if found, err := d.get(ctx, of, o.namespace, by.name); err == nil && found.uid == by.uid {
			return found
		}
		return nil
	})
}

// hasOtherOwner reports whether an owner besides this one is known to keep the object.
func (d *diagnoser) hasOtherOwner(ctx context.Context, o *object, uid string) bool {
	return slices.ContainsFunc(o.owners, func(by owner) bool {
		other := d.ownerOf(ctx, o, by)
		return by.uid != uid && other != nil && !other.isDeleting()
	})
}

// blockingDependents are those that a foreground deletion of the object waits for.
func (d *diagnoser) blockingDependents(ctx context.Context, o *object) []*object {
	return d.links.blockers.Get(o.uid, func() []*object {
		return lists.Filter(d.contents(ctx, o.namespace).byOwner[o.uid], func(dependent *object) bool {
			return slices.ContainsFunc(dependent.owners, func(by owner) bool { return by.uid == o.uid && by.blocks })
		})
	})
}

// inside is a namespace's contents, by the part that they play.
type inside struct {
	all, pods, claims, withFinalizers []*object
	claimsByName                      map[string]*object
}

func (d *diagnoser) sorted(ctx context.Context, namespace string) inside {
	return d.links.insides.Get(namespace, func() inside {
		found := inside{all: d.contents(ctx, namespace).byNamespace[namespace], claimsByName: map[string]*object{}}
		for _, o := range found.all {
			switch {
			case o.is(source.Pods):
				found.pods = append(found.pods, o)
			case o.is(source.Claims):
				found.claims = append(found.claims, o)
				found.claimsByName[o.name] = o
			}
			if len(o.finalizers) > 0 {
				found.withFinalizers = append(found.withFinalizers, o)
			}
		}
		return found
	})
}

// claimUsers says which pods protect which claims of a namespace.
type claimUsers struct {
	// pods and objects are the same pods, by the claim's name.
	pods    map[string][]*corev1.Pod
	objects map[string][]*object
	// claims has the names of claims, by the pod's UID.
	claims     map[string][]string
	isComplete bool
}

func (d *diagnoser) claimUsers(ctx context.Context, namespace string) claimUsers {
	return d.links.users.Get(namespace, func() claimUsers {
		pods, isComplete := d.Workloads.Pods(ctx, source.Query{Namespace: namespace})
		users := claimUsers{map[string][]*corev1.Pod{}, map[string][]*object{}, map[string][]string{}, isComplete}
		for _, pod := range pods {
			for _, claim := range protectedBy(pod) {
				users.pods[claim] = append(users.pods[claim], pod)
				users.objects[claim] = append(users.objects[claim], newObject(&source.Pods, &pod.ObjectMeta))
				users.claims[string(pod.UID)] = append(users.claims[string(pod.UID)], claim)
			}
		}
		return users
	})
}

// protectedBy names the claims that cannot go before the pod does.
func protectedBy(pod *corev1.Pod) []string {
	if pod.Spec.NodeName == "" {
		return nil
	}
	isShutDown := pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
	var claims []string
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil && !isShutDown:
			claims = append(claims, pod.Name+"-"+volume.Name)
		}
	}
	return lists.Unique(claims)
}

// claimsOf returns the claims that the pod protects, or may.
func (d *diagnoser) claimsOf(ctx context.Context, pod *object) []*object {
	inside := d.sorted(ctx, pod.namespace)
	if len(inside.claims) == 0 {
		return nil
	}
	users := d.claimUsers(ctx, pod.namespace)
	if !users.isComplete {
		return inside.claims
	}
	var claims []*object
	for _, name := range users.claims[pod.uid] {
		if claim := inside.claimsByName[name]; claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// boundVolume is what happens to a claim's volume once the claim has gone.
type boundVolume struct {
	ref v1.ObjectRef
	// goes is about the object, and isLost about its data. Both hold where the policy is not known.
	goes, isLost bool
}

func (d *diagnoser) volumeOf(ctx context.Context, o *object) boundVolume {
	return d.links.volumes.Get(o.uid, func() boundVolume {
		claim, err := source.Get[corev1.PersistentVolumeClaim](ctx, d.Source, o.ref())
		if source.IsAbsent(err) || (err == nil && claim.Spec.VolumeName == "") {
			return boundVolume{}
		} else if d.Gaps.Add(text.Place(o.ref()), err) {
			return boundVolume{isLost: true}
		}
		ref := source.Volumes.Named("", claim.Spec.VolumeName)
		volume, err := source.Get[corev1.PersistentVolume](ctx, d.Source, ref)
		switch {
		case source.IsAbsent(err):
			return boundVolume{}
		case d.Gaps.Add(text.Name(ref), err):
			return boundVolume{ref: ref, goes: true, isLost: true}
		}
		policy := volume.Spec.PersistentVolumeReclaimPolicy
		goes := volume.DeletionTimestamp != nil || policy == corev1.PersistentVolumeReclaimDelete
		return boundVolume{ref: ref, goes: goes, isLost: policy != corev1.PersistentVolumeReclaimRetain}
	})
}

// blindSpots returns the unread types that may hold data, or that own something which may.
func (d *diagnoser) blindSpots(ctx context.Context, namespace string) []string {
	return d.links.blindSpots.Get(namespace, func() []string {
		all := d.contents(ctx, namespace)
		candidates := all.objects
		if namespace != "" {
			candidates = all.byNamespace[namespace]
		}
		// A pod may be all that keeps a deleted claim.
		hasDeletedClaim := len(all.unread) > 0 && slices.ContainsFunc(candidates, func(o *object) bool { return o.is(source.Claims) && o.isDeleting() })
		isData := func(of source.Type) bool { return isDataType(of) || (hasDeletedClaim && of.Is(source.Pods)) }
		reachesData := func(o *object) bool {
			below := graph.Walk(o, func(owner *object) []*object { return all.byOwner[owner.uid] })
			return slices.ContainsFunc(append(below, o), func(each *object) bool { return isData(*each.of) || each.holdsData() })
		}
		var blind []string
		for of := range all.unread {
			if !of.Namespaced && namespace != "" {
				continue // nothing in a namespace can own it
			}
			kind := schema.GroupKind{Group: of.Group, Kind: of.Kind}
			ownsData := func(o *object) bool {
				return slices.ContainsFunc(o.owners, func(by owner) bool { return by.kind == kind }) && reachesData(o)
			}
			if isData(of) || (of.IsAddOn() && catalogue.MayDestroy(of.Group)) || slices.ContainsFunc(candidates, ownsData) {
				blind = append(blind, of.String())
			}
		}
		slices.Sort(blind)
		return blind
	})
}
