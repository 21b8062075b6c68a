package finalizers

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// simulation plays what Kubernetes does after some steps: garbage collection,
// claim protection, reclaim policies and the emptying of namespaces. Where the
// real result depends on timing, it takes the one that deletes more.
type simulation struct {
	*diagnoser
	// isWholePlan means that it also counts on what is going without the plan.
	isWholePlan bool
	// stopsAtFinalizers shows the state soon after the steps. Without it, all that
	// they mark for deletion goes, as it will one day: a mark cannot be taken back.
	stopsAtFinalizers bool

	// current collects the effects of the step that is being played.
	current *cascade
	fates   map[string]*fate
	queue   []*object
	// cleared counts the blockers, from the first on, that a wait is over for. That keeps the work linear.
	cleared map[wait]int
	leaving map[string]bool
	done    map[wait]bool
}

// fate is an object's state in a simulation.
type fate struct {
	finalizers       []string
	isMarked, isGone bool
	// isTouched means that a step wrote to it, or had it marked.
	isTouched bool
}

// wait is one thing that an object waits for.
type wait struct {
	uid string
	on  string
}

func (d *diagnoser) newSimulation() *simulation {
	return &simulation{diagnoser: d, fates: map[string]*fate{}, cleared: map[wait]int{}, leaving: map[string]bool{}, done: map[wait]bool{}}
}

// trigger is what a step sets off.
type trigger func(context.Context, *simulation)

// play follows one step to its end.
func (s *simulation) play(ctx context.Context, triggers ...trigger) *cascade {
	s.current = &cascade{}
	for _, start := range triggers {
		start(ctx, s)
	}
	for len(s.queue) > 0 {
		next := s.queue[0]
		s.queue = s.queue[1:]
		s.settle(ctx, next)
	}
	return s.current
}

func (s *simulation) fateOf(o *object) *fate {
	if s.fates[o.uid] == nil {
		s.fates[o.uid] = &fate{finalizers: o.finalizers, isMarked: o.isDeleting()}
	}
	return s.fates[o.uid]
}

func (f *fate) has(finalizer string) bool { return slices.Contains(f.finalizers, finalizer) }

func (f *fate) drop(finalizers ...string) {
	f.finalizers = slices.DeleteFunc(slices.Clone(f.finalizers), func(each string) bool { return slices.Contains(finalizers, each) })
}

func (f *fate) isForeground() bool { return f.isMarked && f.has(metav1.FinalizerDeleteDependents) }

func (f *fate) isOrphaning() bool { return f.isMarked && f.has(metav1.FinalizerOrphanDependents) }

// once is true the first time that it is asked.
func (s *simulation) once(uid, task string) bool {
	isFirst := !s.done[wait{uid, task}]
	s.done[wait{uid, task}] = true
	return isFirst
}

// release takes a finalizer off an object that is being deleted, or soon will be.
func (s *simulation) release(o *object, finalizers ...string) {
	f := s.fateOf(o)
	f.drop(finalizers...)
	f.isMarked, f.isTouched = true, true
	s.queue = append(s.queue, o)
}

// mark starts the deletion of an object, and reports whether that is new.
func (s *simulation) mark(ctx context.Context, o *object) bool {
	f := s.fateOf(o)
	if f.isMarked {
		return false
	}
	f.isMarked, f.isTouched = true, true
	s.current.marked = append(s.current.marked, o)
	s.queue = append(s.queue, o)
	if o.is(source.Namespaces) || o.is(source.Definitions) {
		s.sweep(ctx, s.goesWith(ctx, o), (*object).holdsData)
	}
	return true
}

// delete is a request with background propagation, which overrides the object's own policy.
func (s *simulation) delete(ctx context.Context, o *object) bool {
	if !s.mark(ctx, o) {
		return false
	}
	s.fateOf(o).drop(metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents)
	return true
}

// sweep deletes the contents of a namespace, or the objects of a CRD.
func (s *simulation) sweep(ctx context.Context, objects []*object, isLoss func(*object) bool) {
	for _, o := range objects {
		if s.delete(ctx, o) {
			s.current.add(o, isLoss(o))
			s.current.imply(o.ref())
		}
	}
}

