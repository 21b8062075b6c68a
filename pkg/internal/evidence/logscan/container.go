package logscan

import (
	"context"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// ErrLost means that the kubelet no longer has the log.
var ErrLost = errors.New("the kubelet no longer has this log")

// Read scans the log of one run of one container.
func Read(ctx context.Context, from source.Source, query source.LogQuery) (Summary, error) {
	log, err := from.Log(ctx, query)
	if err != nil {
		return Summary{}, err
	}
	defer log.Close()
	summary, err := Scan(log)
	summary.Name = query.String()
	// The kubelet sends this as if it were the log.
	if summary.Last.Number == 1 && strings.HasPrefix(summary.Last.Text, "unable to retrieve container logs") {
		return Summary{}, ErrLost
	}
	return summary, err
}

// LastRun selects the container's last run that has ended, or else the one under way.
func LastRun(pod *corev1.Pod, status corev1.ContainerStatus) source.LogQuery {
	isPrevious := status.State.Terminated == nil && status.LastTerminationState.Terminated != nil
	return source.LogQuery{Namespace: pod.Namespace, Pod: pod.Name, Container: status.Name, Previous: isPrevious}
}

// ReadLastRun scans the log that LastRun selects. A crash loop moves on while
// it is looked at, so it falls back on the other of the two logs that the kubelet keeps.
func ReadLastRun(ctx context.Context, from source.Source, pod *corev1.Pod, status corev1.ContainerStatus) (Summary, error) {
	query := LastRun(pod, status)
	from = source.Optional(from) // only the error that is returned is a gap
	summary, err := Read(ctx, from, query)
	isLost := errors.Is(err, ErrLost) || source.StatusCode(err) == http.StatusBadRequest
	isNewRun := err == nil && !query.Previous && !summary.hasErrors()
	if status.RestartCount == 0 || (!isLost && !isNewRun) {
		return summary, err
	}
	query.Previous = !query.Previous
	other, otherErr := Read(ctx, from, query)
	if otherErr == nil && (isLost || other.hasErrors()) {
		return other, nil
	}
	return summary, err
}

func (s Summary) hasErrors() bool { return s.FirstError.Number > 0 || len(s.Suspects()) > 0 }
