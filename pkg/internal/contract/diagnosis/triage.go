package diagnosis

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Triage is how a repair's diagnosis takes part in bare `kubectl fix`.
type Triage struct {
	Layer Layer
	// IsNamespaced is false of what concerns every namespace, whatever -n says.
	IsNamespaced bool
	// ListsPods makes the one scan of all pods wait for this diagnosis.
	ListsPods bool
	// Target returns the arguments with which the subcommand shows a finding again.
	Target func(v1.Finding) []string
}

// Narrow returns the request as this diagnosis is to get it.
func (t *Triage) Narrow(request Request) Request {
	if !t.IsNamespaced {
		request.Scope.Namespace, request.Scope.AllNamespaces = "", true
	}
	return request
}

// Layer orders diagnoses. Where two report one finding, the lower speaks for it.
type Layer int

// The layers, from the bottom.
const (
	LayerEtcd Layer = iota
	LayerMachines
	LayerAPIs
	LayerCloud
	LayerContainers
	LayerDeletions
)

// TargetSubject names the finding's subject.
func TargetSubject(finding v1.Finding) []string { return shell.Target(finding.Subject) }
