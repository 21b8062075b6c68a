package node

import (
	"fmt"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// unhealthy keeps a Ready Node with a fault from reading as healthy. With a sweep, that reports it.
func (d *diagnoser) unhealthy(m *machine) []v1.Finding {
	faults := nodes.Faults(m.node)
	if len(faults) == 0 || d.HasSweep {
		return nil
	}
	ref := m.ref()
	step := v1.ManualStep{Text: "Read its conditions and its events.", Command: d.Commands.On("describe", ref)}
	finding := v1.Finding{
		ID: model.ID("symptom", ref, string(v1.CodeNodeUnhealthy)), Code: v1.CodeNodeUnhealthy, Severity: v1.SeverityWarning, Confidence: v1.Proven,
		Subject: ref, Summary: fmt.Sprintf("%s has %s=%s", text.Name(ref), faults[0].Type, faults[0].Status),
		Remedies: []v1.Remedy{model.Manual(remedyInvestigate, "find the cause", step)},
	}
	for _, fault := range faults {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("condition %s=%s: %s", fault.Type, fault.Status, text.Clip(fault.Message)))
	}
	return []v1.Finding{finding}
}
