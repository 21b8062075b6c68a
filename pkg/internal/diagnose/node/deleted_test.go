package node

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
)

var askedAt = time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)

func eventAged(reason string, age time.Duration) *corev1.Event {
	at := metav1.NewTime(askedAt.Add(-age))
	return &corev1.Event{Reason: reason, FirstTimestamp: at, LastTimestamp: at}
}

func leaseAged(age time.Duration, owners ...metav1.OwnerReference) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(askedAt.Add(-age)))},
	}
}

type kubeletCase struct {
	name                      string
	event, failure, disowning *corev1.Event
	lease                     *coordinationv1.Lease
	grace                     time.Duration

	mayBeOn, stillRuns bool
}

func (c kubeletCase) check(t *testing.T, removal *corev1.Event) {
	t.Helper()
	m := &machine{removal: removal, failure: c.failure, disowning: c.disowning, pulse: nodes.Pulse{IsAlive: c.lease != nil}}
	heard := hearing{machine: m, now: askedAt, event: c.event, liveLease: c.lease, grace: c.grace}
	mayBeOn, stillRuns := len(heard.recentSigns()) > 0, len(heard.signsOfOutlivingNode()) > 0
	if mayBeOn != c.mayBeOn || stillRuns != c.stillRuns {
		t.Errorf("%s (the deletion's event is there: %t): may be on is %t, and still runs is %t", c.name, removal != nil, mayBeOn, stillRuns)
	}
}

var ownedByNode = metav1.OwnerReference{Kind: "Node"}

func TestTheArrivalOfTheDeletionsEventChangesNoAnswer(t *testing.T) {
	for _, c := range []kubeletCase{
		{name: "nothing heard"},
		{name: "stopped a pod just now", event: eventAged("Killing", 5*time.Second), mayBeOn: true, stillRuns: true},
		{name: "misses its Node just now", event: eventAged("NodeHasSufficientPID", time.Second), mayBeOn: true, stillRuns: true},
		{name: "stopped a pod a minute ago", event: eventAged("Killing", time.Minute)},
		{name: "its Lease is not collected yet", lease: leaseAged(5*time.Second, ownedByNode), mayBeOn: true},
		{name: "its Lease has no owner", lease: leaseAged(5 * time.Second), mayBeOn: true, stillRuns: true},
		{name: "started just now", event: eventAged("Starting", 5*time.Second), mayBeOn: true, stillRuns: true},
		{name: "started just now, in a scan", event: eventAged("Starting", 5*time.Second), grace: 2 * time.Minute, mayBeOn: true},
		{name: "tried to register", event: eventAged("NodeHasSufficientPID", 3*time.Minute), stillRuns: true},
		{name: "tried to register long ago", event: eventAged("NodeHasSufficientPID", 11*time.Minute)},
		{name: "started, and fell silent", event: eventAged("Starting", 3*time.Minute), failure: eventAged("NodeNotReady", time.Minute)},
		{name: "started, and its instance went", event: eventAged("Starting", 3*time.Minute), disowning: eventAged("DeletingNode", time.Minute)},
	} {
		c.check(t, nil)
		c.check(t, eventAged("RemovingNode", 0))
		c.check(t, eventAged("RemovingNode", 10*time.Second))
	}
}

func TestLastWordsStopCountingOnceAMachineStaysSilent(t *testing.T) {
	for _, c := range []kubeletCase{
		{name: "last words", event: eventAged("Shutdown", 100*time.Second)},
		{name: "missed its Node, and was powered off", event: eventAged("NodeHasSufficientPID", 110*time.Second)},
		{name: "stopped its collected pods", event: eventAged("Killing", time.Minute), stillRuns: true},
		{name: "reports a crash, in a scan", event: eventAged("BackOff", time.Second), grace: 2 * time.Minute, mayBeOn: true, stillRuns: true},
		{name: "renews a Lease that nothing collects", lease: leaseAged(time.Second, ownedByNode), mayBeOn: true, stillRuns: true},
	} {
		c.check(t, eventAged("RemovingNode", 2*time.Minute))
	}
}
