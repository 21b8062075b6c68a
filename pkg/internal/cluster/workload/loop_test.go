package workload

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestALoopIsSeenBetweenTwoCrashes(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	restarted := func(restarts int32, lasted, uptime time.Duration) corev1.ContainerStatus {
		start := metav1.NewTime(now.Add(-uptime))
		end := &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: metav1.NewTime(start.Add(-lasted)), FinishedAt: start}
		return corev1.ContainerStatus{
			RestartCount:         restarts,
			State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: start}},
			LastTerminationState: corev1.ContainerState{Terminated: end},
		}
	}
	finished := corev1.ContainerStatus{RestartCount: 3, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}
	for name, c := range map[string]struct {
		status corev1.ContainerStatus
		want   bool
	}{
		"just restarted":                {restarted(2, time.Second, time.Second), true},
		"a slow loop":                   {restarted(2, 5*time.Minute, 4*time.Minute), true},
		"one restart":                   {restarted(1, time.Second, time.Second), false},
		"up far longer than it lasted":  {restarted(2, time.Second, 30*time.Second), false},
		"ended after a long run":        {restarted(2, time.Hour, time.Second), false},
		"an init container that passed": {finished, false},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{c.status}}}
		if got := TroubleAt(pod, now); (got != nil) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
