package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// healthyRun is how long a container must run for the kubelet to forget its crashes.
const healthyRun = 10 * time.Minute

// LastEnd is how the container's last run ended, or nil.
func LastEnd(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if status.State.Terminated != nil {
		return status.State.Terminated
	}
	return status.LastTerminationState.Terminated
}

// Lasted is the length of a run. One that never started has the start 1970.
func Lasted(end *corev1.ContainerStateTerminated) time.Duration {
	if end == nil || end.StartedAt.Unix() <= 0 {
		return 0
	}
	return max(end.FinishedAt.Sub(end.StartedAt.Time), 0)
}

// Outlasting is how long a container must stay up to show that it will not end as it did before.
func Outlasting(end *corev1.ContainerStateTerminated) time.Duration {
	return Lasted(end)*3/2 + 10*time.Second
}

// OnProbation is how much longer a container that has been restarted must stay up to
// show that it is not in a loop. It is 0 for all others.
func OnProbation(status corev1.ContainerStatus, now time.Time) time.Duration {
	end := LastEnd(status)
	if status.State.Running == nil || end == nil || Lasted(end) >= healthyRun {
		return 0
	}
	return max(Outlasting(end)-now.Sub(status.State.Running.StartedAt.Time), 0)
}

// IsLooping reports whether the container keeps ending. A loop may be seen at
// any point of its round, also while the container runs.
func IsLooping(status corev1.ContainerStatus, now time.Time) bool {
	end := LastEnd(status)
	switch state := status.State; {
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff":
		return true
	case end == nil || Lasted(end) >= healthyRun:
		return false
	case state.Running != nil:
		return status.RestartCount >= 2 && OnProbation(status, now) > 0
	default:
		return status.RestartCount >= 1
	}
}
