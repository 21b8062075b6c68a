package eviction

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// key names an object. Its kind is in lower case, as in a table of events.
type key struct{ kind, namespace, name string }

func (k key) String() string { return k.kind + "/" + k.name }

func nodeKey(name string) key      { return key{kindNode, "", name} }
func namespaceKey(name string) key { return key{kindNamespace, "", name} }

const (
	kindPod         = "pod"
	kindNode        = "node"
	kindNamespace   = "namespace"
	kindInstance    = "instance"
	kindReplicaSet  = "replicaset"
	kindReplication = "replicationcontroller"
	kindDeployment  = "deployment"
	kindStatefulSet = "statefulset"
	kindDaemonSet   = "daemonset"
	kindJob         = "job"
	kindCronJob     = "cronjob"
	kindScaledJob   = "scaledjob"
	kindHPA         = "horizontalpodautoscaler"
	kindRevision    = "controllerrevision"
)

// reference is an owner, as exactly as the evidence names it.
type reference struct {
	key
	uid string
	// apiVersion is known only from an owner reference or an event.
	apiVersion string
}

// factKind is what a trace says, whatever its wording and its source.
type factKind string

// Facts about any object.
const (
	created factKind = "created"
	// deleted is a request by a caller that is no built-in controller of pods.
	deleted factKind = "deleted"
	// deleting is a deletion whose caller is not known.
	deleting factKind = "deleting"
	gone     factKind = "gone"
	written  factKind = "written"
)

// Facts about pods.
const (
	scheduled         factKind = "scheduled"
	started           factKind = "started"
	stopping          factKind = "stopping"
	exited            factKind = "exited"
	probeKill         factKind = "probe-kill"
	probeFailure      factKind = "probe-failure"
	specRestart       factKind = "spec-restart"
	hookKill          factKind = "hook-kill"
	sandboxChanged    factKind = "sandbox-changed"
	backOff           factKind = "back-off"
	pressureEviction  factKind = "pressure-eviction"
	storageEviction   factKind = "storage-eviction"
	kubeletEviction   factKind = "kubelet-eviction"
	ranked            factKind = "ranked"
	rejected          factKind = "rejected"
	shutdownKill      factKind = "shutdown-kill"
	kubeletPreemption factKind = "kubelet-preemption"
	podDeadline       factKind = "pod-deadline"
	preempted         factKind = "preempted"
	evicted           factKind = "evicted"
	evictionRefused   factKind = "eviction-refused"
	taintDeleted      factKind = "taint-deleted"
	taintCancelled    factKind = "taint-cancelled"
	controllerDeleted factKind = "controller-deleted"
	ownerCollected    factKind = "owner-collected"
	orphaned          factKind = "orphaned"
	collected         factKind = "collected"
	stranded          factKind = "stranded"
	instanceMissing   factKind = "instance-missing"
)

// Facts about workloads and namespaces.
const (
	scaledDown   factKind = "scaled-down"
	scaledUp     factKind = "scaled-up"
	adjusted     factKind = "adjusted"
	revised      factKind = "revised"
	rescaled     factKind = "rescaled"
	jobDeadline  factKind = "job-deadline"
	jobFailed    factKind = "job-failed"
	jobSuspended factKind = "job-suspended"
	jobPreempted factKind = "job-preempted"
	jobCompleted factKind = "job-completed"
	kedaRollout  factKind = "keda-rollout"
	// swept is one request that deletes many pods of a namespace, and names none.
	swept factKind = "swept"
)

