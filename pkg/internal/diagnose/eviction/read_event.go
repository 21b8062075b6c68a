package eviction

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const combinedPrefix = "(combined from similar events): "

var containerPath = regexp.MustCompile(`^spec\.(\w+)\{(.+)\}$`)

func (e *Evidence) addEvent(event *corev1.Event, object evidence.Object) {
	involved := event.InvolvedObject
	subject := key{strings.ToLower(involved.Kind), involved.Namespace, involved.Name}
	if subject.kind == kindNode {
		subject.namespace = ""
	}
	if subject.kind == kindPod && involved.UID != "" {
		e.podNames[string(involved.UID)] = subject
	}
	if !object.Seen.Yearless {
		e.noteHistory(cmp.Or(source.EventTime(event), object.Seen.Time))
	}
	message, isCombined := strings.CutPrefix(strings.TrimSpace(event.Message), combinedPrefix)
	f, row := readEvent(subject.kind, event.Reason, message)
	if f == nil {
		return
	}
	f.about, f.uid, f.basis, f.origin, f.message = subject, string(involved.UID), fromEvent, object.Origin, text.Clip(f.message)
	f.source = "event " + event.Reason
	if strings.Contains(event.Reason, " ") { // up to 1.20, one reason was a whole sentence
		f.source = "event DeletingNode"
	}
	if row.About != "" {
		f.about, f.uid = subjectOf(row.About, subject.namespace, f.get(row.About)), ""
		f.owner = reference{subject, string(involved.UID), involved.APIVersion}
	}
	describeEvent(f, event)
	if f.is(unregistered) && (object.Origin.File == "" || event.Annotations[evidence.FormatAnnotation] != "") {
		f.set("own", "true") // it was read from this cluster
	}
	e.noteOwnership(f, involved)
	for _, at := range eventTimes(event, object.Seen, isCombined) {
		occurrence := *f
		occurrence.at = at
		if at.Age == "" || !e.isKnownExactly(f) {
			e.add(&occurrence)
		}
	}
}

func describeEvent(f *fact, event *corev1.Event) {
	component := cmp.Or(event.Source.Component, event.ReportingController)
	if component == "kubelet" {
		f.set("node", cmp.Or(event.Source.Host, event.ReportingInstance))
	}
	if path := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); path != nil {
		f.set("container", path[2])
		f.set("list", path[1])
	}
	if count := max(event.Count, seriesCount(event)); count > 1 {
		f.set("count", strconv.Itoa(int(count)))
	}
	switch {
	case f.kind == preempted:
		f.set("scheduler", component)
		if event.Related != nil && event.Related.Name != "" {
			f.set("preemptor", event.Related.Namespace+"/"+event.Related.Name)
		}
	case f.tool == toolDescheduler && event.Reason != "NotSet" && event.Reason != "Descheduled":
		f.set("why", event.Reason)
	case f.kind == rejected:
		f.set("reason", event.Reason)
	}
}

func seriesCount(event *corev1.Event) int32 {
	if event.Series == nil {
		return 0
	}
	return event.Series.Count
}

func subjectOf(kind, namespace, name string) key {
	if kind == kindNode || kind == kindInstance {
		namespace = ""
	}
	return key{kind, namespace, name}
}

func (e *Evidence) noteOwnership(f *fact, involved corev1.ObjectReference) {
	switch {
	case f.is(scaledDown, scaledUp):
		e.owners[key{kindReplicaSet, f.about.namespace, f.get("set")}] = reference{f.about, f.uid, involved.APIVersion}
	case f.about.kind == kindJob && f.owner.name != "":
		e.owners[f.about] = f.owner
	}
}

// isKnownExactly reports whether a table's row repeats an event whose time is known.
func (e *Evidence) isKnownExactly(row *fact) bool {
	words := strings.Join(strings.Fields(row.message), " ")
	return len(e.facts[row.about].where(func(f *fact) bool {
		return f.kind == row.kind && f.source == row.source && f.at.Age == "" && strings.Join(strings.Fields(f.message), " ") == words
	})) > 0
}

