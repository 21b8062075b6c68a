package crash

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Patient is a container that should run, and does not.
type Patient struct {
	pod *corev1.Pod
	// status has no name where the pod has not got as far as its containers.
	status corev1.ContainerStatus
	isInit bool
	// mayBeStarting means that only a warning event would make it a failure.
	mayBeStarting bool
}

func (p Patient) waiting() corev1.ContainerStateWaiting {
	return ptr.Deref(p.status.State.Waiting, corev1.ContainerStateWaiting{})
}

func (p Patient) isCreating() bool {
	return p.waiting().Reason == "ContainerCreating" || p.waiting().Reason == "PodInitializing"
}

func (p Patient) isPulling() bool {
	return slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"}, p.waiting().Reason)
}

func (p Patient) container() corev1.Container {
	container, _ := workload.ContainerOf(&p.pod.Spec, p.status.Name)
	return container
}

func (p Patient) likeness() string {
	end := ptr.Deref(workload.LastEnd(p.status), corev1.ContainerStateTerminated{})
	return fmt.Sprint(p.status.Name, p.container().Image, p.isPulling(), p.isCreating(), end.Reason, end.ExitCode)
}

func (p Patient) symptom() string {
	switch end := workload.LastEnd(p.status); {
	case p.pod.Status.Phase == corev1.PodFailed:
		return "has failed"
	case end != nil && (p.status.State.Running == nil || workload.IsLooping(p.status, p.status.State.Running.StartedAt.Time)):
		return "is crash-looping"
	case p.status.State.Running != nil:
		return "is not ready"
	default:
		return "cannot start"
	}
}

func (p Patient) describeState() string {
	pod := text.Name(source.Pods.Ref(p.pod))
	if p.status.Name == "" {
		return fmt.Sprintf("%s is %s", pod, p.pod.Status.Phase)
	}
	container := fmt.Sprintf("container %s of %s", p.status.Name, pod)
	if p.isInit {
		container = "init " + container
	}
	switch end := workload.LastEnd(p.status); {
	case end != nil:
		return fmt.Sprintf("%s has had %s, and last ended after %s with exit code %d (%s)", container, text.Count(int(p.status.RestartCount), "restart"), workload.Lasted(end), end.ExitCode, end.Reason)
	case p.status.State.Running != nil:
		return container + " runs"
	default:
		return container + " is in " + p.waiting().Reason
	}
}

// containersOf returns the containers that are meant to be running now.
func containersOf(pod *corev1.Pod) []Patient {
	var due []Patient
	for _, status := range pod.Status.InitContainerStatuses {
		patient := Patient{pod: pod, status: status, isInit: true}
		isSidecar := ptr.Deref(patient.container().RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
		if end := status.State.Terminated; end != nil && end.ExitCode == 0 && !isSidecar {
			continue
		}
		if due = append(due, patient); !isSidecar || (pod.Status.Phase == corev1.PodPending && status.State.Running == nil) {
			return due // the others wait for this one
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if end := status.State.Terminated; end == nil || end.ExitCode != 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			due = append(due, Patient{pod: pod, status: status})
		}
	}
	return due
}

// Failing returns the pod's containers that crash, or that cannot start. What
// may only be slow counts once the pod is as old as minAge.
func Failing(pod *corev1.Pod, now time.Time, minAge time.Duration) []Patient {
	if pod.DeletionTimestamp != nil || workload.IsFinished(pod) {
		return nil
	}
	isOld := now.Sub(pod.CreationTimestamp.Time) >= minAge || minAge == 0
	var failing []Patient
	for _, patient := range containersOf(pod) {
		isWaiting := patient.status.State.Waiting != nil
		switch {
		case workload.IsLooping(patient.status, now), isWaiting && !patient.isCreating() && (isOld || !patient.isPulling()):
			failing = append(failing, patient)
		case isWaiting && isOld && len(failing) == 0:
			patient.mayBeStarting = true
			failing = append(failing, patient)
		}
	}
	return failing
}

// Unwell is Failing for pods that were asked about, none of which passes unless it is ready or has succeeded.
func Unwell(pods []*corev1.Pod, now time.Time) []Patient {
	pods = lists.Filter(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	if notFailed := lists.Filter(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed }); len(notFailed) > 0 {
		pods = notFailed
	}
	var unwell []Patient
	for _, pod := range pods {
		patients := Failing(pod, now, 0)
		if len(patients) == 0 && !workload.IsReady(pod) && pod.Status.Phase != corev1.PodSucceeded {
			unready := lists.Filter(containersOf(pod), func(patient Patient) bool { return !patient.status.Ready })
			patients = append(unready, Patient{pod: pod})[:1]
		}
		for _, patient := range patients {
			patient.mayBeStarting = false
			unwell = append(unwell, patient)
		}
	}
	return unwell
}

// Scan finds the failing containers among the selected pods, and keeps no other pod.
func (i *Inspector) Scan(ctx context.Context, query source.Query, minAge time.Duration) []Patient {
	var patients []Patient
	query.Type = source.Pods
	i.gaps.Add(query.String(), source.Each(ctx, i.from, query, func(pod *corev1.Pod) {
		patients = append(patients, Failing(pod, i.from.Now(), minAge)...)
		i.doubtFirstRestarts(pod)
	}))
	return patients
}

// doubtFirstRestarts notes a gap for each container that has ended once, and may be about to do so again.
func (i *Inspector) doubtFirstRestarts(pod *corev1.Pod) {
	if !i.DoubtsFirstRestarts || pod.DeletionTimestamp != nil {
		return
	}
	for _, patient := range containersOf(pod) {
		if left := workload.OnProbation(patient.status, i.from.Now()); left > 0 && !workload.IsLooping(patient.status, i.from.Now()) {
			i.gaps.Note(v1.Gap{
				What: fmt.Sprintf("whether container %s of %s stays up", patient.status.Name, text.Place(source.Pods.Ref(pod))), Reason: v1.GapUndecidable,
				Detail: fmt.Sprintf("%s; ask again in %s", patient.describeState(), left.Truncate(time.Second)+time.Second),
			})
		}
	}
}
