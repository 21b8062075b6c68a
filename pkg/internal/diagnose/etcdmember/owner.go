package etcdmember

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

// owner returns nil unless another system owns the membership. The member may be nil.
func (d *diagnoser) owner(ctx context.Context, member *etcd.Member) *nodes.Owner {
	if !d.knowsNodes {
		return nil
	}
	id, target := "ID", d.node(d.Scope.Name)
	if member != nil {
		id, target = member.ID.String(), d.nodeOf(member)
	}
	if owner := nodes.OfEtcd(d.nodes, target, id, d.Commands); owner != nil && (!owner.IsProvider || !d.isDirect()) {
		return owner // a provider's etcd is out of reach, so --etcd-endpoints means another one
	}
	if d.findOpenShift(ctx) == nil {
		return nodes.OpenShift("the namespace openshift-etcd exists")
	}
	if len(d.pods) > 0 || d.isDirect() {
		return nil
	}
	if types, err := d.Source.Types(ctx); err == nil {
		return nodes.OfVersion(types.Version)
	}
	return nil
}

// findOpenShift fails unless OpenShift's namespace for etcd is known to exist.
func (d *diagnoser) findOpenShift(ctx context.Context) error {
	return d.openShiftErr.Get(func() error {
		_, err := source.Get[metav1.PartialObjectMetadata](ctx, d.Source, source.Namespaces.Named("", "openshift-etcd"))
		return err
	})
}

// unreadSignOfOwner names what could not be read, and might show that another system
// owns etcd. It is empty if there is nothing. With --etcd-endpoints only a refusal
// counts, since those must also work while the API server is down.
func (d *diagnoser) unreadSignOfOwner(ctx context.Context) string {
	sign, err := "the Nodes", d.nodesErr
	if d.knowsNodes {
		sign, err = "the namespace openshift-etcd", d.findOpenShift(ctx)
	}
	if err == nil || source.IsAbsent(err) || (d.isDirect() && !source.IsForbidden(err)) {
		return ""
	}
	return sign
}

func ownerSummary(owner *nodes.Owner) string {
	return fmt.Sprintf("%s owns etcd's membership: %s", owner.Name, owner.Why)
}

func ownerRemedy(owner *nodes.Owner) v1.Remedy {
	return model.Manual(remedyFollowOwner, "use the procedure of "+owner.Name, owner.Procedure...)
}

// ownedElsewhere is a problem only if the user has asked for a member.
func (d *diagnoser) ownedElsewhere(ctx context.Context) []v1.Finding {
	owner := d.owner(ctx, nil)
	if owner == nil || !d.wasAskedFor() {
		return nil
	}
	finding := v1.Finding{
		ID: "etcd-owner", Code: v1.CodeEtcdOwnedElsewhere, Severity: v1.SeverityInfo, Confidence: v1.Likely, Subject: d.subject(),
		Summary: ownerSummary(owner), Remedies: []v1.Remedy{ownerRemedy(owner)},
	}
	if d.Scope.Name != "" {
		finding.Severity = v1.SeverityWarning
	}
	return []v1.Finding{finding}
}

// withoutAccess is all that can be said with no etcd pod and no endpoints.
func (d *diagnoser) withoutAccess(ctx context.Context) []v1.Finding {
	owner := d.owner(ctx, nil)
	if d.wasAskedFor() && (owner == nil || !owner.IsProvider) {
		d.Gaps.Add("etcd", errors.New("no pod in kube-system gives access to it: give --etcd-endpoints, --etcd-cacert, --etcd-cert and --etcd-key"))
	}
	if owner != nil {
		return d.ownedElsewhere(ctx)
	}
	if d.unreadSignOfOwner(ctx) != "" {
		return nil
	}
	return d.staleStatus()
}
