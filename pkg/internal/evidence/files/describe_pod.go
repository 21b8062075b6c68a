package files

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// ownerVersions are of the owners that Kubernetes itself has, as a description names only the kind.
var ownerVersions = map[string]string{
	"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "ReplicationController": "v1", "Node": "v1",
}

// pod has no UID, which a description leaves out. It does not get the environment, which may hold credentials.
func (d *described) pod() *corev1.Pod {
	fields := d.fields
	pod := &corev1.Pod{ObjectMeta: fields.metadata()}
	pod.CreationTimestamp = fields.time("Start Time")
	if kind, name, isOwned := strings.Cut(fields.text("Controlled By"), "/"); isOwned {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: ownerVersions[kind], Kind: kind, Name: name, Controller: new(true)}}
		if ownerVersions[kind] != "" && kind != "Job" && kind != "Node" { // these allow no other policy
			pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
		}
	}
	pod.Spec.NodeName, pod.Status.HostIP, _ = strings.Cut(fields.text("Node"), "/")
	pod.Spec.ServiceAccountName, pod.Spec.PriorityClassName = fields.text("Service Account"), fields.text("Priority Class Name")
	if priority, isSet := number(fields.text("Priority")); isSet {
		pod.Spec.Priority = &priority
	}
	pod.Spec.NodeSelector = fields.pairs("Node-Selectors", "=")
	for _, words := range fields.list("Tolerations") {
		if toleration, isRead := tolerationIn(words); isRead {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
	for _, volume := range fields.child("Volumes").under() {
		pod.Spec.Volumes = append(pod.Spec.Volumes, volumeIn(volume))
	}
	d.addStatus(pod)
	for _, entry := range fields.child("Containers").under() {
		pod.Spec.Containers = append(pod.Spec.Containers, containerIn(entry))
		pod.Status.ContainerStatuses = appendStatus(pod.Status.ContainerStatuses, entry)
	}
	for _, entry := range fields.child("Init Containers").under() {
		container := containerIn(entry)
		// Only a sidecar has probes, or runs beside the containers.
		if container.LivenessProbe != nil || container.StartupProbe != nil || container.ReadinessProbe != nil ||
			(pod.Status.Phase == corev1.PodRunning && entry.text("State") == "Running") {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
		pod.Status.InitContainerStatuses = appendStatus(pod.Status.InitContainerStatuses, entry)
	}
	return pod
}

var terminating = regexp.MustCompile(`^Terminating(?: +\(lasts (.*)\))?`)

func (d *described) addStatus(pod *corev1.Pod) {
	fields, status := d.fields, &pod.Status
	status.Phase, status.Reason, status.Message = corev1.PodPhase(fields.text("Status")), fields.text("Reason"), fields.text("Message")
	status.PodIP, status.QOSClass = fields.text("IP"), corev1.PodQOSClass(fields.text("QoS Class"))
	if !pod.CreationTimestamp.IsZero() {
		status.StartTime = new(pod.CreationTimestamp)
	}
	for _, row := range fields.child("Conditions").under() {
		words := strings.Fields(row.line)
		if len(words) != 2 || !slices.Contains([]string{"True", "False", "Unknown"}, words[1]) {
			continue
		}
		condition := corev1.PodCondition{Type: corev1.PodConditionType(words[0]), Status: corev1.ConditionStatus(words[1])}
		if condition.Type == corev1.DisruptionTarget {
			condition.Reason = evidence.ReasonNotShown
		}
		status.Conditions = append(status.Conditions, condition)
	}
	lasts := terminating.FindStringSubmatch(fields.text("Status"))
	if lasts == nil {
		return
	}
	grace, _ := time.ParseDuration(fields.text("Termination Grace Period")) // without it, the deletion is merely dated late
	// kubectl counts from the end of the grace period, and prints no age until then.
	deadline := cmp.Or(timeOfAge(lasts[1], d.printed).Time, d.printed.Add(grace))
	if stop := d.lastEvent("Killing", "Stopping container"); stop != nil && !agePart.MatchString(lasts[1]) {
		deadline = cmp.Or(timeOfAge(stop.age, d.printed).Time, d.printed).Add(grace)
	}
	status.Phase = corev1.PodRunning
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: deadline}, new(int64(grace.Seconds()))
}

func number(words string) (int32, bool) {
	value, err := strconv.ParseInt(words, 10, 32)
	return int32(value), err == nil
}

var describedToleration = regexp.MustCompile(`^([^\s=:]*)(?:=([^\s:]*))?(?::(\w+))?(?: +op=(\w+))?(?: +for +(-?\d{1,12})s)?$`)

func tolerationIn(words string) (toleration corev1.Toleration, isRead bool) {
	if strings.HasPrefix(words, "op=") {
		words = " " + words
	}
	match := describedToleration.FindStringSubmatch(words)
	if match == nil {
		return toleration, false
	}
	toleration = corev1.Toleration{Key: match[1], Value: match[2], Effect: corev1.TaintEffect(match[3]), Operator: corev1.TolerationOperator(match[4])}
	if seconds, err := strconv.ParseInt(match[5], 10, 64); err == nil {
		toleration.TolerationSeconds = &seconds
	}
	return toleration, true
}

func volumeIn(entry *outline) corev1.Volume {
	volume := corev1.Volume{Name: entry.key}
	switch kind, _, _ := strings.Cut(entry.text("Type"), " "); kind {
	case "ConfigMap":
		volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: entry.text("Name")}}
	case "Secret":
		volume.Secret = &corev1.SecretVolumeSource{SecretName: entry.text("SecretName")}
	case "PersistentVolumeClaim":
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: entry.text("ClaimName")}
	case "EmptyDir":
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	return volume
}

