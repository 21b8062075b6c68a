package follow

import (
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const (
	// settling lets the other traces of a death arrive. A vague verdict gets longer.
	settling        = 2 * time.Second
	settlingUnknown = 15 * time.Second
)

type podID struct{ namespace, name, uid string }

func idOf(pod v1.ExplainedPod) podID { return podID{pod.Namespace, pod.Name, pod.UID} }

// claim is what is worth reporting again if it changes.
type claim struct {
	cause v1.Cause
	actor string
	// exit tells one death of a container from the next.
	exit time.Time
}

func claimOf(pod v1.ExplainedPod) claim {
	c := claim{cause: pod.Cause, actor: pod.Actor}
	if pod.Mechanism == v1.MechanismOOMKilled || pod.Mechanism == v1.MechanismContainerExited {
		c.exit = pod.Time
	}
	return c
}

type entry struct {
	reported claim
	// noticed is when something else was first found, or zero.
	noticed time.Time
}

// ledger knows what has been reported of each pod.
type ledger map[podID]*entry

func (l ledger) open(past []v1.ExplainedPod) {
	for _, pod := range past {
		l[idOf(pod)] = &entry{reported: claimOf(pod)}
	}
}

// isNews is false for a verdict that only became vaguer, as it does when its evidence is overtaken.
func (e *entry) isNews(now claim) bool {
	before := e.reported
	isSameDeath := before.cause != "" && before.cause != v1.CauseNone && before.exit.Equal(now.exit)
	switch {
	case now.cause == v1.CauseNone:
		return false
	case !isSameDeath:
		return true
	case now.cause == v1.CauseUnknown:
		return false
	case now.cause == before.cause:
		return now.actor != "" && now.actor != before.actor
	case now.cause == v1.CauseDeleted:
		return before.cause == v1.CauseUnknown
	}
	return true
}

// note takes every current verdict, and forgets the pods that have none.
func (l ledger) note(pods []v1.ExplainedPod, now time.Time) {
	current := map[podID]bool{}
	for _, pod := range pods {
		id := idOf(pod)
		current[id] = true
		if l[id] == nil {
			l[id] = &entry{}
		}
		if e := l[id]; e.noticed.IsZero() && e.isNews(claimOf(pod)) {
			e.noticed = now
		}
	}
	for id := range l {
		if !current[id] {
			delete(l, id)
		}
	}
}

// due are the pods whose news has settled. The caller must claim each that still has a verdict.
func (l ledger) due(now time.Time) map[podID]bool {
	due := map[podID]bool{}
	for id, e := range l {
		if !e.noticed.IsZero() && now.Sub(e.noticed) >= settling {
			due[id] = true
		}
	}
	return due
}

// claim reports whether to print the verdict now, and if so counts it as printed.
func (l ledger) claim(pod v1.ExplainedPod, now time.Time) bool {
	e, found := l[idOf(pod)], claimOf(pod)
	isNews := e.isNews(found)
	// A controller's event, which says that the deletion was its own, can be late.
	isVague := found.cause == v1.CauseUnknown || (found.cause == v1.CauseDeleted && found.actor == "" && pod.Workload != "")
	if isNews && isVague && now.Sub(e.noticed) < settlingUnknown {
		return false
	}
	e.noticed = (time.Time{})
	if isNews {
		e.reported = found
	}
	return isNews
}

func (l ledger) outcome() v1.Outcome {
	for _, e := range l {
		if e.reported.cause == v1.CauseUnknown {
			return v1.OutcomeInconclusive
		}
	}
	return v1.OutcomeExplained
}
