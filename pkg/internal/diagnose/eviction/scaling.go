package eviction

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// byItsController finds out why a controller deleted its own pod, and otherwise stops at that.
func (a *analysis) byItsController(l *life, removal *fact) *verdict {
	var v *verdict
	switch owner := l.controller(); {
	case owner.kind == kindJob:
		v = a.byJob(l, removal, cascadeSpan)
	case owner.kind == kindStatefulSet:
		v = a.byStatefulSet(l, removal)
	case owner.kind == kindDaemonSet:
		v = a.byDaemonSet(l, removal)
	case owner.kind == kindReplicaSet && len(l.owners) > 1:
		v = a.byDeployment(l, removal)
	case (owner.kind == kindReplicaSet || owner.kind == kindReplication) && (a.objects[owner.key] != nil || len(a.facts[owner.key].of(written)) > 0):
		v = a.scaleDownOf(l, owner.key, removal.at, "", reactionSpan)
	}
	if v != nil {
		return v
	}
	v = because(v1.CauseDeleted, "was deleted by %s, for a reason that the evidence does not give", l.controllerName(removal)).
		by(cmp.Or(removal.actor, prefixed(l.controller().kind, "-controller"))).asking(a.auditInquiry(l, removal.at, "What changed "+cmp.Or(l.outermost(), "its owner")+"?"))
	v.advice = []string{"A controller deletes its own pods when it wants fewer or newer ones. No PodDisruptionBudget stops that."}
	return v
}

func (a *analysis) byDeployment(l *life, end *fact) *verdict {
	set, parent := l.owners[0], l.owners[1]
	history := a.facts[parent.key]
	shrink := history.of(scaledDown).with("set", set.name).leadingTo(end.at, cascadeSpan, reportLag)
	at, size := end.at, shrink.get("to")
	if shrink != nil && shrink.at.Before(at.Time) {
		at = shrink.at
	}
	var v *verdict
	switch start, isCertain := a.rolloutAt(set.key, parent.key, at, size); {
	case start != nil && !strings.Contains(a.rescaleOf(parent.key, at, "", reportLag).get("why"), "below target"):
		v = a.rolloutOf(l, parent.key, start.at).likelyIf(!isCertain).then(start, "%s started to replace %s%s", parent, set, prefixed(" with replicaset/", start.get("set"))).
			not(v1.CauseScaleDown, "another ReplicaSet took over, so the pod was replaced")
	case shrink != nil || a.rescaleOf(parent.key, at, "", reactionSpan) != nil || len(history.of(written).around(at, reactionSpan, time.Second)) > 0 || a.isNewestSet(set.key):
		v = a.scaleDownOf(l, parent.key, at, size, reactionSpan)
		// A rollout shrinks a set too, and its other traces may be missing.
		isCurrent := history.of(scaledUp).where(isEvent).leadingTo(at, always, 0).get("set") == set.name || a.isNewestSet(set.key)
		wasAsked := a.rescaleOf(parent.key, at, size, reactionSpan) != nil || a.lastWrite(parent.key, at, changesReplicas, reactionSpan).get("changes") != ""
		switch v.likelyIf(shrink == nil && !wasAsked); { // a set also deletes the surplus when it adopts a pod
		case wasAsked || a.wasScaledOnly(set.key) || (isCurrent && size != "" && size != "0"):
			v.not(v1.CauseRollout, "no other ReplicaSet took over")
		case isCurrent || (size != "" && size != "0") || len(history.of(adjusted)) > 0:
			v.atMost(v1.Likely)
		default:
			return nil
		}
	default:
		return nil
	}
	return v.then(shrink, "%s scaled %s down to %s", parent, set, size)
}

func (a *analysis) setsOf(parent key) (sets []key) {
	for name, owner := range a.owners {
		if owner.key == parent && name.kind == kindReplicaSet && a.objects[name] != nil && !a.objects[name].isGone {
			sets = append(sets, name)
		}
	}
	slices.SortFunc(sets, func(x, y key) int { return cmp.Compare(x.name, y.name) })
	return sets
}

