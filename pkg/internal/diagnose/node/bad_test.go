package node

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// clock is a source of nothing but the time.
type clock struct {
	source.Source
	now time.Time
}

func (c clock) Now() time.Time { return c.now }

func TestOnlyAQuickFailureBlamesTheNodeOfARunningContainer(t *testing.T) {
	now := metav1.NewTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	d := &diagnoser{Env: &diagnosis.Env{Source: clock{now: now.Time}}}
	for _, c := range []struct {
		exitCode int32
		lasted   time.Duration
		want     bool
	}{{1, time.Second, true}, {0, time.Second, false}, {1, 5 * time.Minute, false}} {
		end := &corev1.ContainerStateTerminated{ExitCode: c.exitCode, StartedAt: metav1.NewTime(now.Add(-c.lasted)), FinishedAt: now}
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			RestartCount:         2,
			State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
			LastTerminationState: corev1.ContainerState{Terminated: end},
		}}}}
		if !d.keepsFailing(pod) || d.blamesNode(pod) != c.want {
			t.Errorf("%+v: keeps failing %t, blames the node %t", c, d.keepsFailing(pod), d.blamesNode(pod))
		}
	}
}
