package eviction

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

const (
	reasonOOM = "OOMKilled"
	// reasonLost comes with an exit code that the kubelet made up.
	reasonLost = "ContainerStatusUnknown"

	exitKilled     = 137
	exitTerminated = 143
)

// deaths leaves out the containers that were meant to end.
func (l *life) deaths() facts {
	return l.facts.of(exited).where(func(f *fact) bool {
		spec, wasRestarted := l.record.containers[f.get("container")], f.get("restarted") != ""
		if spec.isSidecar && l.record.endPhase != "" && !wasRestarted {
			return false
		}
		mustKeepRunning := wasRestarted && (!spec.isInit || spec.isSidecar)
		return f.exit.ExitCode != 0 || f.exit.Reason == reasonOOM || mustKeepRunning || len(l.killsOf(f, probeKill)) > 0
	})
}

// killsOf are the kubelet's reports about that container, from the start of the run that ended.
func (l *life) killsOf(exit *fact, kinds ...factKind) facts {
	return l.facts.of(kinds...).where(func(f *fact) bool {
		container := f.get("container")
		return (container == "" || container == exit.get("container")) && !precedes(f.at, evidence.At(exit.exit.StartedAt.Time), 0)
	})
}

// byContainers explains the last death of a container in a pod that nothing removed.
func (a *analysis) byContainers(l *life) *verdict {
	if v := a.lastDeath(l, l.deaths(), l.facts.of(probeKill)); v != nil {
		return v
	}
	switch r := l.record; {
	case r.endPhase == corev1.PodSucceeded:
		return because(v1.CauseNone, "ran to completion").through(v1.MechanismNone, evidence.At(r.finishedAt))
	case r.endPhase == corev1.PodFailed:
		return unknown("has failed, for a reason that this plugin does not know%s", bracketed(r.endMessage)).asking(a.describeInquiry(l))
	case len(l.facts.of(backOff)) > 0 && !r.hasSpec:
		loop := l.facts.of(backOff).last()
		return unknown("keeps restarting, and only its status says why").through(v1.MechanismUnknown, loop.at).then(loop, "%s", loop.message).asking(a.describeInquiry(l))
	case r.restarted != "":
		return unknown("had container %s restarted, and its status no longer says why", r.restarted).asking(a.journalInquiry(l.node, evidence.Time{}, "Why did it restart?"))
	case r.hasSpec:
		return because(v1.CauseNone, "has not been killed, evicted or restarted").through(v1.MechanismNone, evidence.Time{}).likelyIf(!r.isWatched)
	}
	v := unknown("shows no sign of an end in the evidence").asking(a.describeInquiry(l))
	v.isUneventful = true
	return cmp.Or(a.asCompleted(l), v)
}

func (a *analysis) lastDeath(l *life, deaths, probeKills facts) *verdict {
	exit, kill := deaths.last(), probeKills.last()
	if kill != nil && (exit == nil || (precedes(exit.at, kill.at, time.Second) && !exit.at.IsZero())) {
		return failedProbe(l, kill).through(v1.MechanismContainerExited, kill.at)
	}
	if exit == nil {
		return nil
	}
	v := a.byExit(l, exit)
	if v.mechanism == "" {
		v.mechanism = v1.MechanismContainerExited
	}
	if v.at = cmp.Or(v.at, exit.at); exit.get("restarts") != "0" && exit.get("restarts") != "1" {
		v.noting("Container %s has restarted %s times. Kubernetes keeps only the last exit.", exit.get("container"), exit.get("restarts"))
	}
	if v.cause != v1.CauseOOMKilled && v.cause != v1.CauseSystemOOM && exit.exit.ExitCode == exitKilled && exit.exit.Reason != reasonLost && v.cause != v1.CauseUnknown {
		v.not(v1.CauseOOMKilled, "exit code 137 is any SIGKILL, and the runtime reports no OOM kill")
	}
	return v
}

func describeExit(exit *fact) string {
	return fmt.Sprintf("container %s exited with code %d%s", exit.get("container"), exit.exit.ExitCode, bracketed(exit.exit.Reason))
}

