package v1

import "time"

// KindExplanation is the kind of what `kubectl why-evicted` prints.
const KindExplanation = "Explanation"

// Further reasons for a gap.
const (
	// GapExpired is evidence that the cluster no longer keeps.
	GapExpired GapReason = "expired"
	// GapNotCaptured is evidence that the given files do not hold.
	GapNotCaptured GapReason = "not-captured"
)

// Explanation says why pods ended.
type Explanation struct {
	Header
	// Pods are in the order in which they ended. A pod that nothing disturbed
	// is listed only if it was asked for by name.
	Pods []ExplainedPod `json:"pods"`
	// Incidents group the pods by cause.
	Incidents []Incident `json:"incidents"`
	// Patterns are the deaths that repeat, in order of rank.
	Patterns []Pattern `json:"patterns,omitempty"`
	// Routine counts what needs no attention.
	Routine Routine `json:"routine,omitzero"`
	// Undisturbed counts the pods in scope that are not listed.
	Undisturbed int `json:"undisturbed"`
	// Untraced are failures that a workload counts, and that left no trace.
	Untraced []UntracedFailures `json:"untraced,omitempty"`
	// Nodes tells what became of a node that was asked about, or of nodes whose
	// loss may account for a pod that left no trace.
	Nodes []NodeFate `json:"nodes,omitempty"`
	// Next would settle what stays open about the target as a whole.
	Next  []Inquiry      `json:"next,omitempty"`
	Files []EvidenceFile `json:"files,omitempty"`
	Notes []string       `json:"notes,omitempty"`
}

// ExplainedPod is the verdict on one pod. Pods that reuse a name each have their own.
type ExplainedPod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	Node      string `json:"node"`
	// Workload is the outermost known owner, such as "deployment/web".
	Workload string `json:"workload,omitempty"`
	// Time is when the pod or its container ended, if that is known.
	Time      time.Time `json:"time,omitzero"`
	Mechanism Mechanism `json:"mechanism"`
	Cause     Cause     `json:"cause"`
	// Actor is the user, service account or controller behind the cause, or empty.
	Actor      string     `json:"actor"`
	Confidence Confidence `json:"confidence"`
	// Summary is the verdict, as a sentence whose subject is the pod.
	Summary string `json:"summary"`
	// Chain leads from the root cause to its last effect.
	Chain    []TimelineLink `json:"chain"`
	RuledOut []RuledOut     `json:"ruledOut"`
	Advice   []string       `json:"advice"`
	// Next would settle what the evidence leaves open.
	Next  []Inquiry `json:"next,omitempty"`
	Notes []string  `json:"notes,omitempty"`
}

// TimelineLink is one step from a cause to its effect.
type TimelineLink struct {
	// Time is absent where the source gives none.
	Time time.Time `json:"time,omitzero"`
	// Age stands in for Time where the source is a table of events.
	Age  string `json:"age,omitempty"`
	Text string `json:"text"`
	// Source is the kind of evidence, such as "event Preempted" or "audit log".
	Source string `json:"source"`
	// Location is the file and line, for evidence from a file.
	Location string `json:"location,omitempty"`
}

// RuledOut is a cause that was considered and rejected.
type RuledOut struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
}

// Inquiry is a command that would answer an open question.
type Inquiry struct {
	Question string `json:"question"`
	Command  string `json:"command"`
}

// Incident is the pods that ended for one reason at about one time.
type Incident struct {
	Cause Cause  `json:"cause"`
	Actor string `json:"actor"`
	// Confidence is the lowest among the pods.
	Confidence Confidence `json:"confidence"`
	Summary    string     `json:"summary"`
	// Pods are positions in the explanation's list of pods, from 0.
	Pods []int `json:"pods"`
	Impact
}

// UntracedFailures are failed pods of which nothing is left but a count.
type UntracedFailures struct {
	Workload ObjectRef `json:"workload"`
	Count    int       `json:"count"`
}

