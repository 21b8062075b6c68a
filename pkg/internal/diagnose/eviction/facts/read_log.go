package facts

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

var (
	// loggedEvent is how components logged their events up to 1.18, and some still do.
	loggedEvent = regexp.MustCompile(`^Event\(v1\.ObjectReference\{Kind:"(\w+)", Namespace:"([^"]*)", Name:"([^"]*)".*?\}\): type: '\w+' reason: '([^']*)' (.*)`)
	oldPodName  = regexp.MustCompile(`^([^_/]+)_([^_/(]+)\(([\w-]*)\)$`)
)

// Log implements evidence.Sink.
func (e *Evidence) Log(line evidence.LogLine) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if line.Source != "" {
		e.addCloudRecord(line)
		return
	}
	if event := eventIn(line); event != nil {
		e.addEvent(event, evidence.Object{Seen: line.Time, Origin: line.Origin})
		return
	}
	f, row := readLog(line.Message, line.Fields)
	if f == nil {
		return
	}
	f.At = line.Time
	f.Basis = FromLog
	f.Source = "log"
	f.Origin = line.Origin
	f.Message = text.Clip(f.Message)
	if strings.HasPrefix(row.Source, "kubelet") {
		f.set("node", line.Host)
	}
	for name := range strings.FieldsSeq(f.Get(row.About)) {
		each := *f
		each.Details = maps.Clone(f.Details)
		each.About, each.UID = loggedSubject(row.About, strings.Trim(name, `",`))
		each.UID = cmp.Or(each.UID, f.Get("podUID"))
		delete(each.Details, row.About) // it may be a long list
		if each.About.Kind != KindPod || e.index.Target.mayInclude(each.About.Namespace, each.About.Name) {
			e.add(&each)
		}
	}
	// The pod that keeps the autoscaler from a node was on that node.
	if pod := f.Get("pod"); f.Is(AutoscalerBlocked) && pod != "" {
		f.About, _ = loggedSubject(KindPod, pod)
		if e.index.Target.mayInclude(f.About.Namespace, f.About.Name) {
			e.add(f)
		}
	}
}

func loggedSubject(kind, name string) (subject Key, uid string) {
	if old := oldPodName.FindStringSubmatch(name); old != nil {
		return Key{kind, old[2], old[1]}, old[3]
	}
	if parts := strings.Split(name, "/"); kind == KindNode && len(parts) == 3 { // Karpenter's NODE/TYPE/CAPACITY
		return NodeKey(parts[0]), ""
	}
	if namespace, rest, found := strings.Cut(name, "/"); found {
		return KeyOf(kind, namespace, rest), ""
	}
	return Key{kind, "", name}, ""
}

func eventIn(line evidence.LogLine) *corev1.Event {
	if line.Message == "Event occurred" {
		about, _ := loggedSubject(line.Fields["kind"], line.Fields["object"])
		involved := corev1.ObjectReference{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, FieldPath: line.Fields["fieldPath"]}
		return &corev1.Event{InvolvedObject: involved, Reason: line.Fields["reason"], Message: line.Fields["message"]}
	}
	if !strings.HasPrefix(line.Message, "Event(") {
		return nil
	}
	match := loggedEvent.FindStringSubmatch(line.Message)
	if match == nil {
		return nil
	}
	return &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: match[1], Namespace: match[2], Name: match[3]}, Reason: match[4], Message: match[5],
	}
}
