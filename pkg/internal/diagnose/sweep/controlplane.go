package sweep

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	schedulerLease         = "kube-scheduler"
	controllerManagerLease = "kube-controller-manager"
	readiness              = "/readyz"
)

// leaders says what stops without each of them.
var leaders = map[string]string{
	schedulerLease:         "no new pod is scheduled",
	controllerManagerLease: "no pod is created or replaced, and no dead Node is noticed",
}

// coreAPI stands for the API server, which is no object.
var coreAPI = source.APIServices.Named("", "v1.")

func leaseOf(name string) v1.ObjectRef { return source.Leases.Named(metav1.NamespaceSystem, name) }

func (s *sweeper) checkControlPlane(ctx context.Context) {
	steps := []func(){
		func() { s.checkReadiness(ctx) },
		func() { s.checkLeader(ctx, schedulerLease) },
		func() { s.checkLeader(ctx, controllerManagerLease) },
	}
	parallel.Each(len(steps), func(i int) { steps[i]() })
}

func (s *sweeper) checkReadiness(ctx context.Context) {
	err := s.Source.Probe(ctx, readiness, "")
	if source.StatusCode(err) != http.StatusInternalServerError {
		if !s.Gaps.Add("the API server's "+readiness, err) {
			s.count(readiness, 1)
		}
		return
	}
	s.count(readiness, 1)
	var failing []string
	for line := range strings.Lines(strings.ReplaceAll(err.Error(), "[-]", "\n[-]")) {
		if check, isFailing := strings.CutPrefix(line, "[-]"); isFailing {
			name, _, _ := strings.Cut(strings.TrimSpace(check), " ")
			failing = append(failing, name)
		}
	}
	if slices.Equal(failing, []string{"shutdown"}) {
		s.note("The API server that answered is shutting down.")
		return
	}
	found := &symptom{
		code: v1.CodeAPIServerNotReady, severity: v1.SeverityCritical, isFoundation: true, subject: coreAPI,
		headline: "the API server is not ready", evidence: []string{text.Clip(err.Error())},
		steps: []v1.ManualStep{{Text: "Read its checks.", Command: s.Commands.Kubectl("get", "--raw", "/readyz?verbose")}},
	}
	if len(failing) > 0 {
		found.evidence = []string{"these checks of " + readiness + " fail: " + text.Some(failing)}
	}
	s.report(found)
}

func (s *sweeper) checkLeader(ctx context.Context, name string) {
	lease, err := source.Get[coordinationv1.Lease](ctx, s.Source, leaseOf(name))
	if source.IsAbsent(err) {
		s.unseen(name + ", which shows no Lease")
		return
	} else if s.Gaps.Add(text.Place(leaseOf(name)), err) {
		return
	}
	s.count(name, 1)
	// Another instance takes over within the Lease's term, which is 15 seconds by default.
	const takeover = 20 * time.Second
	last, _ := nodes.Renewal(lease)
	term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if s.Source.Now().Sub(last) <= max(term, takeover) {
		return
	}
	found := &symptom{
		code: v1.CodeLeaderMissing, severity: v1.SeverityCritical, isFoundation: true, subject: source.Leases.Ref(lease), object: slim(lease),
		headline: "no " + name + " is running", reason: leaders[name], since: last,
		evidence: []string{text.Place(leaseOf(name)) + " was last renewed " + text.Age(s.Source.Now(), last) + " ago"},
		steps: []v1.ManualStep{{
			Text: "On a control-plane host, check /etc/kubernetes/manifests/" + name + ".yaml and that container's log. On a managed cluster, tell its provider.",
		}},
	}
	if !s.isNamed() {
		var unwell []*unwellPod
		for _, group := range s.census(ctx).selected(metav1.NamespaceSystem, labels.SelectorFromSet(labels.Set{"component": name})) {
			unwell = append(unwell, group.unwell...)
		}
		found.restsOn = [][]v1.ObjectRef{lists.Map(unwell, func(pod *unwellPod) v1.ObjectRef { return pod.ref })}
	}
	s.report(found)
}
