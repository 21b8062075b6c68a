// Package evidence has the records that pass from whatever reads a cluster or
// a file to whatever analyses them.
package evidence

import (
	"encoding/json"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Sink takes records in no particular order.
type Sink interface {
	Object(Object)
	// Wants is asked before a request is decoded, so it must be quick. It may run beside the other methods.
	Wants(Call) bool
	Request(Request)
	Log(LogLine)
}

// Trimmer is a Sink that needs only a part of each response. Like Wants, Trim may run beside the other methods.
type Trimmer interface {
	Trim(call Call, response []byte) []byte
}

// Origin is where a record was read. It is zero for the live cluster.
type Origin struct {
	File string
	Line int
}

func (o Origin) String() string {
	if o.File == "" {
		return ""
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// Time is a moment as exactly as its source gives it.
type Time struct {
	time.Time
	// Yearless is set for klog's times, until InYearOf has settled them.
	Yearless bool
	// Age is what a table of events printed. The time is then counted back from
	// the file's own, and may be earlier by up to Slack.
	Age   string
	Slack time.Duration
}

// At is an exact time.
func At(moment time.Time) Time { return Time{Time: moment} }

// InYearOf gives a time without a year the one that puts it closest before the
// reference. A log may run on for a while after the other evidence ends.
func (t Time) InYearOf(reference time.Time) Time {
	if !t.Yearless {
		return t
	}
	latest := reference.AddDate(0, 2, 0)
	for year := latest.Year(); ; year-- {
		moment := time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), t.Location())
		if moment.Day() == t.Day() && !moment.After(latest) { // 29 February needs a leap year
			return At(moment)
		}
	}
}

// Object is one sighting of an object.
type Object struct {
	Kind string
	// Value is a *corev1.Pod, *corev1.Node or *corev1.Event, or else an *unstructured.Unstructured.
	Value metav1.Object
	// Seen is when the object was in this state. It is zero if a file does not say.
	// It has an Age for what comes from a table or from `kubectl describe`, neither of which has UIDs.
	Seen Time
	// Gone means that the object no longer existed then. Value may be only its name.
	Gone   bool
	Origin Origin
}

// Call is what a request to the API server was about.
type Call struct {
	Verb, Group, Resource, Subresource, Namespace, Name string
}

// Request is one completed request from an audit log.
type Request struct {
	Call
	Time                     time.Time
	URI                      string
	User, Impersonated, Tool string
	Code                     int
	// DryRun can be false for a dry run whose body was not logged.
	DryRun         bool
	Body, Response json.RawMessage
	// Cluster is set where a cloud's export names it.
	Cluster Cluster
	Origin  Origin
}

// Platform is a cloud's service that runs clusters.
type Platform string

// The platforms whose logs are read.
const (
	EKS Platform = "EKS"
	GKE Platform = "GKE"
	AKS Platform = "AKS"
)

// Cluster is a cluster as its cloud names it. Any part may be unknown.
type Cluster struct {
	Platform Platform
	// Account is Google's project, or Azure's resource group.
	Account, Location, Name string
}

// ReasonNotShown stands for the reason of a condition in `kubectl describe`, which leaves that out.
const ReasonNotShown = "NotShown"

// LogLine is one entry in a component's log.
type LogLine struct {
	Time Time
	// Host is known only from journald and Cloud Logging.
	Host string
	// Source is set for a cloud's own record, and names it. The message is then the name of an operation.
	Source  string
	Message string
	// Fields are a structured entry's values. An object is "namespace/name", and a list is joined by spaces.
	Fields map[string]string
	Origin Origin
}

// EventOf wraps an event.
func EventOf(event *corev1.Event, origin Origin) Object {
	return Object{Kind: "Event", Value: event, Origin: origin}
}
