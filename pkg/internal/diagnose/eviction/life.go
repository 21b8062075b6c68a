package eviction

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// life is one pod. A StatefulSet gives one name to many.
type life struct {
	key
	uid string
	// record is empty if the pod itself was never seen.
	record *podRecord
	facts  facts
	// start is its creation if isStartExact, and otherwise its first trace.
	start        evidence.Time
	isStartExact bool
	node         string
	// owners go from its controller outwards.
	owners    []reference
	successor *life
}

var (
	kubeletEndings = []factKind{pressureEviction, storageEviction, kubeletEviction, rejected, shutdownKill, kubeletPreemption, podDeadline}
	removals       = []factKind{preempted, evicted, taintDeleted, controllerDeleted, ownerCollected, orphaned, collected, deleted, deleting}
	endings        = slices.Concat(kubeletEndings, removals, []factKind{stopping, gone})
)

func (l *life) isGone() bool { return l.successor != nil || len(l.facts.of(gone)) > 0 }

// livesOf sorts the facts about a name into pods: by UID where a fact has one, and else by time.
func (e *Evidence) livesOf(name key) []*life {
	byUID := map[string]*life{}
	for uid, record := range e.pods[name] {
		byUID[uid] = &life{key: name, uid: uid, record: record, start: evidence.At(record.created), isStartExact: !record.created.IsZero()}
	}
	var loose facts
	for _, f := range e.facts[name] {
		if f.uid == "" {
			loose = append(loose, f)
			continue
		}
		l := cmp.Or(byUID[f.uid], &life{key: name, uid: f.uid, record: &podRecord{}})
		if byUID[f.uid], l.facts = l, append(l.facts, f); l.start.IsZero() {
			l.start, l.isStartExact = f.at, f.is(scheduled)
		}
	}
	lives := slices.Collect(maps.Values(byUID))
	for i, f := range loose {
		sortLives(lives)
		l := lifeFor(lives, f, loose[i+1:])
		if l == nil {
			l = &life{key: name, record: &podRecord{}, start: f.at, isStartExact: f.is(created, scheduled)}
			if len(lives) > 0 && !l.isStartExact {
				l.start.Time = f.at.Add(-2 * time.Second) // before a successor whose creation was rounded down
			}
			lives = append(lives, l)
		}
		if l.facts = append(l.facts, f); f.is(created, scheduled) && !f.at.IsZero() && f.at.Before(l.start.Time) {
			l.start, l.isStartExact = f.at, true
		}
	}
	sortLives(lives)
	for i, l := range lives {
		if i+1 < len(lives) {
			l.successor = lives[i+1]
		}
		l.facts = l.facts.sorted()
		l.node = cmp.Or(l.record.node, l.facts.of(scheduled).detail("node"), l.facts.detail("node"))
		l.owners = e.ownersOf(l)
	}
	return lives
}

func sortLives(lives []*life) {
	slices.SortFunc(lives, func(a, b *life) int { return cmp.Or(a.start.Compare(b.start.Time), cmp.Compare(a.uid, b.uid)) })
}

// lifeFor finds the pod that a fact without a UID is about, or nil if it is about yet another.
func lifeFor(lives []*life, f *fact, later facts) *life {
	if len(lives) == 0 {
		return nil
	}
	if f.at.IsZero() {
		return lives[len(lives)-1]
	}
	position := slices.IndexFunc(lives, func(l *life) bool { return l.start.After(f.at.Time) })
	if position < 0 {
		position = len(lives)
	}
	var current, next *life
	if position > 0 {
		current = lives[position-1]
	}
	if position < len(lives) {
		next = lives[position]
	}
	if f.is(created, scheduled) {
		return lifeBornAt(f, current, next, later)
	}
	switch {
	case current == nil && next.isStartExact && precedes(f.at, next.start, 0) && f.is(endings...):
		return nil
	case current == nil:
		return next
	case f.is(removals...) && current.isStartExact && f.at.Age == "" && f.at.Sub(current.start.Time) < time.Second && current.outlived(f):
		// A pod's creation is rounded down, so it can seem to come before the deletion that made room for it.
		if position > 1 {
			return lives[position-2]
		}
		return nil
	case next != nil && !next.isStartExact && len(current.facts.of(removals...).around(f.at, time.Minute, time.Minute)) == 0 && !precedes(f.at, next.start, reportLag):
		return next
	}
	return current
}