func (a *analysis) siblingsOf(set key) []key {
	parent := a.owners[set].key
	if _, isKnown := a.sets[parent]; !isKnown {
		a.sets[parent] = a.setsOf(parent)
	}
	return slices.DeleteFunc(slices.Clone(a.sets[parent]), func(other key) bool { return other == set })
}

func (a *analysis) isNewestSet(set key) bool {
	own := a.objects[set]
	return own != nil && own.revision > 0 && !own.isReused && !slices.ContainsFunc(a.siblingsOf(set), func(other key) bool { return a.objects[other].revision > own.revision })
}

// rolloutAt is the start of the rollout that was replacing the set at the moment, or nil.
func (a *analysis) rolloutAt(set, parent key, at evidence.Time, size string) (start *fact, isCertain bool) {
	const together = 2 * time.Second
	history := a.facts[parent]
	isOther := func(f *fact) bool { return f.get("set") != set.name }
	var rounding time.Duration
	if at.Nanosecond() == 0 {
		rounding = time.Second
	}
	// The set that grew last is the current one. An audit log shows growth only where a set is created.
	growth := history.of(scaledUp).around(at, always, rounding)
	for _, f := range slices.Backward(growth) {
		if !isOther(f) || (start != nil && f.get("set") != start.get("set")) {
			break
		}
		start = f
	}
	change := history.of(written).leadingTo(at, cascadeSpan, 0)
	if touched := history.of(adjusted, scaledUp).where(isOther); change != nil && len(history.of(adjusted).around(change.at, 0, reactionSpan)) > 0 && len(growth.where(isEvent)) == 0 {
		next := touched.where(func(f *fact) bool { return f.at.After(change.at.Time) && !precedes(at, f.at, together) }).first()
		if change.get("changes") == changesReplicas && next == nil {
			return nil, false
		}
		return cmp.Or(next, a.recreation(set, parent, at, size)), next != nil
	}
	if start != nil {
		return start, true
	}
	// Without a surge the old set shrinks first.
	if next := history.of(scaledUp).where(isOther).around(at, 0, together).first(); next != nil && a.lastWrite(parent, at, changesReplicas, together).get("changes") != changesReplicas && !a.wasScaledOnly(set) {
		return next, false
	}
	if len(growth) == 0 {
		if start = a.successorOf(set, at); start != nil {
			return start, false
		}
	}
	return a.recreation(set, parent, at, size), false
}

// wasScaledOnly reports whether the set's own record shows that it was last scaled as its Deployment's only one.
func (a *analysis) wasScaledOnly(set key) bool {
	own := a.objects[set]
	return own != nil && own.desired >= 0 && own.desired == own.replicas
}

// successorOf goes by the sets themselves, where the events are gone.
func (a *analysis) successorOf(set key, at evidence.Time) *fact {
	own := a.objects[set]
	for _, name := range a.siblingsOf(set) {
		other := a.objects[name]
		if own != nil && own.revision > 0 && other.revision > own.revision && !other.isReused && other.created.Sub(at.Time) < time.Second {
			return &fact{at: evidence.At(other.created), source: "replicaset " + name.name, details: map[string]string{"set": name.name}}
		}
	}
	return nil
}

// recreation is a rollout that empties the old set before it makes the new one.
func (a *analysis) recreation(set, parent key, at evidence.Time, size string) *fact {
	own, deployment := a.objects[set], a.objects[parent]
	hasStrategy := deployment != nil && !deployment.isGone
	if (size != "" && size != "0") || (hasStrategy && deployment.strategy != "Recreate") || a.wasScaledOnly(set) ||
		a.lastWrite(parent, at, changesReplicas, reportLag).get("changes") == changesReplicas || a.rescaleOf(parent, at, "0", reactionSpan) != nil {
		return nil
	}
	next := a.facts[parent].of(scaledUp).around(at, 0, 2*time.Minute).first()
	switch {
	case next != nil && next.get("set") != set.name:
		return &fact{at: at, source: next.source, origin: next.origin, details: next.details}
	case hasStrategy && own != nil && own.replicas == 0 && own.desired > 0:
		return &fact{at: at, source: "replicaset " + set.name}
	}
	return nil
}

