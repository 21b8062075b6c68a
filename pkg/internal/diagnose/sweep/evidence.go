package sweep

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/events"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// mostLogs bounds the work on a cluster where everything fails at once.
const mostLogs = 20

// addEvidence gives each problem its last warning, and its log's first error.
func (s *sweeper) addEvidence(ctx context.Context, symptoms []*symptom) {
	problems := lists.Filter(symptoms, func(found *symptom) bool { return model.IsProblem(v1.Finding{Severity: found.severity}) })
	logged := lists.Filter(problems, func(found *symptom) bool { return found.pod != nil && silentlyFailing(found.pod) != nil })
	logged = logged[:min(len(logged), mostLogs)]
	var warnings map[string]*corev1.Event
	lines := make([][]string, len(logged))
	parallel.Each(len(logged)+1, func(i int) {
		if i == 0 {
			warnings = s.lastWarnings(ctx, problems)
		} else {
			lines[i-1] = s.firstError(ctx, logged[i-1].pod)
		}
	})
	for _, found := range problems {
		found.addWarning(warnings)
	}
	for i, found := range logged {
		found.evidence = append(found.evidence, lines[i]...)
	}
}

// watched are the objects whose events are about the symptom, the most telling first.
func (f *symptom) watched() []string {
	if f.pod != nil {
		return []string{string(f.pod.UID)}
	}
	return append(lists.Map(f.warnedOn, func(ref v1.ObjectRef) string { return ref.UID }), f.subject.UID)
}

func (f *symptom) addWarning(warnings map[string]*corev1.Event) {
	for _, uid := range f.watched() {
		event := warnings[uid]
		if event == nil || (f.pod != nil && isPassed(f.pod, event)) {
			continue
		}
		if f.withWarning != nil {
			f.withWarning(event.Message)
		}
		if !slices.ContainsFunc(f.evidence, func(line string) bool { return repeats(line, event.Message) }) {
			f.evidence = append(f.evidence, quote("event "+event.Reason, event.Message))
		}
		return
	}
}

// isPassed reports whether the warning is about a step that the pod has since completed.
func isPassed(pod *corev1.Pod, event *corev1.Event) bool {
	hasStarted := slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(status corev1.ContainerStatus) bool {
		return status.State.Waiting == nil || status.RestartCount > 0
	})
	switch event.Reason {
	case "FailedScheduling":
		return pod.Spec.NodeName != ""
	case "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox":
		return hasStarted
	default:
		return false
	}
}

// lastWarnings is keyed by the UID of the object.
func (s *sweeper) lastWarnings(ctx context.Context, problems []*symptom) map[string]*corev1.Event {
	last := map[string]*corev1.Event{}
	var selections []events.Selection
	for _, found := range problems {
		if found.subject.Namespace == "" || found.subject.Kind == source.Leases.Kind {
			continue
		}
		for _, uid := range found.watched() {
			last[uid] = nil
		}
		selection := events.Selection{Namespace: s.Scope.Namespace, Type: corev1.EventTypeWarning}
		if found.subject.Kind == source.Claims.Kind { // most that is said of a waiting claim is no warning
			selection.Type, selection.Kind = "", source.Claims.Kind
		}
		selections = append(selections, selection)
	}
	delete(last, "")
	for _, selection := range lists.Unique(selections) {
		s.Events.Each(ctx, selection, func(event *corev1.Event) {
			uid := string(event.InvolvedObject.UID)
			if known, isWanted := last[uid]; isWanted && (known == nil || saysMore(event, known)) {
				last[uid] = event
			}
		})
	}
	return last
}

// saysMore prefers a warning, then one that does more than repeat the symptom, and then the later.
func saysMore(event, known *corev1.Event) bool {
	weight := func(event *corev1.Event) int {
		switch {
		case event.Type != corev1.EventTypeWarning:
			return 0
		case event.Reason == "BackOff" || event.Reason == "FailedScheduling":
			return 1
		default:
			return 2
		}
	}
	if weight(event) != weight(known) {
		return weight(event) > weight(known)
	}
	return source.EventTime(event).After(source.EventTime(known))
}

// silentlyFailing is a container that has failed for good, or that runs and is not ready.
// One that keeps restarting has a diagnosis of its own.
func silentlyFailing(pod *corev1.Pod) *corev1.ContainerStatus {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		hasFailed := pod.Status.Phase == corev1.PodFailed && status.State.Terminated != nil && status.State.Terminated.ExitCode != 0
		if (hasFailed && pod.Status.Reason == "") || (status.State.Running != nil && !status.Ready && status.RestartCount == 0) {
			return &status
		}
	}
	return nil
}

func (s *sweeper) firstError(ctx context.Context, pod *corev1.Pod) []string {
	query := source.LogQuery{Namespace: pod.Namespace, Pod: pod.Name, Container: silentlyFailing(pod).Name}
	summary, err := logscan.Read(ctx, s.Source, query)
	s.Gaps.Add(query.String(), err)
	return lists.Map(summary.Telling(), func(line logscan.Line) string { return "log of container " + query.Container + ", " + line.String() })
}

// nodeArrival is how long a new Node may take: cluster-autoscaler's default for --max-node-provision-time.
const nodeArrival = 15 * time.Minute

// withoutAwaitedNodes leaves out the pods for which an autoscaler is adding a Node.
func (s *sweeper) withoutAwaitedNodes(ctx context.Context, symptoms []*symptom) []*symptom {
	mayAwait := func(found *symptom) bool {
		return found.code == v1.CodePodsNotScheduled && found.pod != nil && s.Source.Now().Sub(found.since) < nodeArrival
	}
	if s.isNamed() || s.MinAge == 0 || !slices.ContainsFunc(symptoms, mayAwait) {
		return symptoms
	}
	awaits := map[string]bool{}
	for _, reason := range []string{"TriggeredScaleUp", "Nominated"} { // cluster-autoscaler's and Karpenter's
		s.Events.Each(ctx, events.Selection{Namespace: s.Scope.Namespace, Reason: reason}, func(event *corev1.Event) {
			awaits[string(event.InvolvedObject.UID)] = true
		})
	}
	return lists.Filter(symptoms, func(found *symptom) bool { return !mayAwait(found) || !awaits[string(found.pod.UID)] })
}
