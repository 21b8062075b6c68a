package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// PodRecord is what all sightings of one pod add up to, in whatever order they came.
type PodRecord struct {
	Created time.Time
	Node    string
	Labels  map[string]string
	Owner   Reference
	// MirrorUID is set for a static pod, which is known by the hash of its manifest.
	MirrorUID   string
	mirrored    time.Time
	Tolerations []corev1.Toleration
	Containers  map[string]ContainerSpec
	// Requests are its containers' of CPU and memory, in words.
	Requests string

	// IntactAt is the last time that it was seen with no deletion under way.
	IntactAt time.Time
	// EndPhase is Succeeded, Failed or empty.
	EndPhase   corev1.PodPhase
	EndMessage string
	FinishedAt time.Time
	// Restarted is a container that the kubelet has started more than once.
	Restarted string

	// HasSpec is false if only patches of the status were seen.
	HasSpec     bool
	RunsForEver bool
	// HasRun means that one of its containers was seen to have started.
	HasRun bool
	// IsWatched means that the cluster or a recording vouches for its last state.
	IsWatched bool
	// FinishedIntact means that it had finished before anything set out to remove it.
	FinishedIntact bool
}

// ContainerSpec is the part of a container's spec that bears on how it can end.
type ContainerSpec struct {
	MemoryLimit string
	HasProbe    bool
	// IsSidecar containers are stopped when the others finish.
	IsSidecar, IsInit bool
}

func controllerOf(object metav1.Object) Reference {
	owner := metav1.GetControllerOfNoCopy(object)
	if all := object.GetOwnerReferences(); owner == nil && len(all) > 0 {
		owner = &all[0]
	}
	if owner == nil || owner.Kind == "Node" { // a static pod's mirror
		return Reference{}
	}
	return Reference{Key{strings.ToLower(owner.Kind), object.GetNamespace(), owner.Name}, string(owner.UID), owner.APIVersion}
}

// runningUID is the UID in the kubelet's events. For a static pod, that is not its mirror's.
func runningUID(pod metav1.Object) string {
	if hash := pod.GetAnnotations()[corev1.MirrorPodAnnotationKey]; IsManifestHash(hash) {
		return hash
	}
	return string(pod.GetUID())
}

var manifestHash = regexp.MustCompile(`^[0-9a-f]{32}$`)

// IsManifestHash reports whether this is a UID that a kubelet gives a static pod. The API server's have dashes.
func IsManifestHash(uid string) bool { return len(uid) == 32 && manifestHash.MatchString(uid) }

func (e *Evidence) concerns(pod *corev1.Pod) bool {
	t := &e.index.Target
	switch {
	case t.IsNode() && pod.Spec.NodeName != "":
		return pod.Spec.NodeName == t.Name
	case t.mayInclude(pod.Namespace, pod.Name):
		return true
	}
	return t.IsWorkload() && t.CoversNamespace(pod.Namespace) && strings.HasPrefix(controllerOf(pod).Name, NamePrefix(t.Name))
}

func (e *Evidence) addPod(pod *corev1.Pod, object evidence.Object) {
	about, uid := Key{KindPod, pod.Namespace, pod.Name}, runningUID(pod)
	if pod.Name == "" || !e.concerns(pod) {
		return
	}
	state := func(f *Fact, source string, at time.Time) {
		f.About = about
		f.UID = uid
		f.Source = source
		f.At = evidence.At(at)
		f.Origin = object.Origin
		f.Message = text.Clip(f.Message)
		e.add(f)
	}
	if object.Gone {
		state(&Fact{Type: Gone, Basis: FromState}, "pod list", object.Seen.Time)
		if len(pod.Spec.Containers) == 0 {
			return
		}
	}
	record := e.podRecord(about, uid)
	record.readSpec(pod)
	e.shared.pod(record)
	disruption := disruptionOf(pod)
	if record.readStatus(pod, object, disruption) {
		e.changes++
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))) * time.Second
		state(&Fact{Type: Deleting, Basis: FromState}, "pod deletionTimestamp", pod.DeletionTimestamp.Add(-grace))
	}
	if f := readCondition(disruption.Reason, disruption.Message); f != nil {
		f.Basis = FromCondition
		state(f, "pod condition DisruptionTarget", cmp.Or(disruption.LastTransitionTime.Time, object.Seen.Time))
	}
	if f, _ := readEvent(KindPod, pod.Status.Reason, pod.Status.Message); f != nil && f.Is(KubeletEndings...) {
		f.Basis = FromState
		f.set("reason", pod.Status.Reason)
		state(f, "pod status", cmp.Or(disruption.LastTransitionTime.Time, record.FinishedAt, latestTimeIn(pod)))
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, f := range exitsOf(status) {
			state(f, "container status", f.Exit.FinishedAt.Time)
		}
	}
}

