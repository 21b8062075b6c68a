package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// defaultToleration is how long a pod stays on a node that is not ready, unless it says otherwise.
const defaultToleration = 300 * time.Second

func meansNodeIsDown(taint corev1.Taint) bool {
	return slices.Contains([]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeOutOfService}, taint.Key)
}

// tolerates is how long the pod may stay under the taint.
func (l *life) tolerates(taint corev1.Taint) time.Duration {
	if !l.record.hasSpec && meansNodeIsDown(taint) && taint.Key != corev1.TaintNodeOutOfService {
		return defaultToleration
	}
	for _, toleration := range l.record.tolerations {
		if toleration.ToleratesTaint(logr.Discard(), &taint, true) {
			if toleration.TolerationSeconds == nil {
				return always
			}
			return time.Duration(min(*toleration.TolerationSeconds, int64(always/time.Second))) * time.Second
		}
	}
	return 0
}

// taintOn is a taint, with the fact that shows its arrival.
type taintOn struct {
	corev1.Taint
	added *fact
}

// taintsAt are the NoExecute taints that the node may have had at the moment, those from the audit log first.
func (a *analysis) taintsAt(name string, at evidence.Time) (present []taintOn) {
	node := a.facts[nodeKey(name)]
	for _, write := range node.of(taintsWritten).around(at, always, time.Second) {
		var kept []taintOn
		for _, taint := range write.taints {
			if index := slices.IndexFunc(present, func(old taintOn) bool { return old.MatchTaint(&taint) }); index >= 0 {
				kept = append(kept, present[index])
			} else if taint.Effect == corev1.TaintEffectNoExecute {
				kept = append(kept, taintOn{taint, write})
			}
		}
		present = kept
	}
	if len(present) > 0 {
		return present
	}
	for _, f := range node.of(tainted) {
		if !precedes(at, f.at, time.Second) {
			present = append(present, taintOn{f.taints[0], f})
		}
	}
	return present
}

// dueTaint is the taint that the pod had stopped tolerating. One that somebody chose comes before one for a dead node.
func (a *analysis) dueTaint(l *life, at evidence.Time) (due taintOn) {
	for _, taint := range a.taintsAt(l.node, at) {
		patience := l.tolerates(taint.Taint)
		isDue := patience < always && (taint.added.at.IsZero() || at.Sub(taint.added.at.Time) > patience-reportLag)
		if isDue && (due.added == nil || (meansNodeIsDown(due.Taint) && !meansNodeIsDown(taint.Taint))) {
			due = taint
		}
	}
	return due
}

func (a *analysis) byTaint(l *life, removal *fact) *verdict {
	if l.facts.of(taintDeleted).detail("device") != "" || removal.tool == "device-taint-eviction-controller" {
		return because(v1.CauseTaint, "was deleted because a device that it uses has a NoExecute taint")
	}
	taint, outage := a.dueTaint(l, removal.at), cmp.Or(a.outageAt(l.node, removal.at), a.strandedAt(l, removal.at))
	patience := l.tolerates(corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	isOverdue := outage != nil && patience < always && removal.at.Sub(outage.at.Time)+outage.at.Slack > patience-reportLag
	if meansNodeIsDown(taint.Taint) || (isOverdue && (taint.added == nil || taint.added.at.IsZero())) {
		v := a.lostWithNode(l, removal.at)
		if v == nil {
			v = because(v1.CauseNodeLost, "was lost because %s stopped responding", l.nodeName()).then(outage, "the pod was marked not ready, as its node was").
				asking(a.nodeInquiries(l.node, removal.at, "Why did it stop responding?")...)
		}
		return v.likelyIf(!meansNodeIsDown(taint.Taint)).then(taint.added, "%s got the taint %s", l.nodeName(), taint.ToString()).
			not(v1.CauseTaint, "the taint only marks a node that is down")
	}
	v := a.byChosenTaint(l, removal, taint)
	if outage != nil && taint.added == nil {
		v.noting("Its node was not ready by then. If the pod tolerated that for less than the usual five minutes, that was the taint.")
	}
	return v
}

func (a *analysis) strandedAt(l *life, at evidence.Time) *fact {
	if len(a.facts[nodeKey(l.node)].of(ready, notReady)) > 0 {
		return nil
	}
	return l.facts.of(stranded).leadingTo(at, removalSpan, 0)
}

func (a *analysis) byChosenTaint(l *life, removal *fact, taint taintOn) *verdict {
	name := "a NoExecute taint"
	if taint.added != nil {
		name = "the taint " + taint.ToString()
	}
	v := because(v1.CauseTaint, "was deleted because %s had %s, which it does not tolerate", l.nodeName(), name)
	// A log that begins later shows the taint first in the hands of whoever wrote the list next.
	write := taint.added
	if write == nil || write.basis != fromAudit {
		write = a.facts[nodeKey(l.node)].of(written).leadingTo(removal.at, reactionSpan, 0)
		v.likelyIf(write != nil)
	}
	if write != nil && write.tool != toolNodes && !precedes(write.at, removal.at, l.tolerates(taint.Taint)+cascadeSpan) {
		v.summary = "was deleted because " + write.actor + " gave " + l.nodeName() + " " + name + ", which it does not tolerate"
		return v.by(write.actor).then(write, "%s gave %s %s", caller(write), l.nodeName(), name)
	}
	return v.then(taint.added, "%s has %s%s", l.nodeName(), name, prefixed(", and its taints were last written by ", taint.added.get("manager"))).
		asking(a.auditInquiry(l, removal.at, "Who tainted the node?"))
}
