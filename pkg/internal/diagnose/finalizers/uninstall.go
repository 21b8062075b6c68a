package finalizers

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// uninstall is a product that has gone, and left objects in a namespace that is being deleted.
type uninstall struct{ namespace, product string }

// joinUninstalls makes one cause of each uninstall. The objects keep their own
// findings and remedies, and the first finding stands for the others.
func (d *diagnoser) joinUninstalls(ctx context.Context, findings []v1.Finding) {
	left := map[uninstall][]*v1.Finding{}
	for i, finding := range findings {
		namespace := finding.Subject.Namespace
		if finding.Code == v1.CodeControllerGone && finding.CausedBy == "" && d.terminating(ctx, namespace) != nil {
			key := uninstall{namespace, productOf(finding)}
			left[key] = append(left[key], &findings[i])
		}
	}
	for _, same := range left {
		slices.SortFunc(same, func(a, b *v1.Finding) int { return strings.Compare(a.ID, b.ID) })
		first := same[0]
		for _, other := range same[1:] {
			other.CausedBy = first.ID
			if other.Subject != first.Subject {
				first.Affected = append(first.Affected, other.Subject)
			}
		}
		first.Affected = lists.Unique(first.Affected)
	}
}

// productOf goes by the finding's first check, which is that its finalizer is released.
func productOf(finding v1.Finding) string {
	finalizer, group := finding.Verify[0].Finalizer, source.TypeOf(finding.Subject).Group
	if row := catalogue.Lookup(finalizer, group, finding.Subject.Kind); row.DescribesWorkload() {
		return row.Product()
	}
	return group + " " + finalizer
}
