package sweep

import (
	"context"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

func (s *sweeper) checkBudgets(ctx context.Context) {
	of := s.served(source.Budgets, "v1", "v1beta1") // both have the same fields
	var full []*policyv1.PodDisruptionBudget
	each(ctx, s, source.Query{Type: of}, func(budget *policyv1.PodDisruptionBudget) {
		if budget.Status.DisruptionsAllowed == 0 && budget.Status.ExpectedPods > 0 {
			full = append(full, budget)
		}
	})
	for _, budget := range full {
		s.judgeBudget(ctx, of.Ref(budget), budget)
	}
}

// judgeBudget is for one that allows no eviction now.
func (s *sweeper) judgeBudget(ctx context.Context, ref v1.ObjectRef, budget *policyv1.PodDisruptionBudget) {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return // the API server takes no such budget
	}
	behind := backendsOf(budget.Namespace, selector, s.census(ctx), s.workloads(ctx))
	status := budget.Status
	found := &symptom{
		code: v1.CodeDrainBlocked, subject: ref, object: slim(budget), since: declared.LastWrite(budget, "status"),
		evidence: []string{fmt.Sprintf("%d of its %s are healthy, and it needs %d", status.CurrentHealthy, text.Count(int(status.ExpectedPods), "pod"), status.DesiredHealthy)},
	}
	isWhole := status.CurrentHealthy >= status.ExpectedPods
	if !isWhole {
		found.restsOn = [][]v1.ObjectRef{behind.refs}
		s.addParts(ref, behind.refs...)
	}
	cordons := s.cordonTimes(ctx)
	for _, group := range behind.crowds {
		for _, node := range group.nodes {
			if since, isCordoned := cordons[node]; isCordoned {
				found.affected, found.since = append(found.affected, source.Nodes.Named("", node)), latest(found.since, since)
			}
		}
	}
	found.affected = lists.Unique(found.affected)
	switch {
	case len(found.affected) > 0:
		found.state = "blocks the drain of " + text.Names(found.affected)
		found.steps = []v1.ManualStep{{Text: "Add a replica to the workload that it protects, so that one pod can go. Or agree with its owner to lower the budget."}}
		if slices.ContainsFunc(found.affected, s.judges) {
			s.addParts(s.named.Ref, ref)
		}
	case isWhole:
		found.severity, found.state = v1.SeverityInfo, "allows no eviction, so it would block a drain"
		found.alike = diagnosis.Likeness{Key: "no room", Words: "allow no eviction, so they would block a drain"}
	default:
		return // the workload has the symptom
	}
	s.report(found)
}