// lastWrite is the last change of a workload that may have been of this sort.
func (a *analysis) lastWrite(workload key, at evidence.Time, changes string, span time.Duration) *fact {
	return a.facts[workload].of(written).where(func(f *fact) bool { return f.get("changes") == "" || f.get("changes") == changes }).leadingTo(at, span, time.Second)
}

func (a *analysis) rolloutOf(l *life, workload key, start evidence.Time) *verdict {
	write := a.lastWrite(workload, start, changesTemplate, reactionSpan)
	v := because(v1.CauseRollout, "was replaced in a rollout of %s%s", workload, prefixed(", started by ", who(write))).by(who(write)).
		then(write, "%s changed %s", caller(write), workload)
	if write == nil {
		v.asking(a.auditInquiry(l, start, "Who changed "+workload.String()+"?"))
	}
	return v
}

// rescaleOf is an autoscaler's report that it scaled the workload, to this size if one is given.
func (a *analysis) rescaleOf(workload key, at evidence.Time, size string, span time.Duration) *fact {
	return a.rescales[workload.namespace].where(func(f *fact) bool {
		isItsTarget := cmp.Or(f.get("target"), strings.TrimPrefix(f.about.name, "keda-hpa-")) == workload.name
		if autoscaler := a.objects[f.about]; f.about.kind == kindHPA && autoscaler != nil && !autoscaler.isGone {
			isItsTarget = autoscaler.scaleTarget == workload
		}
		return isItsTarget && (size == "" || size == f.get("to"))
	}).leadingTo(at, span, reportLag)
}

func (a *analysis) scaleDownOf(l *life, workload key, at evidence.Time, size string, span time.Duration) *verdict {
	write, rescale := a.lastWrite(workload, at, changesReplicas, span), a.rescaleOf(workload, at, size, span)
	if write != nil && write.tool != toolHPA && write.tool != toolKEDA && (rescale == nil || rescale.at.Before(write.at.Time)) {
		rescale = nil
	}
	switch {
	case rescale != nil:
		return because(v1.CauseScaleDown, "was removed because %s scaled %s down", rescale.about, workload).by(rescale.about.String()).
			then(rescale, "%s scaled %s to %s%s", rescale.about, workload, rescale.get("to"), bracketed(rescale.get("why")))
	case write != nil:
		return because(v1.CauseScaleDown, "was removed because %s scaled %s down", write.actor, workload).by(write.actor).then(write, "%s scaled %s", caller(write), workload)
	}
	v := because(v1.CauseScaleDown, "was removed because %s was scaled down", workload).asking(a.auditInquiry(l, at, "Who scaled "+workload.String()+"?"))
	if record := a.objects[workload]; record != nil && record.replicasManager != "" {
		v.noting("The replicas of %s were last set with %s.", workload, record.replicasManager)
	}
	return v
}

// byUnreportedScaleDown covers for a ReplicaSet, which reports only the first 25 pods that it deletes.
func (a *analysis) byUnreportedScaleDown(l *life, stop *fact) *verdict {
	if len(l.owners) < 2 || l.controller().kind != kindReplicaSet {
		return nil
	}
	shrink := a.facts[l.owners[1].key].of(scaledDown).with("set", l.controller().name).leadingTo(stop.at, 2*time.Minute, time.Second)
	if shrink == nil {
		return nil
	}
	from, _ := strconv.Atoi(shrink.get("from")) // it is missing before 1.25
	to, _ := strconv.Atoi(shrink.get("to"))
	const perSecond = 10
	span := 5*time.Second + time.Duration(max(from-to, 0)/perSecond)*time.Second
	reported := 0
	for _, other := range a.byController[l.controller().key] {
		reported += min(len(other.facts.of(controllerDeleted).around(shrink.at, time.Second, span)), 1)
	}
	if precedes(shrink.at, stop.at, span) || (to > 0 && reported > 0 && reported >= from-to) {
		return nil
	}
	return a.byDeployment(l, stop)
}
