package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

type leaseList struct {
	items    []*coordinationv1.Lease
	complete bool
}

type leaseSign struct {
	isFresh  bool
	evidence string
}

// lease looks for a leader election of the controller, which shows it even
// where its pod is hidden or elsewhere.
func (s *Search) lease(ctx context.Context, marks *signs, siblings []candidate) (found leaseSign, complete bool) {
	leases := s.leases.Get(func() leaseList {
		items, err := source.All[coordinationv1.Lease](ctx, s.from, source.Query{Type: source.Leases, Fields: "metadata.namespace!=kube-node-lease"})
		return leaseList{items, !s.gaps.Add(source.Leases.String(), err)}
	})
	for _, lease := range leases.items {
		isNamed := catalogue.Matches(marks.row.Leases, lease.Name)
		isRelated := len(marks.row.Leases) == 0 && marks.isRelated(lease.Name) && !strings.HasPrefix(lease.Name, "kube-")
		if (isNamed || isRelated) && !found.isFresh && !isHeldByAny(lease, siblings) {
			found = s.read(lease)
		}
	}
	return found, leases.complete
}

// isHeldByAny goes by the holder's identity, which starts with the name of its pod.
func isHeldByAny(lease *coordinationv1.Lease, holders []candidate) bool {
	identity := ptr.Deref(lease.Spec.HolderIdentity, "")
	return slices.ContainsFunc(holders, func(c candidate) bool {
		return c.Ref.Namespace == lease.Namespace && strings.HasPrefix(identity, c.Ref.Name+"-")
	})
}

// lastRenewal goes by the server's clock where the holder's is slow. A write that is
// a day later than its content is no renewal: it has restored or edited the Lease.
func lastRenewal(lease *coordinationv1.Lease) time.Time {
	written, _ := nodes.Renewal(lease)
	if written.Sub(lease.Spec.RenewTime.Time) > 24*time.Hour {
		return lease.Spec.RenewTime.Time
	}
	return written
}

func (s *Search) read(lease *coordinationv1.Lease) leaseSign {
	name := text.Place(source.Leases.Ref(lease))
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	if holder == "" || lease.Spec.RenewTime == nil {
		return leaseSign{evidence: "nobody holds " + name}
	}
	// A minute at least, as a new leader takes a while to step in.
	term := max(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second, time.Minute)
	renewed := lastRenewal(lease)
	if s.from.Now().Before(renewed.Add(term)) {
		return leaseSign{true, fmt.Sprintf("%s is being renewed by %s", name, holder)}
	}
	return leaseSign{evidence: fmt.Sprintf("%s was last renewed %s ago", name, text.Age(s.from.Now(), renewed))}
}

// ControllerManager returns evidence if Kubernetes' own controllers have
// stopped. Many clusters do not show that Lease, so its absence means nothing.
func (s *Search) ControllerManager(ctx context.Context) []string {
	return s.manager.Get(func() []string {
		lease, err := source.Get[coordinationv1.Lease](ctx, source.Optional(s.from), source.Leases.Named(metav1.NamespaceSystem, "kube-controller-manager"))
		if err != nil {
			return nil
		}
		if sign := s.read(lease); !sign.isFresh {
			return []string{"the controller manager seems to be down: " + sign.evidence}
		}
		return nil
	})
}
