package operator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

type state int

const (
	// silent means that there is no status at all.
	silent state = iota
	// unclear means a status in no convention that we know.
	unclear
	// behind means that the controller has not seen the latest spec.
	behind
	pending
	failed
	done
)

// status is what a custom resource says of itself.
type status struct {
	state state
	// words follow the resource's name.
	words   string
	message string
	// phase is set where the state came from status.phase.
	phase string
}

var phases = map[state][]string{
	done:    strings.Fields("running ready active available succeeded successful completed complete healthy bound provisioned deployed synced ok"),
	failed:  strings.Fields("failed error errored degraded invalid"),
	pending: strings.Fields("pending created creating provisioning initializing progressing reconciling starting updating waiting"),
}

func statusOf(object *unstructured.Unstructured) status {
	fields, _, _ := unstructured.NestedMap(object.Object, "status")
	if len(fields) == 0 {
		return status{state: silent, words: "has no status"}
	}
	if observed, _ := fields["observedGeneration"].(int64); observed != 0 && observed < object.GetGeneration() {
		return behindAt(object, max(observed, 0))
	}
	if found, isFound := fromConditions(object); isFound {
		return found
	}
	phase, _ := fields["phase"].(string)
	other, _ := fields["state"].(string)
	message, _ := fields["message"].(string)
	word := cmp.Or(phase, other)
	for each, known := range phases {
		if slices.Contains(known, strings.ToLower(word)) {
			return status{state: each, words: "is " + word, message: text.Clip(message), phase: phase}
		}
	}
	if word != "" {
		return status{state: unclear, words: "is " + text.Clip(word), message: text.Clip(message)}
	}
	return status{state: unclear, words: "has a status that names no phase or readiness"}
}

func behindAt(object *unstructured.Unstructured, observed int64) status {
	return status{state: behind, words: fmt.Sprintf("is at generation %d, and its status at %d", object.GetGeneration(), observed)}
}

func fromConditions(object *unstructured.Unstructured) (status, bool) {
	var found status
	for _, condition := range source.Conditions(object) {
		isGood := slices.Contains([]string{"Ready", "Available", "Synced", "Reconciled", "Succeeded"}, condition.Type)
		isBad := slices.Contains([]string{"Failed", "Degraded", "Stalled"}, condition.Type)
		words := fmt.Sprintf("has %s=%s", condition.Type, condition.Status)
		message := text.Clip(strings.Trim(condition.Reason+": "+condition.Message, ": "))
		soundsBad := strings.Contains(strings.ToLower(message), "fail") || strings.Contains(strings.ToLower(message), "error")
		switch isTrue := condition.Status == metav1.ConditionTrue; {
		case isGood && condition.ObservedGeneration > 0 && condition.ObservedGeneration < object.GetGeneration():
			return behindAt(object, condition.ObservedGeneration), true
		case isBad && isTrue, isGood && !isTrue && soundsBad:
			return status{state: failed, words: words, message: message}, true
		case isGood && !isTrue:
			found = status{state: pending, words: words, message: message}
		case isGood && found.state != pending:
			found = status{state: done, words: words}
		}
	}
	return found, found.words != ""
}

// statusWriter is the field manager that wrote the status, or empty.
func statusWriter(object *unstructured.Unstructured) string {
	for _, entry := range object.GetManagedFields() {
		if entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:status"`) {
			return entry.Manager
		}
	}
	return ""
}