// NodeFate is what became of a node.
type NodeFate struct {
	Name       string         `json:"name"`
	Cause      Cause          `json:"cause"`
	Actor      string         `json:"actor"`
	Confidence Confidence     `json:"confidence"`
	Summary    string         `json:"summary"`
	Chain      []TimelineLink `json:"chain"`
	Next       []Inquiry      `json:"next,omitempty"`
}

// EvidenceFile is what was found in one file.
type EvidenceFile struct {
	Path string `json:"path"`
	// Kinds is empty for a file in a folder that is of no known kind.
	Kinds        []string `json:"kinds"`
	Records      int      `json:"records"`
	SkippedLines int      `json:"skippedLines"`
	// FirstSkipped is the number of the first line that could not be read.
	FirstSkipped int `json:"firstSkipped,omitempty"`
	// FirstProblem says what is wrong there, if it is a record of a known kind.
	FirstProblem string `json:"firstProblem,omitempty"`
}

// Mechanism is what ended a pod. Once it is known, more evidence does not change it.
type Mechanism string

// The mechanisms.
const (
	MechanismOOMKilled         Mechanism = "oom-killed"
	MechanismContainerExited   Mechanism = "container-exited"
	MechanismKubeletEvicted    Mechanism = "kubelet-evicted"
	MechanismAdmissionRejected Mechanism = "admission-rejected"
	MechanismNodeShutdown      Mechanism = "node-shutdown"
	MechanismDeadlineExceeded  Mechanism = "deadline-exceeded"
	MechanismPreempted         Mechanism = "preempted"
	MechanismTaint             Mechanism = "taint"
	MechanismAPIEviction       Mechanism = "api-eviction"
	MechanismDeleted           Mechanism = "deleted"
	MechanismNodeLost          Mechanism = "node-lost"
	MechanismNone              Mechanism = "none"
	MechanismUnknown           Mechanism = "unknown"
)

// Cause is the deepest reason for a pod's end that is at least likely.
type Cause string

// The causes.
const (
	CauseOOMKilled           Cause = "oom-killed"
	CauseSystemOOM           Cause = "system-oom"
	CauseProbeFailed         Cause = "probe-failed"
	CauseCrashed             Cause = "crashed"
	CauseStorageLimit        Cause = "storage-limit"
	CauseNodePressure        Cause = "node-pressure"
	CauseAdmissionRejected   Cause = "admission-rejected"
	CauseNodeShutdown        Cause = "node-shutdown"
	CauseDeadlineExceeded    Cause = "deadline-exceeded"
	CausePreempted           Cause = "preempted"
	CauseTaint               Cause = "taint"
	CauseAPIEviction         Cause = "api-eviction"
	CauseScaleDown           Cause = "scale-down"
	CauseRollout             Cause = "rollout"
	CauseNodeMismatch        Cause = "node-mismatch"
	CauseOwnerDeleted        Cause = "owner-deleted"
	CauseNamespaceDeleted    Cause = "namespace-deleted"
	CauseDeleted             Cause = "deleted"
	CauseNodeLost            Cause = "node-lost"
	CauseInstanceTerminated  Cause = "instance-terminated"
	CauseSpotInterruption    Cause = "spot-interruption"
	CauseNodeMaintenance     Cause = "node-maintenance"
	CauseNodeUpgrade         Cause = "node-upgrade"
	CauseNodeRepair          Cause = "node-repair"
	CauseZoneRebalance       Cause = "zone-rebalance"
	CauseAutoscalerScaleDown Cause = "autoscaler-scale-down"
	CauseForeignAutoscaler   Cause = "foreign-autoscaler"
	CauseKarpenter           Cause = "karpenter"
	CauseDescheduler         Cause = "descheduler"
	CauseVPA                 Cause = "vpa"
	CauseKEDARollout         Cause = "keda-rollout"
	CauseNone                Cause = "none"
	CauseUnknown             Cause = "unknown"
)