// settle removes a marked object unless something holds it, and follows what that frees.
func (s *simulation) settle(ctx context.Context, o *object) {
	f := s.fateOf(o)
	if f.isGone {
		return
	}
	if f.isForeground() && s.once(o.uid, "collect") {
		s.collectDependents(ctx, o)
	}
	if (s.stopsAtFinalizers || !f.isTouched) && s.isHeld(ctx, o) {
		return
	}
	f.isGone = true
	if !f.isTouched {
		s.current.add(o, false)
		s.current.imply(o.ref())
	}
	s.collectDependents(ctx, o)
	for _, by := range o.owners {
		if above := s.waitingOwner(ctx, o, by); above != nil {
			s.queue = append(s.queue, above)
		}
	}
	switch {
	case o.is(source.Pods):
		s.afterPod(ctx, o)
	case o.is(source.Claims):
		s.afterClaim(ctx, o)
	}
	s.afterContent(ctx, o.namespace)
}

// isHeld reports whether a marked object stays.
func (s *simulation) isHeld(ctx context.Context, o *object) bool {
	f := s.fateOf(o)
	if f.isForeground() && !s.isClear(ctx, wait{o.uid, "dependents"}, s.blockingDependents(ctx, o)) {
		return true
	}
	if o.is(source.Claims) && f.has(claimProtection) && !s.isClear(ctx, wait{o.uid, "pods"}, s.claimUsers(ctx, o.namespace).objects[o.name]) {
		return true
	}
	return s.hasDeadFinalizer(ctx, o)
}

func (s *simulation) hasDeadFinalizer(ctx context.Context, o *object) bool {
	return slices.ContainsFunc(s.fateOf(o).finalizers, func(finalizer string) bool {
		if isPlayed(finalizer) {
			return false
		}
		h := s.holder(ctx, o, finalizer)
		return h.willStall() && (s.stopsAtFinalizers || !h.mayReturn())
	})
}

// isPlayed is true of the finalizers whose controllers a simulation stands in for.
func isPlayed(finalizer string) bool {
	return slices.Contains([]string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, claimProtection}, finalizer)
}

// isClear reports whether none of the blockers stays.
func (s *simulation) isClear(ctx context.Context, w wait, blockers []*object) bool {
	for ; s.cleared[w] < len(blockers); s.cleared[w]++ {
		blocker := blockers[s.cleared[w]]
		f := s.fateOf(blocker)
		// The collector takes the reference off a dependent that another owner keeps.
		isDetached := w.on == "dependents" && !f.isMarked && !s.isGarbage(ctx, blocker)
		if !f.isGone && !isDetached && !s.isLeaving(ctx, blocker) {
			return false
		}
	}
	return true
}

// isLeaving reports whether the object may go soon, without the plan.
func (s *simulation) isLeaving(ctx context.Context, o *object) bool {
	if !s.isWholePlan || s.stopsAtFinalizers {
		return false
	}
	if _, isKnown := s.leaving[o.uid]; !isKnown {
		s.leaving[o.uid] = false // owners can form a circle
		isDoomed := o.isDeleting() || s.terminating(ctx, o.namespace) != nil || s.isGarbage(ctx, o)
		s.leaving[o.uid] = isDoomed && !s.hasDeadFinalizer(ctx, o)
	}
	return s.leaving[o.uid]
}

func (s *simulation) collectDependents(ctx context.Context, owner *object) {
	if !s.fateOf(owner).isOrphaning() {
		s.current.lookedIn = append(s.current.lookedIn, owner.namespace)
	}
	s.collect(ctx, owner, s.contents(ctx, owner.namespace).byOwner[owner.uid])
}

// collect deletes those of the owner's dependents that nothing keeps any more.
func (s *simulation) collect(ctx context.Context, owner *object, dependents []*object) {
	for _, dependent := range dependents {
		f := s.fateOf(dependent)
		if f.isMarked || !s.isGarbage(ctx, dependent) {
			continue
		}
		s.mark(ctx, dependent)
		s.current.add(dependent, dependent.holdsData())
		if owner.is(source.Pods) || owner.is(source.Namespaces) {
			s.current.imply(dependent.ref())
		}
		if s.hasForegroundOwner(dependent) { // that policy is handed down
			f.drop(metav1.FinalizerOrphanDependents)
			f.finalizers = append(f.finalizers, metav1.FinalizerDeleteDependents)
		}
	}
}