func (a *analysis) byExit(l *life, exit *fact) *verdict {
	name, code := exit.get("container"), exit.exit.ExitCode
	if exit.exit.Reason == reasonOOM {
		return a.outOfMemory(l, exit).through(v1.MechanismOOMKilled, exit.at)
	}
	if exit.exit.Reason == reasonLost || exit.exit.Reason == "Unknown" {
		return a.lostContainer(l, exit)
	}
	var v *verdict
	wasSignalled := code == exitKilled || code == exitTerminated
	kill := l.killsOf(exit, probeKill, specRestart, hookKill, sandboxChanged).around(exit.at, always, 2*time.Second).last()
	switch reboot := l.whileDown(exit, a.facts[nodeKey(l.node)].of(rebooted)); {
	case kill.is(probeKill):
		v = failedProbe(l, kill).through(v1.MechanismContainerExited, kill.at).not(v1.CauseCrashed, "the kubelet stopped the container, which did not exit by itself")
	case kill.is(specRestart):
		v = because(v1.CauseRollout, "had container %s restarted, because its spec was changed in place", name).then(kill, "%s", kill.message).
			asking(a.auditInquiry(l, kill.at, "Who changed the pod?"))
		v.advice = []string{"Changing a running pod's image, or a resource whose resizePolicy is RestartContainer, restarts the container."}
	case kill.is(hookKill):
		v = because(v1.CauseCrashed, "had container %s killed, because its postStart hook failed", name).by(toolKubelet).then(kill, "its postStart hook failed")
	case reboot != nil:
		v = because(v1.CauseNodeShutdown, "had container %s stopped, because %s was rebooted", name, l.nodeName()).atMost(v1.Likely).then(reboot, "%s came back from a reboot", l.nodeName()).
			not(v1.CauseCrashed, "it ran again only after the reboot, and a shutdown asks every process to exit").asking(a.nodeInquiries(l.node, reboot.at, "Why did it reboot?")...)
	case kill.is(sandboxChanged) || l.whileDown(exit, l.facts.of(sandboxChanged)) != nil:
		kill = cmp.Or(kill, l.whileDown(exit, l.facts.of(sandboxChanged)))
		v = unknown("had container %s stopped, because its sandbox had died for a reason that the evidence does not give", name).then(kill, "%s", kill.message).
			asking(a.journalInquiry(l.node, exit.at, "What became of the sandbox?"))
	case wasSignalled && a.probeIsSuspect(l, exit) != nil:
		v = failedProbe(l, a.probeIsSuspect(l, exit)).atMost(v1.Likely)
	case wasSignalled:
		v = unknown("had container %s ended by a signal, and nothing in the evidence says who sent it", name).
			noting("Exit code %d names no sender. The runtime reports no OOM kill, though it can miss that of a child process.", code).
			asking(a.journalInquiry(l.node, exit.at, "Who sent the signal?"))
	default:
		v = a.crashed(l, exit)
	}
	return v.then(exit, "%s%s", describeExit(exit), prefixed(": ", clipped(exit.exit.Message)))
}

// whileDown is the first of the facts between a container's exit and its next start, unless it was waiting in a crash loop.
func (l *life) whileDown(exit *fact, among facts) *fact {
	if exit.resumed.IsZero() || len(l.facts.of(backOff).around(exit.at, cascadeSpan, reportLag)) > 0 {
		return nil
	}
	return among.around(exit.at, 0, exit.resumed.Sub(exit.at.Time)+reportLag).first()
}

// probeIsSuspect covers for the kubelet, which sends only some of the events of a pod that keeps restarting.
func (a *analysis) probeIsSuspect(l *life, exit *fact) *fact {
	if spec, isKnown := l.record.containers[exit.get("container")]; isKnown && !spec.hasProbe {
		return nil
	}
	return l.facts.of(probeKill).with("container", exit.get("container")).last()
}

func failedProbe(l *life, kill *fact) *verdict {
	container := kill.get("container")
	failure := l.facts.of(probeFailure).where(func(f *fact) bool { return f.get("container") == "" || f.get("container") == container }).leadingTo(kill.at, always, reportLag)
	return because(v1.CauseProbeFailed, "had container %s killed, because it failed its %s probe", container, kill.get("probe")).by(toolKubelet).
		then(failure, "%s", said(failure)).then(kill, "the kubelet killed container %s for its %s probe", container, kill.get("probe"))
}

