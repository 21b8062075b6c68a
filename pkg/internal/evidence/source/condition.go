package source

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Conditions reads status.conditions leniently, as custom resources spell them in many ways.
func Conditions(object *unstructured.Unstructured) []metav1.Condition {
	items, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	var conditions []metav1.Condition
	for _, item := range items {
		fields, _ := item.(map[string]any)
		get := func(key string) string {
			if fields[key] == nil {
				return ""
			}
			return fmt.Sprint(fields[key])
		}
		status := map[string]metav1.ConditionStatus{"True": metav1.ConditionTrue, "true": metav1.ConditionTrue, "False": metav1.ConditionFalse, "false": metav1.ConditionFalse}[get("status")]
		if status == "" {
			status = metav1.ConditionUnknown
		}
		generation, _ := fields["observedGeneration"].(int64)
		since, _ := time.Parse(time.RFC3339, get("lastTransitionTime")) // many have none
		conditions = append(conditions, metav1.Condition{
			Type: get("type"), Status: status, Reason: get("reason"), Message: get("message"),
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(since),
		})
	}
	return conditions
}
