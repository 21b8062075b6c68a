package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	// startTime is what a pod may take to be scheduled and to pull its images.
	startTime = 2 * time.Minute
	// creationTime is what a new workload may take to get its first pod.
	creationTime = 10 * time.Second
)

// health is a workload's, as far as it bears on the controller in it.
type health struct {
	workload.Health
	// stirring, if set, is why a workload that fails may still act.
	stirring string
}

// health looks again at a workload that seems to fail: its controller may be well, or about to start.
func (s *Search) health(ctx context.Context, w workload.Workload, marks *signs) health {
	found := health{Health: s.inventory.Health(ctx, w)}
	// Without a finalizer no write is at stake, and any failure may be why a resource makes no progress.
	if found.State != workload.Failing || marks.question.Finalizer == "" {
		return found
	}
	running := func(detail string) health {
		return health{Health: workload.Health{State: workload.Running, Detail: detail}}
	}
	now := s.from.Now()
	pods, _ := s.inventory.Members(ctx, w)
	if len(pods) == 0 && now.Sub(w.Created) < creationTime {
		return running(text.Place(w.Ref) + " has just been created")
	}
	for _, pod := range pods {
		name := text.Place(source.Pods.Ref(pod))
		if isStarting(pod, now) {
			return running(name + " is starting")
		}
		own := marks.containers(pod)
		up := lists.Filter(own, func(status corev1.ContainerStatus) bool { return status.State.Running != nil })
		isLooping := func(status corev1.ContainerStatus) bool { return workload.IsLooping(status, now) }
		switch {
		case len(up) == 0 || workload.IsFinished(pod):
		case len(up) == len(own) && pod.DeletionTimestamp == nil && !slices.ContainsFunc(up, isLooping):
			return running(fmt.Sprintf("%s: container %s is running, and only a sidecar fails", name, up[0].Name))
		default:
			found.stirring = fmt.Sprintf("but container %s of %s is running now", up[0].Name, name)
		}
	}
	return found
}

// isStarting is true of a young pod that has met no obstacle.
func isStarting(pod *corev1.Pod, now time.Time) bool {
	trouble := workload.TroubleOf(pod)
	isUnschedulable := slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse
	})
	isUnhindered := !isUnschedulable && (trouble == nil || trouble.Reason == "ContainerCreating")
	isPending := pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil
	return isPending && isUnhindered && now.Sub(pod.CreationTimestamp.Time) < startTime
}

// containers returns those of the pod that may be the controller.
func (s *signs) containers(pod *corev1.Pod) []corev1.ContainerStatus {
	var known, others []corev1.ContainerStatus
	for _, status := range pod.Status.ContainerStatuses {
		container, _ := workload.ContainerOf(&pod.Spec, status.Name)
		repository := workload.Repository(container.Image)
		switch {
		case slices.Contains(s.row.Containers, status.Name) || s.isKnownImage(repository):
			known = append(known, status)
		case !roleSidecar.isIn(status.Name + " " + repository):
			others = append(others, status)
		}
	}
	if len(known) > 0 {
		return known
	}
	return others
}

// Logs selects the logs of the controller's running containers. Any of a few pods may be the leader.
func (s *Search) Logs(ctx context.Context, question Question, runner workload.Workload) []source.LogQuery {
	const mostPods = 3
	marks := newSigns(question, question.row())
	pods, _ := s.inventory.Members(ctx, runner)
	var queries []source.LogQuery
	for _, pod := range pods[:min(len(pods), mostPods)] {
		for _, status := range marks.containers(pod) {
			if status.State.Running != nil {
				queries = append(queries, source.LogQuery{Namespace: pod.Namespace, Pod: pod.Name, Container: status.Name})
			}
		}
	}
	return queries
}
