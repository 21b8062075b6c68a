package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/events"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// lately is how long a kubelet's event counts as a sign that its machine still runs.
const lately = 10 * time.Minute

// deleted explains a Node that is gone. Its Lease went with it, so the signs
// of life that remain are its kubelet's events.
func (d *diagnoser) deleted(ctx context.Context, m *machine) []v1.Finding {
	var findings []v1.Finding
	ref, held := m.ref(), m.heldPods()
	lastWord := d.lastWord(ctx, m)
	if lastWord != nil && d.Source.Now().Sub(source.EventTime(lastWord)) < nodes.HeartbeatTerm {
		m.isSilent = false
	}
	if m.isStray = m.pulse.IsAlive || lastWord != nil; m.isStray {
		findings = append(findings, d.stillRunning(m, lastWord))
	}
	if len(held) == 0 {
		return findings
	}
	finding := v1.Finding{
		ID: model.ID("node", ref), Code: v1.CodeNodeDeletedWithPods, Severity: v1.SeverityWarning, Confidence: v1.Proven, Subject: ref,
		Summary: fmt.Sprintf("%s has been deleted, and is still the node of %s", text.Name(ref), text.Count(len(held), "pod")),
		Evidence: slices.Concat(podEvidence(held), d.attachFailures(ctx, held), []string{
			"deleting a Node drains nothing: its pods are collected about a minute later, and a Job then counts a failure",
			"a kubelet that is connected then stops them, and one that is cut off does not",
		}),
		Affected: lists.Map(held, podRef), Verify: goneChecks(held),
		Remedies: []v1.Remedy{{Name: remedyWait, Summary: "let Kubernetes collect them", Verify: goneChecks(held)}},
		Advice:   "Next time, drain a Node before deleting it.",
	}
	if m.isSilent {
		finding.Remedies = append(finding.Remedies, v1.Remedy{Name: remedyReleasePods, Summary: "delete its pods now", Automatic: true, Risks: nodeIsOff, Actions: forceDeletes(held)})
	}
	return append(findings, finding)
}

// lastWord is the kubelet's latest event since its Node's deletion, if that is recent.
func (d *diagnoser) lastWord(ctx context.Context, m *machine) *corev1.Event {
	latest := d.kubeletEvents.Get(func() map[string]*corev1.Event {
		byHost := map[string]*corev1.Event{}
		d.Events.Each(ctx, events.Selection{Source: "kubelet"}, func(event *corev1.Event) {
			byHost[event.Source.Host] = later(byHost[event.Source.Host], event)
		})
		return byHost
	})[m.name]
	if latest == nil || !d.outlivesNode(m, latest) {
		return nil
	}
	return latest
}

func (d *diagnoser) outlivesNode(m *machine, event *corev1.Event) bool {
	// A machine that is being shut down says its last words around the deletion.
	const farewell = 30 * time.Second
	now, said := d.Source.Now(), source.EventTime(event)
	switch {
	case now.Sub(said) > lately:
		return false
	case m.removal != nil:
		return said.After(source.EventTime(m.removal).Add(farewell))
	case d.Scope.Name == "" && now.Sub(event.FirstTimestamp.Time) < d.MinAge:
		return false // it may be about to register
	default:
		// The deletion's event has expired, or is seconds away. Each attempt to register repeats these reports.
		return (event.Reason == "Starting" || strings.HasPrefix(event.Reason, "NodeHas")) && (m.failure == nil || said.After(source.EventTime(m.failure)))
	}
}

func (d *diagnoser) stillRunning(m *machine, lastWord *corev1.Event) v1.Finding {
	finding := v1.Finding{
		ID: model.ID("alive", m.ref()), Code: v1.CodeNodeDeletedButAlive, Severity: v1.SeverityWarning, Confidence: v1.Likely, Subject: m.ref(),
		Summary:  text.Name(m.ref()) + " has been deleted while its machine still runs",
		Remedies: afterDeletion(),
	}
	if m.pulse.IsAlive {
		finding.Evidence = []string{m.pulse.Evidence}
	}
	if lastWord != nil {
		when := text.Age(d.Source.Now(), source.EventTime(lastWord)) + " ago"
		if m.removal != nil {
			when = text.Age(source.EventTime(lastWord), source.EventTime(m.removal)) + " after the deletion"
		}
		finding.Evidence = append(finding.Evidence, text.Clip(fmt.Sprintf("%s, its kubelet reported %s: %s", when, lastWord.Reason, lastWord.Message)))
	}
	if m.removal == nil {
		finding.Summary = "the machine " + m.name + " runs a kubelet, and has no Node"
	}
	finding.Evidence = append(finding.Evidence, "its static pods go on running, and a kubelet registers only when it starts")
	return finding
}

func afterDeletion() []v1.Remedy {
	return []v1.Remedy{
		model.Manual(remedyRejoin, "to have it back", v1.ManualStep{Text: "On the machine, restart the kubelet. Labels and taints that were set by hand are lost.", Command: "systemctl restart kubelet"}),
		model.Manual(remedyRetire, "to be rid of it", v1.ManualStep{Text: "Power it off, or run `kubeadm reset` on it."}),
	}
}

// attachFailures quotes what a pod that landed on the vanished machine ran into.
func (d *diagnoser) attachFailures(ctx context.Context, pods []*corev1.Pod) []string {
	if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending }) {
		return nil
	}
	var quotes []string
	for _, event := range d.Events.List(ctx, events.Selection{Reason: "FailedAttachVolume"}) {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == event.InvolvedObject.UID }) {
			quotes = append(quotes, text.Clip(fmt.Sprintf("pod/%s was scheduled there as the machine went: %s", event.InvolvedObject.Name, event.Message)))
		}
	}
	return quotes[:min(len(quotes), 3)]
}