func (a *analysis) crashed(l *life, exit *fact) *verdict {
	name, code := exit.get("container"), exit.exit.ExitCode
	spec, isKnown := l.record.containers[name]
	hasEvents := a.hasEvents && a.Now.Sub(exit.at.Time) < eventLifetime
	earlierKill := a.probeIsSuspect(l, exit)
	mayBeProbe := (spec.hasProbe || !isKnown) && (!hasEvents || earlierKill != nil) && exit.exit.Reason != "StartError"
	v := because(v1.CauseCrashed, "had container %s exit by itself, with code %d", name, code).likelyIf(mayBeProbe)
	switch {
	case exit.exit.Reason == "StartError":
		v.summary = fmt.Sprintf("could not start container %s", name)
	case earlierKill != nil && (code == 0 || precedes(exit.at, earlierKill.at, 0)):
		return failedProbe(l, earlierKill).atMost(v1.Likely)
	case mayBeProbe && code == 0:
		v = unknown("had container %s exit with code 0, either by itself or when asked to after a failed probe", name)
	case mayBeProbe:
		v.noting("A failed probe cannot be excluded, as the events of that time are missing.")
	case spec.hasProbe:
		v.not(v1.CauseProbeFailed, "the kubelet reported no kill for a probe")
	case isKnown:
		v.not(v1.CauseProbeFailed, "the container has no liveness or startup probe")
	}
	if l.isGone() {
		return v
	}
	args := []string{"logs", l.name, "-n", l.namespace, "-c", name}
	if exit.get("restarted") != "" {
		args = append(args, "--previous")
	}
	return v.asking(v1.Inquiry{Question: "What did it say before it exited?", Command: a.Commands.Kubectl(args...)})
}

func (a *analysis) outOfMemory(l *life, exit *fact) *verdict {
	name := exit.get("container")
	spec, isKnown := l.record.containers[name]
	nodeWide := a.facts[nodeKey(l.node)].of(systemOOM).around(exit.at, reportLag, reportLag).first()
	if nodeWide != nil || (isKnown && spec.memoryLimit == "") {
		v := because(v1.CauseSystemOOM, "had container %s killed by the kernel, because %s ran out of memory", name, l.nodeName()).
			likelyIf(nodeWide == nil || spec.memoryLimit != "" || !isKnown).then(nodeWide, "%s", said(nodeWide)).then(exit, "%s", describeExit(exit))
		if isKnown && spec.memoryLimit == "" {
			v.not(v1.CauseOOMKilled, "the container has no memory limit of its own")
		}
		return v
	}
	v := because(v1.CauseOOMKilled, "had container %s killed for passing its memory limit%s", name, prefixed(" of ", spec.memoryLimit)).then(exit, "%s", describeExit(exit))
	if a.hasNodeEvents && a.Now.Sub(exit.at.Time) < eventLifetime {
		return v.not(v1.CauseSystemOOM, "%s reported no OOM of its own", l.nodeName())
	}
	return v.atMost(v1.Likely).noting("An OOM of the whole node looks the same, and the node's events of that time are missing.")
}

func (a *analysis) lostContainer(l *life, exit *fact) *verdict {
	at := cmp.Or(exit.at, evidence.At(l.record.intactAt))
	reboot := a.facts[nodeKey(l.node)].of(rebooted).where(l.isDuring).around(at, cascadeSpan, cascadeSpan).first()
	if reboot == nil {
		v := unknown("lost container %s: the kubelet could not find out how it ended", exit.get("container")).then(exit, "%s", describeExit(exit)).
			asking(a.journalInquiry(l.node, exit.at, "Did the node or its runtime restart?"))
		v.mechanism = v1.MechanismUnknown
		return v.noting("The kubelet makes up exit code %d for a container that it lost. It is no sign of an OOM kill.", exit.exit.ExitCode)
	}
	return because(v1.CauseNodeLost, "lost container %s when %s rebooted", exit.get("container"), l.nodeName()).atMost(v1.Likely).through(v1.MechanismNodeLost, exit.at).
		then(reboot, "%s rebooted", l.nodeName()).then(exit, "%s", describeExit(exit)).asking(a.nodeInquiries(l.node, reboot.at, "Why did it reboot?")...)
}