// Facts about nodes and their instances.
const (
	ready             factKind = "ready"
	notReady          factKind = "not-ready"
	instanceGone      factKind = "instance-gone"
	nodeRemoved       factKind = "node-removed"
	cordoned          factKind = "cordoned"
	uncordoned        factKind = "uncordoned"
	tainted           factKind = "tainted"
	taintsWritten     factKind = "taints-written"
	rebooted          factKind = "rebooted"
	shuttingDown      factKind = "shutting-down"
	systemOOM         factKind = "system-oom"
	pressure          factKind = "pressure"
	autoscalerRemoval factKind = "autoscaler-removal"
	autoscalerGaveUp  factKind = "autoscaler-gave-up"
	autoscalerBlocked factKind = "autoscaler-blocked"
	unregistered      factKind = "unregistered"
	karpenterRemoval  factKind = "karpenter-removal"
	spotNotice        factKind = "spot-notice"
	terminationNotice factKind = "termination-notice"
	advisory          factKind = "advisory"
)

// basis ranks the kinds of evidence, the most telling first.
type basis int

const (
	fromAudit basis = iota
	fromCondition
	fromEvent
	fromLog
	fromState
)

// fact is one thing that the evidence says about one object.
type fact struct {
	kind  factKind
	about key
	uid   string
	at    evidence.Time
	basis basis
	// source and origin say where it was read.
	source string
	origin evidence.Origin

	message string
	// actor is an identity from an audit log, and tool is the program that acted.
	actor, tool string
	owner       reference
	details     map[string]string
	taints      []corev1.Taint
	exit        *corev1.ContainerStateTerminated
	// resumed is when the container ran again after that exit, if it is known to.
	resumed time.Time
}

// set keeps a detail, unless it is empty or already known.
func (f *fact) set(name, value string) {
	if value == "" || f.details[name] != "" {
		return
	}
	if f.details == nil {
		f.details = map[string]string{}
	}
	f.details[name] = value
}

func (f *fact) get(name string) string {
	if f == nil {
		return ""
	}
	return f.details[name]
}

func (f *fact) is(kinds ...factKind) bool { return f != nil && slices.Contains(kinds, f.kind) }

// facts are in order of time, the undated first.
type facts []*fact

func (all facts) sorted() facts {
	slices.SortStableFunc(all, func(a, b *fact) int { return a.at.Compare(b.at.Time) })
	return all
}

func (all facts) where(keep func(*fact) bool) facts { return lists.Filter(all, keep) }

func (all facts) of(kinds ...factKind) facts {
	return all.where(func(f *fact) bool { return f.is(kinds...) })
}

func (all facts) with(detail, value string) facts {
	return all.where(func(f *fact) bool { return f.get(detail) == value })
}

// always is a span longer than any evidence.
const always = 100 * 365 * 24 * time.Hour

// around keeps the facts from a span before a moment to a span after it. What is undated is never near anything.
func (all facts) around(moment evidence.Time, before, after time.Duration) facts {
	return all.where(func(f *fact) bool {
		lead, slack := moment.Sub(f.at.Time), f.at.Slack+moment.Slack
		return !f.at.IsZero() && !moment.IsZero() && lead <= before+slack && -lead <= after+slack
	})
}

// leadingTo is the last fact in a span before the moment. Failing that, it is
// the first that was reported up to lag too late.
func (all facts) leadingTo(moment evidence.Time, span, lag time.Duration) *fact {
	var rounding time.Duration
	if moment.Nanosecond() == 0 {
		rounding = time.Second - 1
	}
	if f := all.around(moment, span, rounding).last(); f != nil {
		return f
	}
	return all.around(moment, 0, lag).first()
}

func (all facts) first() *fact {
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

func (all facts) last() *fact {
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// best is the earliest fact of the most telling basis.
func (all facts) best() *fact {
	if len(all) == 0 {
		return nil
	}
	return slices.MinFunc(all, func(a, b *fact) int { return int(a.basis - b.basis) })
}

// detail is the first value that any of the facts has for it.
func (all facts) detail(name string) string {
	return all.where(func(f *fact) bool { return f.get(name) != "" }).first().get(name)
}

// precedes reports whether a is earlier than b by more than the margin, whatever their rounding.
func precedes(a, b evidence.Time, margin time.Duration) bool {
	return !a.IsZero() && !b.IsZero() && b.Sub(a.Time) > margin+b.Slack
}
