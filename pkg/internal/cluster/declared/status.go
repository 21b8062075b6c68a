// Package declared reads what an object of any type says of its own progress.
package declared

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// State is how far a resource has got.
type State int

// The states.
const (
	// Silent means that there is no status at all.
	Silent State = iota
	// Unclear means a status in no convention that we know.
	Unclear
	// Behind means that the controller has not seen the latest spec.
	Behind
	Pending
	Failed
	Done
)

// Status is what a custom resource says of itself.
type Status struct {
	State State
	// Words follow the resource's name.
	Words   string
	Message string
	// Phase is set where the state came from status.phase.
	Phase string
	// Since is set where the state came from a condition that has a time.
	Since time.Time
}

// Keep is what this package reads, of what a capture otherwise takes out.
var Keep = redact.Keep{
	Annotations: pausingAnnotations,
	Fields: []string{
		"/spec/suspend", "/spec/suspended", "/spec/paused", "/status/health/status",
		"/status/completionTime", "/status/completionTimestamp", "/status/finishedAt", "/status/failureTime",
	},
}

var (
	phases = map[State][]string{
		Done:    strings.Fields("running ready active available succeeded successful completed complete healthy bound provisioned deployed synced ok"),
		Failed:  strings.Fields("failed error errored degraded invalid unhealthy"),
		Pending: strings.Fields("pending created creating provisioning initializing progressing reconciling starting updating waiting notready"),
	}
	goodConditions     = []string{"Ready", "Available", "Synced", "Reconciled", "Succeeded", "Healthy", "Accepted", "Programmed"}
	badConditions      = []string{"Failed", "Degraded", "Stalled"}
	pausingAnnotations = []string{"crossplane.io/paused", "cluster.x-k8s.io/paused", "strimzi.io/pause-reconciliation", "autoscaling.keda.sh/paused"}
)

// StatusOf goes by the generation that was observed, then by the conditions, and then by the phase.
func StatusOf(object *unstructured.Unstructured) Status {
	fields, _ := object.Object["status"].(map[string]any)
	if len(fields) == 0 {
		return Status{State: Silent, Words: "has no status"}
	}
	if observed, _ := fields["observedGeneration"].(int64); observed != 0 && observed < object.GetGeneration() {
		return behindAt(object, max(observed, 0))
	}
	if found, isFound := fromConditions(object); isFound {
		return found
	}
	phase, _ := fields["phase"].(string)
	other, _ := fields["state"].(string)
	health, _, _ := unstructured.NestedString(fields, "health", "status")
	message, _ := fields["message"].(string)
	word := cmp.Or(phase, other, health)
	for each, known := range phases {
		if slices.Contains(known, strings.ToLower(word)) {
			return Status{State: each, Words: "is " + word, Message: text.Clip(message), Phase: phase}
		}
	}
	if word != "" {
		return Status{State: Unclear, Words: "is " + text.Clip(word), Message: text.Clip(message)}
	}
	return Status{State: Unclear, Words: "has a status that names no phase or readiness"}
}

func behindAt(object *unstructured.Unstructured, observed int64) Status {
	return Status{State: Behind, Words: fmt.Sprintf("is at generation %d, and its status at %d", object.GetGeneration(), observed)}
}

func fromConditions(object *unstructured.Unstructured) (Status, bool) {
	var found Status
	for _, condition := range source.Conditions(object) {
		isGood, isBad := slices.Contains(goodConditions, condition.Type), slices.Contains(badConditions, condition.Type)
		words := fmt.Sprintf("has %s=%s", condition.Type, condition.Status)
		message := text.Clip(strings.Trim(condition.Reason+": "+condition.Message, ": "))
		soundsBad := strings.Contains(strings.ToLower(message), "fail") || strings.Contains(strings.ToLower(message), "error")
		since := condition.LastTransitionTime.Time
		switch isTrue := condition.Status == metav1.ConditionTrue; {
		case isGood && condition.ObservedGeneration > 0 && condition.ObservedGeneration < object.GetGeneration():
			return behindAt(object, condition.ObservedGeneration), true
		case isBad && isTrue, isGood && !isTrue && soundsBad:
			return Status{State: Failed, Words: words, Message: message, Since: since}, true
		case isGood && !isTrue:
			found = Status{State: Pending, Words: words, Message: message, Since: since}
		case isGood && found.State != Pending:
			found = Status{State: Done, Words: words}
		}
	}
	return found, found.Words != ""
}

// IsPaused reports whether somebody told the resource's controller to leave it alone.
func IsPaused(object *unstructured.Unstructured) bool {
	for _, field := range []string{"suspend", "suspended", "paused"} {
		if isSet, _, _ := unstructured.NestedBool(object.Object, "spec", field); isSet {
			return true
		}
	}
	annotations := object.GetAnnotations()
	for _, key := range pausingAnnotations {
		if value, isSet := annotations[key]; isSet && value != "false" {
			return true
		}
	}
	return slices.ContainsFunc(source.Conditions(object), func(condition metav1.Condition) bool {
		return (condition.Type == "Paused" || condition.Type == "Suspended") && condition.Status == metav1.ConditionTrue
	})
}

// IsRun reports whether the resource stands for one run, such as a backup or a pipeline, and not for a lasting state.
func IsRun(object *unstructured.Unstructured) bool {
	status, _ := object.Object["status"].(map[string]any)
	for _, field := range []string{"completionTime", "completionTimestamp", "finishedAt", "failureTime"} {
		if status[field] != nil {
			return true
		}
	}
	return slices.ContainsFunc(source.Conditions(object), func(condition metav1.Condition) bool { return condition.Type == "Succeeded" })
}
