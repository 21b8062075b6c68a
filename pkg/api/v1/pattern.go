package v1

import "time"

// Impact says whom a pattern or an incident hit, and how it ranks among the others.
type Impact struct {
	// Rank counts from 1, over the patterns and then the incidents. An incident
	// has none if it is an ordinary rollout, or if patterns hold all its pods.
	Rank       int      `json:"rank,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Workloads are outermost owners, such as "deployment/web". A pod without one stands for itself.
	Workloads []string `json:"workloads,omitempty"`
}

// Pattern is deaths that repeat: what took the place of a dead pod or container died too.
type Pattern struct {
	Kind  PatternKind `json:"kind"`
	Cause Cause       `json:"cause"`
	// Summary says what repeats and how often, and Driver what keeps it going.
	Summary string `json:"summary"`
	Driver  string `json:"driver"`
	// Node is set if all the deaths were on one.
	Node   string `json:"node,omitempty"`
	Deaths int    `json:"deaths"`
	// IntervalSeconds is the median time from one round of deaths to the next.
	IntervalSeconds int64 `json:"intervalSeconds"`
	// Times are those of the deaths, where the evidence gives them.
	Times []time.Time `json:"times,omitempty"`
	// Repair says how to end it, and Next has the commands for that.
	Repair []string  `json:"repair"`
	Next   []Inquiry `json:"next,omitempty"`
	// Pods are positions in the explanation's list of pods, from 0. Deaths also counts pods that were not asked about.
	Pods []int `json:"pods"`
	Impact
}

// PatternKind is the way in which deaths repeat.
type PatternKind string

// The kinds of pattern.
const (
	// PatternEvictionLoop is evictions that change nothing, and so go on.
	PatternEvictionLoop PatternKind = "eviction-loop"
	// PatternFieldFight is two writers that undo each other's changes.
	PatternFieldFight PatternKind = "field-fight"
	// PatternBadNode is a node that kills the pods of several workloads, again and again.
	PatternBadNode PatternKind = "bad-node"
	// PatternSameAge is pods or containers that die equally old.
	PatternSameAge PatternKind = "same-age"
	// PatternSameHour is deaths at one time of day.
	PatternSameHour PatternKind = "same-hour"
	// PatternRepeats is any other cause that keeps hitting one workload.
	PatternRepeats PatternKind = "repeats"
)

// Routine counts the pods that ended as they were meant to.
type Routine struct {
	// Rollouts replaced ReplacedPods, which are still in the explanation's list of pods.
	Rollouts     int `json:"rollouts"`
	ReplacedPods int `json:"replacedPods"`
	FinishedJobs int `json:"finishedJobs"`
}
