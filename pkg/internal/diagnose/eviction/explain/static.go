package explain

import (
	"cmp"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
)

func (pod *podHistory) isStatic() bool {
	return pod.record.MirrorUID != "" || (!pod.record.HasSpec && facts.IsManifestHash(pod.uid))
}

// apiUID is the UID that kubectl shows, if that is known.
func (pod *podHistory) apiUID() string { return cmp.Or(pod.record.MirrorUID, pod.uid) }

// dropMirrorFacts forgets the deletions of a static pod's mirror, which stop nothing.
func (pod *podHistory) dropMirrorFacts() {
	pod.facts = pod.facts.Where(func(f *facts.Fact) bool {
		isBack := f.Is(facts.Gone) && pod.record.IntactAt.After(f.At.Time)
		return !isBack && !f.Is(facts.Deleted, facts.Deleting, facts.Evicted, facts.TaintDeleted)
	})
}

// byManifest is for a static pod whose successor has another manifest, and nil for any other. The stop may be nil.
func (a *analysis) byManifest(pod *podHistory, stop *facts.Fact) *verdict {
	next := pod.successor
	if !pod.isStatic() || next == nil || !next.isStatic() {
		return nil
	}
	end := cmp.Or(stop, pod.facts.Of(facts.Gone).First(), &facts.Fact{At: next.start})
	v := because(v1.CauseRollout, "was replaced because its static pod manifest on %s changed", pod.nodeName()).
		through(v1.MechanismDeleted, end.At).likelyIf(facts.Precedes(end.At, next.start, cascadeSpan)).
		then(stop, "the kubelet stopped its containers").
		then(&facts.Fact{At: next.start, Source: "pod UID"}, "a pod of the same name came from a manifest with another hash")
	return a.aboutManifest(pod, v)
}

// withoutManifest is for a static pod that stopped on a working node, and has no successor.
func (a *analysis) withoutManifest(pod *podHistory, stop *facts.Fact) *verdict {
	v := because(v1.CauseDeleted, "was stopped because its static pod manifest on %s was removed or changed", pod.nodeName()).
		through(v1.MechanismDeleted, stop.At).atMost(v1.Likely).then(stop, "the kubelet stopped its containers")
	return a.aboutManifest(pod, v)
}

func (a *analysis) aboutManifest(pod *podHistory, v *verdict) *verdict {
	v.advice = []string{"The kubelet restarts a static pod whenever its file changes, usually in /etc/kubernetes/manifests. Keep backups out of that folder."}
	return v.not(v1.CauseAPIEviction, "no request to the API server stops a static pod").
		asking(a.journalInquiry(pod.node, v.at, "Who changed the file?"))
}
