// Package eviction explains why pods ended. Evidence turns objects, events,
// audit entries and log lines into facts; Gather fills it from a source; and
// Explain reasons from the facts alone.
package eviction

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// Evidence is an evidence.Sink that keeps what may bear on one target. It is safe for concurrent use.
type Evidence struct {
	// OnKeep, if set, is given each object that added something.
	OnKeep func(evidence.Object)

	target Target
	mutex  sync.Mutex

	facts   map[key]facts
	known   map[identity]bool
	pods    map[key]map[string]*podRecord
	nodes   map[string]*nodeRecord
	objects map[key]*objectRecord
	owners  map[key]reference
	// podNames finds a preemptor that an event names only by its UID.
	podNames map[string]key

	// yearless and tableRows wait for the other evidence to tell their year and their namespace.
	yearless  facts
	tableRows []evidence.Object
	newest    time.Time
	// historyFrom is the time of the oldest event or request.
	historyFrom time.Time
	// changes counts what has been added.
	changes int

	hasAuditLog, assumedZone bool
	// hasEvents and hasNodeEvents are set once the cluster's own have been read in full.
	hasEvents, hasNodeEvents bool
	// isAbsent means that the cluster has no pod of the name that was asked for.
	isAbsent bool
}

// identity tells a new fact from one that was read before.
type identity struct {
	kind                 factKind
	about                key
	uid, source, message string
	at                   int64
}

// NewEvidence returns an empty collection.
func NewEvidence(target Target) *Evidence {
	return &Evidence{
		target: target, facts: map[key]facts{}, known: map[identity]bool{}, pods: map[key]map[string]*podRecord{},
		nodes: map[string]*nodeRecord{}, objects: map[key]*objectRecord{}, owners: map[key]reference{}, podNames: map[string]key{},
	}
}

// Object implements evidence.Sink.
func (e *Evidence) Object(object evidence.Object) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	before := e.changes
	e.addObject(object)
	if e.changes > before && e.OnKeep != nil {
		e.OnKeep(object)
	}
}

// Changes grows whenever the evidence does.
func (e *Evidence) Changes() int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.changes
}

func (e *Evidence) addObject(object evidence.Object) {
	switch value := object.Value.(type) {
	case *corev1.Event:
		if object.Seen.Age != "" {
			e.tableRows = append(e.tableRows, object)
		} else {
			e.addEvent(value, object)
		}
	case *corev1.Pod:
		e.addPod(value, object)
	case *corev1.Node:
		e.addNode(value, object)
	case *unstructured.Unstructured:
		e.addOther(value, object)
	}
}

func (f *fact) identity() identity {
	return identity{f.kind, f.about, f.uid, f.source, f.message, f.at.UnixNano()}
}

func (e *Evidence) add(f *fact) {
	switch {
	case f.about.name == "" || !e.target.spans(f.about.namespace):
	case f.at.Yearless:
		e.yearless, e.assumedZone = append(e.yearless, f), true
	case !e.known[f.identity()]:
		e.known[f.identity()] = true
		e.changes++
		list := e.facts[f.about]
		position := len(list)
		for position > 0 && list[position-1].at.After(f.at.Time) {
			position--
		}
		e.facts[f.about] = slices.Insert(list, position, f)
		if f.at.Age == "" {
			e.noteTime(f.at.Time)
		}
	}
}

func (e *Evidence) noteTime(moment time.Time) {
	if moment.After(e.newest) {
		e.newest = moment
	}
}

// settle takes in what had to wait for the rest of the evidence.
func (e *Evidence) settle(now time.Time) {
	reference, yearless := cmp.Or(e.newest, now), e.yearless
	e.yearless = nil
	for _, f := range yearless {
		f.at = f.at.InYearOf(reference)
		if f.about.kind == kindPod && f.about.namespace == "" { // some old lines leave it out
			f.about.namespace = e.namespaceOfPod(f.about.name, yearless)
		}
		e.add(f)
	}
	rows := e.tableRows
	e.tableRows = nil
	namespaces := e.tableNamespaces(rows)
	for _, row := range rows {
		if event, isEvent := row.Value.(*corev1.Event); isEvent {
			event.InvolvedObject.Namespace = cmp.Or(event.InvolvedObject.Namespace, namespaces[row.Origin.File])
			e.addEvent(event, row)
		}
	}
}

func (e *Evidence) namespaceOfPod(name string, pending facts) string {
	for _, f := range pending {
		if f.about.kind == kindPod && f.about.name == name && f.about.namespace != "" {
			return f.about.namespace
		}
	}
	for about := range e.facts {
		if about.kind == kindPod && about.name == name {
			return about.namespace
		}
	}
	return e.target.Namespace
}

// tableNamespaces finds the namespace of each table that has no column for it.
func (e *Evidence) tableNamespaces(rows []evidence.Object) map[string]string {
	namespaceOf := map[string]string{}
	for about := range e.facts {
		if about.kind == kindPod {
			namespaceOf[about.name] = about.namespace
		}
	}
	namespaces := map[string]string{}
	for _, row := range rows {
		event, isEvent := row.Value.(*corev1.Event)
		if !isEvent {
			continue
		}
		name, file := event.InvolvedObject.Name, row.Origin.File
		if before, _, found := strings.Cut(event.Message, "/"+name+" to "); found && event.Reason == "Scheduled" {
			namespaces[file] = before[strings.LastIndex(before, " ")+1:]
		}
		namespaces[file] = cmp.Or(namespaces[file], e.target.Namespace, namespaceOf[name])
	}
	return namespaces
}

// Forget drops the pods that were gone before the moment, and what was said of
// other objects before then, so that a long watch does not grow without end.
func (e *Evidence) Forget(before time.Time) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for about, all := range e.facts {
		ended := all.of(gone).where(func(f *fact) bool { return f.at.Before(before) })
		for _, end := range ended {
			delete(e.pods[about], end.uid)
			delete(e.podNames, end.uid)
		}
		kept := all.where(func(f *fact) bool {
			isOver := !f.at.IsZero() && f.at.Before(before) && e.pods[about][f.uid] == nil
			if isOver {
				delete(e.known, f.identity())
			}
			return !isOver
		})
		if e.facts[about] = kept; len(kept) == 0 && len(e.pods[about]) == 0 {
			delete(e.facts, about)
			delete(e.pods, about)
		}
	}
}
