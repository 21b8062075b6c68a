package verify

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAStatusOfThePresentPodsShowsScaling(t *testing.T) {
	start := metav1.NewTime(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	pod := &corev1.Pod{Status: corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: start}}}},
	}}
	const running = "time: 2026-01-01 12:00:30.432670 +0000 UTC\nautoscalerStatus: Running\n"
	for status, want := range map[string]bool{
		running: true,
		"time: 2026-01-01 12:00:30.432670 +0000 UTC\nautoscalerStatus: Initializing\n": false,
		"time: 2026-01-01 12:00:02.432670 +0000 UTC\nautoscalerStatus: Running\n":      false,
		"Cluster-autoscaler status at 2026-01-01 13:00:30.4 +0100 CET:\nCluster-wide:": true,
		"Cluster-autoscaler status at 2026-01-01 12:00:30.4 +0000 UTC:\nInitializing":  false,
		"": false,
	} {
		if hasReported([]*corev1.Pod{pod}, status) != want {
			t.Errorf("want %t for %q", want, status)
		}
	}
	leaving := pod.DeepCopy()
	leaving.DeletionTimestamp = &start
	if hasReported([]*corev1.Pod{pod, leaving}, running) || hasReported(nil, running) {
		t.Error("a status counts that an earlier pod may have written")
	}
}
