// Package facts turns objects, events, audit entries and log lines into facts
// about one target, whatever their wording and their source. It draws no conclusions.
package facts

import (
	"cmp"
	"iter"
	"maps"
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

	mutex sync.Mutex
	index Index
	known map[identity]bool
	// incomplete and tableRows wait for the other evidence to tell their year and their namespace.
	incomplete List
	tableRows  []evidence.Object
	// changes counts what has been added.
	changes int
	shared  sharing
}

// Index is what the evidence holds, by object.
type Index struct {
	Target Target
	Facts  map[Key]List
	// Pods are by name and then by UID, as a name can be used again.
	Pods    map[Key]map[string]*PodRecord
	Nodes   map[string]*NodeRecord
	Objects map[Key]*ObjectRecord
	Owners  map[Key]Reference
	// PodNames has the pods that events are about, by UID.
	PodNames map[string]Key

	// Newest is the latest exact time of any fact.
	Newest time.Time
	// HistoryFrom is the time of the oldest event or request.
	HistoryFrom time.Time
	HasAuditLog bool
	// Clusters are those that a cloud's export of the audit log names.
	Clusters        []evidence.Cluster
	HasCloudRecords bool
	// AssumedZone means that some times had no year or zone.
	AssumedZone bool
	Coverage
}

// Coverage is what was read from the cluster itself.
type Coverage struct {
	// HasEvents and HasNodeEvents are set once the cluster's own have been read in full.
	HasEvents, HasNodeEvents bool
	// IsAbsent means that the cluster has no pod of the name that was asked for.
	IsAbsent bool
}

// identity tells a new fact from one that was read before.
type identity struct {
	kind                 Type
	about                Key
	uid, source, message string
	at                   int64
}

// NewEvidence returns an empty collection.
func NewEvidence(target Target) *Evidence {
	return &Evidence{
		known: map[identity]bool{},
		index: Index{
			Target:   target,
			Facts:    map[Key]List{},
			Pods:     map[Key]map[string]*PodRecord{},
			Nodes:    map[string]*NodeRecord{},
			Objects:  map[Key]*ObjectRecord{},
			Owners:   map[Key]Reference{},
			PodNames: map[string]Key{},
		},
	}
}

// Target is what the evidence is about.
func (e *Evidence) Target() Target { return e.index.Target }

// View lends the index to a reader, who must not change it or keep it. Nothing is added meanwhile.
// The time gives a year to log lines if no other evidence does.
func (e *Evidence) View(now time.Time, read func(*Index)) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.settle(now)
	read(&e.index)
}

// SetCoverage records how much of the cluster was read.
func (e *Evidence) SetCoverage(coverage Coverage) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.index.Coverage = coverage
}

// SetHasNodeEvents records that the events about nodes have been read in full.
func (e *Evidence) SetHasNodeEvents() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.index.HasNodeEvents = true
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
		if object.Seen.Age != "" {
			e.tableRows = append(e.tableRows, object)
		} else {
			e.addPod(value, object)
		}
	case *corev1.Node:
		e.addNode(value, object)
	case *unstructured.Unstructured:
		e.addOther(value, object)
	}
}

func (f *Fact) identity() identity {
	return identity{f.Type, f.About, f.UID, f.Source, f.Message, f.At.UnixNano()}
}

func (e *Evidence) add(f *Fact) {
	switch {
	case f.About.Name == "" || !e.index.Target.CoversNamespace(f.About.Namespace):
	case f.At.Yearless || (f.Basis == FromLog && f.About.Kind == KindPod && f.About.Namespace == ""):
		e.incomplete = append(e.incomplete, f)
		e.index.AssumedZone = e.index.AssumedZone || f.At.Yearless
	default:
		e.insert(f)
	}
}

