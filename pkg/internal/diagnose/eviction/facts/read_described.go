package facts

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// addDescribedPod takes a pod from `kubectl describe`. That shows no UID, so it waits for the other evidence to tell which pod it is.
func (e *Evidence) addDescribedPod(pod *corev1.Pod, object evidence.Object) {
	about, printed := Key{KindPod, pod.Namespace, pod.Name}, object.Seen.Time
	pod.UID = types.UID(e.uidAt(about, pod.CreationTimestamp.Time))
	if known := e.index.Pods[about][string(pod.UID)]; known != nil && known.HasSpec && pod.UID != "" {
		pod.Spec.Containers = nil // the pod itself says more
	}
	// The time of printing is an estimate, and so is that of a deletion, which is counted back from it.
	if since := pod.DeletionTimestamp; since != nil && e.concerns(pod) {
		requested := since.Add(-time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
		at := evidence.Time{Time: requested, Age: text.Age(printed, requested), Slack: time.Minute}
		e.add(&Fact{Type: Deleting, About: about, UID: string(pod.UID), At: at, Basis: FromState, Source: "pod status Terminating", Origin: object.Origin})
		pod.DeletionTimestamp = nil
	}
	object.Seen = evidence.Time{}
	e.addPod(pod, object)
}

// uidAt is that of the pod that had the name when a pod of that name was started, or is empty.
func (e *Evidence) uidAt(about Key, started time.Time) string {
	const waiting = 10 * time.Minute // for a node
	firstSigns := map[string]time.Time{}
	for _, f := range e.index.Facts[about] {
		if f.UID != "" && firstSigns[f.UID].IsZero() {
			firstSigns[f.UID] = f.At.Time
		}
	}
	for uid, record := range e.index.Pods[about] {
		if uid != "" && !record.Created.IsZero() {
			firstSigns[uid] = record.Created
		}
	}
	best, nearest := "", Always
	for uid, first := range firstSigns {
		distance := first.Sub(started).Abs()
		record := e.index.Pods[about][uid]
		isLater := record != nil && record.Created.Sub(started) > time.Minute && !started.IsZero()
		if len(firstSigns) == 1 && !isLater {
			return uid
		}
		if !isLater && distance < waiting && (distance < nearest || (distance == nearest && uid < best)) {
			best, nearest = uid, distance
		}
	}
	return best
}
