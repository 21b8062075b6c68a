package sweep

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

func (s *sweeper) checkNodes(ctx context.Context) {
	if cordons := s.cordonTimes(ctx); s.isNamed() && len(cordons) > 0 {
		s.checkBudgets(ctx)
	}
}

// cordonTimes judges the Nodes, and says since when each cordoned one has been so.
func (s *sweeper) cordonTimes(ctx context.Context) map[string]time.Time {
	return s.cordons.Get(func() map[string]time.Time {
		cordons := map[string]time.Time{}
		each(ctx, s, source.Query{Type: source.Nodes}, func(node *corev1.Node) {
			if node.Spec.Unschedulable {
				cordons[node.Name] = declared.LastWrite(node, "unschedulable")
			}
			if nodes.IsReady(node) { // the diagnosis of nodes has all others
				s.judgeNode(node, cordons[node.Name])
			}
		})
		return cordons
	})
}

func (s *sweeper) judgeNode(node *corev1.Node, cordonedSince time.Time) {
	if node.Spec.Unschedulable {
		s.report(&symptom{
			code: v1.CodeNodeCordoned, severity: v1.SeverityInfo, subject: source.Nodes.Ref(node), object: slim(node), state: "is cordoned",
			since: cordonedSince, alike: diagnosis.Likeness{Key: "cordon", Words: "are cordoned"},
			steps: []v1.ManualStep{{Text: "If it was forgotten, let it take pods again.", Command: s.Commands.On("uncordon", source.Nodes.Ref(node))}},
		})
	}
	found := &symptom{code: v1.CodeNodeUnhealthy, subject: source.Nodes.Ref(node), object: slim(node)}
	for _, each := range nodes.Faults(node) {
		words := string(each.Type) + "=" + string(each.Status)
		found.evidence = append(found.evidence, quote("condition "+words, each.Message))
		if found.state != "" {
			continue
		}
		found.state, found.alike = "has "+words, diagnosis.Likeness{Key: words, Words: "have " + words}
		if !strings.HasSuffix(string(each.Type), "Pressure") { // under pressure, the kubelet evicts at once
			found.since = each.LastTransitionTime.Time
		}
	}
	if found.state != "" {
		s.report(found)
	}
}