// outlived reports whether the pod went on well after the fact.
func (l *life) outlived(f *fact) bool {
	return l.record.intactAt.After(f.at.Time) || (len(l.facts.of(started, scheduled).around(f.at, 0, always)) > 0 && len(l.facts.of(endings...).around(f.at, 0, 2*time.Second)) == 0)
}

func lifeBornAt(f *fact, current, next *life, later facts) *life {
	const tolerance = 2 * time.Second
	// A combined event is dated when it leaves a queue, which can be after the pod's end. These owners never reuse a name.
	if slices.Contains(randomNamers, f.owner.kind) {
		return cmp.Or(current, next)
	}
	if current != nil {
		end := current.facts.of(endings...).where(func(end *fact) bool { return !end.at.IsZero() && end.at.Before(f.at.Time) })
		isBornAgain := len(current.facts.of(f.kind).where(func(birth *fact) bool { return birth.source == f.source })) > 0
		if (len(end) == 0 && !isBornAgain) || (f.at.Sub(current.start.Time) < tolerance && current.isStartExact && (next == nil || precedes(f.at, next.start, tolerance))) {
			return current
		}
	}
	if next == nil || (next.isStartExact && len(later.of(removals...).around(next.start, always, time.Second)) > 0 && precedes(f.at, next.start, tolerance)) {
		return nil
	}
	return next
}

// The letters that Kubernetes makes random names from.
const randomLetter = `[bcdfghjklmnpqrstvwxz2456789]`

// randomNamers end each pod's name with five of them.
var randomNamers = []string{kindReplicaSet, kindJob, kindDaemonSet, kindReplication}

// namePatterns give an owner's name from that of what it made.
var namePatterns = []struct {
	child   string
	pattern *regexp.Regexp
	owners  []string
}{
	{kindPod, regexp.MustCompile(`^(.+)-` + randomLetter + `{5}$`), randomNamers},
	{kindPod, regexp.MustCompile(`^(.+)-\d+-` + randomLetter + `{5}$`), []string{kindJob}},
	{kindPod, regexp.MustCompile(`^(.+)-\d+$`), []string{kindStatefulSet}},
	{kindReplicaSet, regexp.MustCompile(`^(.+)-` + randomLetter + `{6,10}$`), []string{kindDeployment}},
	{kindJob, regexp.MustCompile(`^(.+)-\d{8,10}$`), []string{kindCronJob}},
	{kindJob, regexp.MustCompile(`^(.+)-` + randomLetter + `{5}$`), []string{kindScaledJob}},
}

func (e *Evidence) ownersOf(l *life) (owners []reference) {
	owner := l.record.owner
	if !l.record.hasSpec {
		owner = e.ownerOfUnseen(l)
	}
	const deepest = 8 // references can form a loop
	for owner.name != "" && len(owners) < deepest {
		owners = append(owners, owner)
		if record := e.objects[owner.key]; e.owners[owner.key].name != "" || (record != nil && !record.isGone) {
			owner = e.owners[owner.key]
		} else {
			owner = e.ownerByName(owner.key, "")
		}
	}
	return owners
}

func (e *Evidence) ownerOfUnseen(l *life) reference {
	if f := l.facts.where(func(f *fact) bool { return f.owner.name != "" }).first(); f != nil {
		return f.owner
	}
	var kind string
	if f := l.facts.where(func(f *fact) bool { return controlledKinds[f.tool] != "" }).first(); f != nil {
		kind = controlledKinds[f.tool]
	}
	return e.ownerByName(l.key, kind)
}

// ownerByName takes a name for a hint only if such an owner is known, or is known to be of this kind.
func (e *Evidence) ownerByName(child key, kind string) reference {
	var byKind reference
	for _, row := range namePatterns {
		if row.child != child.kind {
			continue
		}
		match := row.pattern.FindStringSubmatch(child.name)
		for _, ownerKind := range row.owners {
			if match == nil || (kind != "" && kind != ownerKind) {
				continue
			}
			owner := key{ownerKind, child.namespace, match[1]}
			if e.isKnown(owner) || e.ownerByName(owner, "").name != "" {
				return reference{key: owner}
			}
			if kind != "" {
				byKind = cmp.Or(byKind, reference{key: owner})
			}
		}
	}
	return byKind
}

func (e *Evidence) isKnown(object key) bool {
	return e.objects[object] != nil || len(e.facts[object]) > 0 || e.owners[object].name != "" || e.target.names(object)
}

// controller is zero for a bare pod.
func (l *life) controller() reference {
	if len(l.owners) == 0 {
		return reference{}
	}
	return l.owners[0]
}