func containerIn(entry *outline) corev1.Container {
	return corev1.Container{
		Name: entry.key, Image: entry.text("Image"), Command: entry.list("Command"), Args: entry.list("Args"),
		Resources:     corev1.ResourceRequirements{Limits: entry.resources("Limits"), Requests: entry.resources("Requests")},
		LivenessProbe: probeIn(entry.text("Liveness")), ReadinessProbe: probeIn(entry.text("Readiness")), StartupProbe: probeIn(entry.text("Startup")),
	}
}

var (
	probeTiming = regexp.MustCompile(`delay=(\d+)s +timeout=(\d+)s +period=(\d+)s +#success=(\d+) +#failure=(\d+)`)
	probeTarget = regexp.MustCompile(`^(http-get|tcp-socket) +(?:(https?)://)?[^:/ ]*:([\w-]+)(\S*)`)
)

func probeIn(words string) *corev1.Probe {
	if words == "" {
		return nil
	}
	probe := &corev1.Probe{}
	if timing := probeTiming.FindStringSubmatch(words); timing != nil {
		for i, field := range []*int32{&probe.InitialDelaySeconds, &probe.TimeoutSeconds, &probe.PeriodSeconds, &probe.SuccessThreshold, &probe.FailureThreshold} {
			*field, _ = number(timing[i+1])
		}
	}
	switch target := probeTarget.FindStringSubmatch(words); {
	case target == nil:
	case target[1] == "http-get":
		probe.HTTPGet = &corev1.HTTPGetAction{Scheme: corev1.URIScheme(strings.ToUpper(target[2])), Port: intstr.Parse(target[3]), Path: target[4]}
	default:
		probe.TCPSocket = &corev1.TCPSocketAction{Port: intstr.Parse(target[3])}
	}
	return probe
}

// appendStatus adds nothing for a container that the kubelet has not reported on.
func appendStatus(statuses []corev1.ContainerStatus, entry *outline) []corev1.ContainerStatus {
	if entry.child("State") == nil {
		return statuses
	}
	restarts, _ := number(entry.text("Restart Count"))
	return append(statuses, corev1.ContainerStatus{
		Name: entry.key, Image: entry.text("Image"), ImageID: entry.text("Image ID"), ContainerID: entry.text("Container ID"),
		State: stateIn(entry.child("State")), LastTerminationState: stateIn(entry.child("Last State")),
		Ready: entry.text("Ready") == "True", RestartCount: restarts,
	})
}

// stateIn is empty for an end whose exit code was cut off, which must not pass for a success.
func stateIn(entry *outline) (state corev1.ContainerState) {
	code, hasCode := number(entry.text("Exit Code"))
	switch {
	case entry == nil:
	case entry.value == "Running":
		state.Running = &corev1.ContainerStateRunning{StartedAt: entry.time("Started")}
	case entry.value == "Waiting":
		state.Waiting = &corev1.ContainerStateWaiting{Reason: entry.text("Reason"), Message: entry.text("Message")}
	case entry.value == "Terminated" && hasCode:
		state.Terminated = &corev1.ContainerStateTerminated{
			Reason: entry.text("Reason"), Message: entry.text("Message"), ExitCode: code, StartedAt: entry.time("Started"), FinishedAt: entry.time("Finished"),
		}
	}
	return state
}
