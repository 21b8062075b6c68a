package eviction

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// podRecord is what all sightings of one pod add up to, in whatever order they came.
type podRecord struct {
	created time.Time
	node    string
	labels  map[string]string
	owner   reference
	// hasSpec is false if only patches of the status were seen.
	hasSpec     bool
	runsForEver bool
	tolerations []corev1.Toleration
	containers  map[string]containerSpec

	// intactAt is the last time that it was seen with no deletion under way.
	intactAt time.Time
	// isWatched means that the cluster or a recording vouches for its last state.
	isWatched bool
	// endPhase is Succeeded, Failed or empty.
	endPhase   corev1.PodPhase
	endMessage string
	finishedAt time.Time
	// restarted is a container that the kubelet has started more than once.
	restarted string
	// finishedIntact means that it had finished before anything set out to remove it.
	finishedIntact bool
}

type containerSpec struct {
	memoryLimit string
	hasProbe    bool
	// isSidecar containers are stopped when the others finish.
	isSidecar, isInit bool
}

func controllerOf(object metav1.Object) reference {
	owner := metav1.GetControllerOfNoCopy(object)
	if all := object.GetOwnerReferences(); owner == nil && len(all) > 0 {
		owner = &all[0]
	}
	if owner == nil || owner.Kind == "Node" { // a static pod's mirror
		return reference{}
	}
	return reference{key{strings.ToLower(owner.Kind), object.GetNamespace(), owner.Name}, string(owner.UID), owner.APIVersion}
}

func (e *Evidence) concerns(pod *corev1.Pod) bool {
	if e.target.IsNode() && pod.Spec.NodeName != "" {
		return pod.Spec.NodeName == e.target.Name
	}
	return e.target.mayInclude(pod.Namespace, pod.Name) ||
		(e.target.isWorkload() && e.target.spans(pod.Namespace) && strings.HasPrefix(controllerOf(pod).name, stem(e.target.Name)))
}

func (e *Evidence) addPod(pod *corev1.Pod, object evidence.Object) {
	about, uid := key{kindPod, pod.Namespace, pod.Name}, string(pod.UID)
	if pod.Name == "" || !e.concerns(pod) {
		return
	}
	state := func(f *fact, source string, at time.Time) {
		f.about, f.uid, f.source, f.at, f.origin, f.message = about, uid, source, evidence.At(at), object.Origin, text.Clip(f.message)
		e.add(f)
	}
	if object.Gone {
		state(&fact{kind: gone, basis: fromState}, "pod list", object.Seen.Time)
		if len(pod.Spec.Containers) == 0 {
			return
		}
	}
	record := e.podRecord(about, uid)
	record.readSpec(pod)
	disruption := disruptionOf(pod)
	if record.readStatus(pod, object, disruption) {
		e.changes++
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))) * time.Second
		state(&fact{kind: deleting, basis: fromState}, "pod deletionTimestamp", pod.DeletionTimestamp.Add(-grace))
	}
	if f := readCondition(disruption.Reason, disruption.Message); f != nil {
		f.basis = fromCondition
		state(f, "pod condition DisruptionTarget", cmp.Or(disruption.LastTransitionTime.Time, object.Seen.Time))
	}
	if f, _ := readEvent(kindPod, pod.Status.Reason, pod.Status.Message); f != nil && f.is(kubeletEndings...) {
		f.basis = fromState
		f.set("reason", pod.Status.Reason)
		state(f, "pod status", cmp.Or(disruption.LastTransitionTime.Time, record.finishedAt, latestTimeIn(pod)))
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, f := range exitsOf(status) {
			state(f, "container status", f.exit.FinishedAt.Time)
		}
	}
}

func (e *Evidence) podRecord(about key, uid string) *podRecord {
	if e.pods[about] == nil {
		e.pods[about] = map[string]*podRecord{}
	}
	if e.pods[about][uid] == nil {
		e.pods[about][uid], e.podNames[uid] = &podRecord{}, about
		e.changes++
	}
	return e.pods[about][uid]
}

func disruptionOf(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func (r *podRecord) readSpec(pod *corev1.Pod) {
	if len(pod.Spec.Containers) == 0 {
		return
	}
	r.hasSpec, r.created, r.labels, r.tolerations = true, pod.CreationTimestamp.Time, pod.Labels, pod.Spec.Tolerations
	r.runsForEver = pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	r.owner, r.containers = cmp.Or(controllerOf(pod), r.owner), map[string]containerSpec{}
	for i, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		spec := containerSpec{hasProbe: container.LivenessProbe != nil || container.StartupProbe != nil, isInit: i < len(pod.Spec.InitContainers)}
		spec.isSidecar = spec.isInit && container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		for _, resources := range []*corev1.ResourceRequirements{pod.Spec.Resources, &container.Resources} {
			if resources != nil && !resources.Limits.Memory().IsZero() {
				spec.memoryLimit = resources.Limits.Memory().String()
			}
		}
		r.containers[container.Name] = spec
	}
}

// readStatus reports whether the pod has been placed or has finished since the last sighting.
func (r *podRecord) readStatus(pod *corev1.Pod, object evidence.Object, disruption corev1.PodCondition) bool {
	node, phase := r.node, r.endPhase
	r.node = cmp.Or(pod.Spec.NodeName, r.node)
	isIntact := pod.DeletionTimestamp == nil && !object.Gone && len(pod.Spec.Containers) > 0
	if seen := cmp.Or(object.Seen.Time, latestTimeIn(pod)); isIntact && seen.After(r.intactAt) {
		r.intactAt = seen
	}
	r.isWatched = r.isWatched || object.Origin.File == "" || pod.Annotations[evidence.SeenAnnotation] != ""
	for _, status := range pod.Status.ContainerStatuses {
		if status.RestartCount > 0 {
			r.restarted = status.Name
		}
	}
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		r.endPhase, r.endMessage = pod.Status.Phase, strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": ")
		r.finishedIntact = r.finishedIntact || (isIntact && disruption.Reason == "")
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if exit := status.State.Terminated; exit != nil && exit.FinishedAt.After(r.finishedAt) && !r.containers[status.Name].isSidecar {
				r.finishedAt = exit.FinishedAt.Time
			}
		}
	}
	return node != r.node || phase != r.endPhase
}

// latestTimeIn dates a saved pod, which was seen no earlier than its last change.
func latestTimeIn(pod *corev1.Pod) time.Time {
	times := []time.Time{pod.CreationTimestamp.Time}
	for _, condition := range pod.Status.Conditions {
		times = append(times, condition.LastTransitionTime.Time)
	}
	for _, status := range pod.Status.ContainerStatuses {
		if running := status.State.Running; running != nil {
			times = append(times, running.StartedAt.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func exitsOf(status corev1.ContainerStatus) (exits facts) {
	for _, exit := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
		if exit == nil {
			continue
		}
		f := &fact{kind: exited, basis: fromState, exit: exit, message: status.Name + " " + exit.Reason}
		f.set("container", status.Name)
		f.set("restarts", strconv.Itoa(int(status.RestartCount)))
		if exit == status.LastTerminationState.Terminated {
			f.message += " restarted"
			f.set("restarted", "true")
			if running := status.State.Running; running != nil {
				f.resumed = running.StartedAt.Time
			}
		}
		exits = append(exits, f)
	}
	return exits
}
