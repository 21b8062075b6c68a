package sweep

import (
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// metricsAPIs are the APIServices that a failing HPA depends on, by the reason in its condition.
var metricsAPIs = map[string][]string{
	"FailedGetResourceMetric":          {"v1beta1.metrics.k8s.io"},
	"FailedGetContainerResourceMetric": {"v1beta1.metrics.k8s.io"},
	"FailedGetExternalMetric":          {"v1beta1.external.metrics.k8s.io"},
	"FailedGetPodsMetric":              {"v1beta1.custom.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io"},
	"FailedGetObjectMetric":            {"v1beta1.custom.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io"},
}

func (s *sweeper) checkAutoscalers(ctx context.Context) {
	of := s.served(source.PodAutoscalers, "v2", "v2beta2") // v1 has no conditions, and these two have the same fields
	each(ctx, s, source.Query{Type: of}, func(scaler *autoscalingv2.HorizontalPodAutoscaler) {
		found := &symptom{code: v1.CodeHPACannotScale, subject: of.Ref(scaler), object: slim(scaler)}
		target := s.scaleTarget(scaler)
		s.addParts(found.subject, target...)
		if judgeScaling(found, scaler, target) {
			s.report(found)
		}
	})
}

func judgeScaling(found *symptom, scaler *autoscalingv2.HorizontalPodAutoscaler, target []v1.ObjectRef) (isFound bool) {
	for _, each := range scaler.Status.Conditions {
		isLimit := each.Type == autoscalingv2.ScalingLimited
		switch {
		case (each.Type == autoscalingv2.AbleToScale || each.Type == autoscalingv2.ScalingActive) && each.Status == corev1.ConditionFalse && each.Reason != "ScalingDisabled":
			found.severity, found.state, found.since = v1.SeverityWarning, "cannot scale", each.LastTransitionTime.Time
			found.evidence = []string{quote("condition "+string(each.Type)+"=False", each.Message)}
			found.alike = diagnosis.Likeness{Key: each.Message, Words: "cannot scale, for the same reason"}
			var suspects []v1.ObjectRef
			for _, name := range metricsAPIs[each.Reason] {
				suspects = append(suspects, source.APIServices.Named("", name))
			}
			found.restsOn = [][]v1.ObjectRef{slices.Concat(suspects, target)}
			return true
		case isLimit && each.Status == corev1.ConditionTrue && each.Reason == "TooManyReplicas":
			found.severity, found.since = v1.SeverityInfo, each.LastTransitionTime.Time
			found.state = fmt.Sprintf("wants more than its maxReplicas of %d", scaler.Spec.MaxReplicas)
			isFound = true
		}
	}
	return isFound
}

// scaleTarget is empty if the cluster has no such type.
func (s *sweeper) scaleTarget(scaler *autoscalingv2.HorizontalPodAutoscaler) []v1.ObjectRef {
	target := scaler.Spec.ScaleTargetRef
	if served, isServed := s.types.OfKind(schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()); isServed {
		return []v1.ObjectRef{served.Named(scaler.Namespace, target.Name)}
	}
	return nil
}