// isGarbage reports whether no owner keeps the object, and not all of them orphan it.
func (s *simulation) isGarbage(ctx context.Context, o *object) bool {
	w := wait{o.uid, "owners"}
	for s.cleared[w] < len(o.owners) {
		index := s.cleared[w]
		if s.keeps(ctx, o, o.owners[index]) {
			return false
		}
		s.cleared[w] = max(s.cleared[w], index+1)
	}
	return slices.ContainsFunc(o.owners, func(by owner) bool { return s.fates[by.uid] == nil || !s.fates[by.uid].isOrphaning() })
}

func (s *simulation) keeps(ctx context.Context, o *object, by owner) bool {
	if f := s.fates[by.uid]; f != nil && f.isGone {
		return false
	}
	other := s.ownerOf(ctx, o, by)
	if other == nil {
		return false
	}
	f := s.fateOf(other)
	return !f.isForeground() && !f.isOrphaning() && !s.isLeaving(ctx, other)
}

func (s *simulation) hasForegroundOwner(o *object) bool {
	return slices.ContainsFunc(o.owners, func(by owner) bool { return s.fates[by.uid] != nil && s.fates[by.uid].isForeground() })
}

// waitingOwner returns the owner if its foreground deletion waits for the object, or nil.
func (s *simulation) waitingOwner(ctx context.Context, o *object, by owner) *object {
	if f := s.fates[by.uid]; !by.blocks || (f != nil && f.isGone) {
		return nil
	}
	above := s.contents(ctx, o.namespace).find(by.uid)
	if of, err := s.types.Resolve(by.kind.String()); above == nil && err == nil && !of.Namespaced {
		above = s.ownerOf(ctx, o, by)
	}
	if above == nil || !s.fateOf(above).isForeground() {
		return nil
	}
	return above
}

// afterPod frees the pod's claims. The last pod of a terminating namespace frees all else in it.
func (s *simulation) afterPod(ctx context.Context, pod *object) {
	for _, claim := range s.claimsOf(ctx, pod) {
		if s.fateOf(claim).isMarked {
			s.queue = append(s.queue, claim)
		}
	}
	if !s.deletesPodsFirst() || s.terminating(ctx, pod.namespace) == nil {
		return
	}
	inside := s.sorted(ctx, pod.namespace)
	if s.isClear(ctx, wait{pod.namespace, "pods"}, inside.pods) && s.once(pod.namespace, "sweep") {
		// Somebody has asked for these claims to go, so only their volumes' policies count.
		s.sweep(ctx, inside.all, func(o *object) bool { return !o.is(source.Claims) && o.holdsData() })
	}
}

// afterClaim applies the reclaim policy of the claim's volume.
func (s *simulation) afterClaim(ctx context.Context, claim *object) {
	volume := s.volumeOf(ctx, claim)
	if volume.isLost {
		s.current.destroys = append(s.current.destroys, claim.ref())
	}
	if volume.goes {
		s.current.goes = append(s.current.goes, volume.ref)
		s.current.imply(volume.ref)
	}
	if volume.goes && volume.isLost {
		s.current.destroys = append(s.current.destroys, volume.ref)
		s.current.reclaimed = append(s.current.reclaimed, volume.ref)
	}
}

// afterContent collects what a terminating namespace owns, once nothing holds it.
func (s *simulation) afterContent(ctx context.Context, name string) {
	if !s.isWholePlan {
		return
	}
	namespace := s.terminating(ctx, name)
	if namespace == nil || !s.isClear(ctx, wait{name, "contents"}, s.sorted(ctx, name).withFinalizers) || !s.once(name, "finish") {
		return
	}
	o := newObject(&source.Namespaces, &namespace.ObjectMeta)
	s.fateOf(o).isGone = true
	s.collect(ctx, o, s.outsideNamespaces(ctx).byOwner[o.uid])
}