// eventTimes are the first and the last time that it happened. A combined event has only its last message.
func eventTimes(event *corev1.Event, seen evidence.Time, isCombined bool) []evidence.Time {
	last := source.EventTime(event)
	if last.IsZero() {
		return []evidence.Time{seen}
	}
	first := cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time, last)
	switch {
	case isCombined:
		return []evidence.Time{evidence.At(last)}
	case first.Equal(last):
		return []evidence.Time{evidence.At(sharpened(first, event.Name))}
	default:
		return []evidence.Time{evidence.At(sharpened(first, event.Name)), evidence.At(last)}
	}
}

// sharpened restores the fraction of a second, which client-go leaves in an event's name.
func sharpened(moment time.Time, name string) time.Time {
	nanoseconds, err := strconv.ParseInt(name[strings.LastIndex(name, ".")+1:], 16, 64)
	if exact := time.Unix(0, nanoseconds); err == nil && moment.Nanosecond() == 0 && exact.Unix() == moment.Unix() {
		return exact
	}
	return moment
}

var (
	// loggedEvent is how components logged their events up to 1.18, and some still do.
	loggedEvent = regexp.MustCompile(`^Event\(v1\.ObjectReference\{Kind:"(\w+)", Namespace:"([^"]*)", Name:"([^"]*)".*?\}\): type: '\w+' reason: '([^']*)' (.*)`)
	oldPodName  = regexp.MustCompile(`^([^_/]+)_([^_/(]+)\(([\w-]*)\)$`)
)

// Log implements evidence.Sink.
func (e *Evidence) Log(line evidence.LogLine) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if event := eventIn(line); event != nil {
		e.addEvent(event, evidence.Object{Seen: line.Time, Origin: line.Origin})
		return
	}
	f, row := readLog(line.Message, line.Fields)
	if f == nil {
		return
	}
	f.at, f.basis, f.source, f.origin, f.message = line.Time, fromLog, "log", line.Origin, text.Clip(f.message)
	if strings.HasPrefix(row.Source, "kubelet") {
		f.set("node", line.Host)
	}
	for name := range strings.FieldsSeq(f.get(row.About)) {
		each := *f
		each.details = maps.Clone(f.details)
		each.about, each.uid = loggedSubject(row.About, strings.Trim(name, `",`))
		each.uid = cmp.Or(each.uid, f.get("podUID"))
		delete(each.details, row.About) // it may be a long list
		if each.about.kind != kindPod || e.target.mayInclude(each.about.namespace, each.about.name) {
			e.add(&each)
		}
	}
}

func loggedSubject(kind, name string) (subject key, uid string) {
	if old := oldPodName.FindStringSubmatch(name); old != nil {
		return key{kind, old[2], old[1]}, old[3]
	}
	if namespace, rest, found := strings.Cut(name, "/"); found {
		return subjectOf(kind, namespace, rest), ""
	}
	return key{kind, "", name}, ""
}

func eventIn(line evidence.LogLine) *corev1.Event {
	if line.Message == "Event occurred" {
		about, _ := loggedSubject(line.Fields["kind"], line.Fields["object"])
		involved := corev1.ObjectReference{Kind: about.kind, Namespace: about.namespace, Name: about.name, FieldPath: line.Fields["fieldPath"]}
		return &corev1.Event{InvolvedObject: involved, Reason: line.Fields["reason"], Message: line.Fields["message"]}
	}
	if !strings.HasPrefix(line.Message, "Event(") {
		return nil
	}
	match := loggedEvent.FindStringSubmatch(line.Message)
	if match == nil {
		return nil
	}
	return &corev1.Event{InvolvedObject: corev1.ObjectReference{Kind: match[1], Namespace: match[2], Name: match[3]}, Reason: match[4], Message: match[5]}
}