func (e *Evidence) podRecord(about Key, uid string) *PodRecord {
	if e.index.Pods[about] == nil {
		e.index.Pods[about] = map[string]*PodRecord{}
	}
	if e.index.Pods[about][uid] == nil {
		e.index.Pods[about][uid] = &PodRecord{}
		e.changes++
	}
	return e.index.Pods[about][uid]
}

func disruptionOf(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func (r *PodRecord) readSpec(pod *corev1.Pod) {
	if len(pod.Spec.Containers) == 0 {
		return
	}
	r.HasSpec = true
	// A static pod outlives its mirrors.
	created := pod.CreationTimestamp.Time
	if runningUID(pod) != string(pod.UID) && !created.Before(r.mirrored) {
		r.MirrorUID, r.mirrored = string(pod.UID), created
	}
	if r.Created.IsZero() || (!created.IsZero() && created.Before(r.Created)) {
		r.Created = created
	}
	r.Labels = pod.Labels
	r.Tolerations = pod.Spec.Tolerations
	r.RunsForEver = pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	r.Owner, r.Containers = cmp.Or(controllerOf(pod), r.Owner), map[string]ContainerSpec{}
	for i, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		spec := ContainerSpec{HasProbe: container.LivenessProbe != nil || container.StartupProbe != nil, IsInit: i < len(pod.Spec.InitContainers)}
		spec.IsSidecar = spec.IsInit && container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		for _, resources := range []*corev1.ResourceRequirements{pod.Spec.Resources, &container.Resources} {
			if resources != nil && !resources.Limits.Memory().IsZero() {
				spec.MemoryLimit = resources.Limits.Memory().String()
			}
		}
		r.Containers[container.Name] = spec
	}
	r.Requests = strings.Join(lists.Map(pod.Spec.Containers, requestsOf), "; ")
}

func requestsOf(container corev1.Container) string {
	requests := container.Resources.Requests
	if len(requests) == 0 {
		return "none"
	}
	return "cpu " + requests.Cpu().String() + ", memory " + requests.Memory().String()
}

// readStatus reports whether the pod has been placed or has finished since the last sighting.
func (r *PodRecord) readStatus(pod *corev1.Pod, object evidence.Object, disruption corev1.PodCondition) bool {
	node, phase := r.Node, r.EndPhase
	r.Node = cmp.Or(pod.Spec.NodeName, r.Node)
	isIntact := pod.DeletionTimestamp == nil && !object.Gone && len(pod.Spec.Containers) > 0
	if seen := cmp.Or(object.Seen.Time, latestTimeIn(pod)); isIntact && seen.After(r.IntactAt) {
		r.IntactAt = seen
	}
	r.IsWatched = r.IsWatched || object.Origin.File == "" || pod.Annotations[evidence.SeenAnnotation] != ""
	for _, status := range pod.Status.ContainerStatuses {
		if status.RestartCount > 0 {
			r.Restarted = status.Name
		}
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		r.HasRun = r.HasRun || status.State.Running != nil || (exit != nil && !exit.StartedAt.IsZero())
	}
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		r.EndPhase, r.EndMessage = pod.Status.Phase, strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": ")
		r.FinishedIntact = r.FinishedIntact || (isIntact && disruption.Reason == "")
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if exit := status.State.Terminated; exit != nil && exit.FinishedAt.After(r.FinishedAt) && !r.Containers[status.Name].IsSidecar {
				r.FinishedAt = exit.FinishedAt.Time
			}
		}
	}
	return node != r.Node || phase != r.EndPhase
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

func exitsOf(status corev1.ContainerStatus) (exits List) {
	for _, exit := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
		if exit == nil {
			continue
		}
		f := &Fact{Type: Exited, Basis: FromState, Exit: exit, Message: status.Name + " " + exit.Reason}
		f.set("container", status.Name)
		f.set("restarts", strconv.Itoa(int(status.RestartCount)))
		if exit == status.LastTerminationState.Terminated {
			f.Message += " restarted"
			f.set("restarted", "true")
			if running := status.State.Running; running != nil {
				f.Resumed = running.StartedAt.Time
			}
		}
		exits = append(exits, f)
	}
	return exits
}