func (e *Evidence) insert(f *Fact) {
	if !e.known[f.identity()] {
		e.known[f.identity()] = true
		e.changes++
		list := e.index.Facts[f.About]
		position := len(list)
		for position > 0 && compare(list[position-1], f) > 0 {
			position--
		}
		e.index.Facts[f.About] = slices.Insert(list, position, f)
		if f.At.Age == "" {
			e.noteTime(f.At.Time)
		}
	}
}

func (e *Evidence) noteTime(moment time.Time) {
	if moment.After(e.index.Newest) {
		e.index.Newest = moment
	}
}

// settle takes in what had to wait for the rest of the evidence.
func (e *Evidence) settle(now time.Time) {
	reference, incomplete := cmp.Or(e.index.Newest, now), e.incomplete
	e.incomplete = nil
	namespaceOf := map[string]string{}
	for _, f := range incomplete {
		f.At = f.At.InYearOf(reference)
		if f.About.Kind == KindPod && f.About.Namespace == "" { // some old lines leave it out
			if _, isKnown := namespaceOf[f.About.Name]; !isKnown {
				namespaceOf[f.About.Name] = e.namespaceOfPod(f.About.Name, incomplete)
			}
			f.About.Namespace = namespaceOf[f.About.Name]
		}
		e.insert(f)
	}
	rows := e.tableRows
	e.tableRows = nil
	namespaces := e.tableNamespaces(rows)
	for _, row := range rows {
		if event, isEvent := row.Value.(*corev1.Event); isEvent {
			event.InvolvedObject.Namespace = cmp.Or(event.InvolvedObject.Namespace, namespaces[row.Origin.File])
			e.addEvent(event, row)
		} else if pod, isPod := row.Value.(*corev1.Pod); isPod {
			e.addDescribedPod(pod, row)
		}
	}
}

func (e *Evidence) namespaceOfPod(name string, pending List) string {
	for _, f := range pending {
		if f.About.Kind == KindPod && f.About.Name == name && f.About.Namespace != "" {
			return f.About.Namespace
		}
	}
	for _, known := range []iter.Seq[Key]{maps.Keys(e.index.Facts), maps.Keys(e.index.Pods)} {
		for about := range known {
			if about.Kind == KindPod && about.Name == name {
				return about.Namespace
			}
		}
	}
	return e.index.Target.Namespace
}

// tableNamespaces finds the namespace of each table that has no column for it.
func (e *Evidence) tableNamespaces(rows []evidence.Object) map[string]string {
	namespaceOf := map[string]string{}
	for about := range e.index.Facts {
		if about.Kind == KindPod {
			namespaceOf[about.Name] = about.Namespace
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
		namespaces[file] = cmp.Or(namespaces[file], e.index.Target.Namespace, namespaceOf[name])
	}
	return namespaces
}

// Forget drops the pods that were gone before the moment, and what was said of
// other objects before then, so that a long watch does not grow without end.
func (e *Evidence) Forget(before time.Time) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for about, all := range e.index.Facts {
		ended := all.Of(Gone).Where(func(f *Fact) bool { return f.At.Before(before) })
		for _, end := range ended {
			delete(e.index.Pods[about], end.UID)
			delete(e.index.PodNames, end.UID)
		}
		kept := all.Where(func(f *Fact) bool {
			isOver := !f.At.IsZero() && f.At.Before(before) && e.index.Pods[about][f.UID] == nil
			if isOver {
				delete(e.known, f.identity())
			}
			return !isOver
		})
		e.index.Facts[about] = kept
		if len(kept) == 0 && len(e.index.Pods[about]) == 0 {
			delete(e.index.Facts, about)
			delete(e.index.Pods, about)
		}
	}
}

// noteHistory is told the time of every record that could have spoken of a pod that is gone.
func (e *Evidence) noteHistory(moment time.Time) {
	if !moment.IsZero() && (e.index.HistoryFrom.IsZero() || moment.Before(e.index.HistoryFrom)) {
		e.index.HistoryFrom = moment
	}
}
