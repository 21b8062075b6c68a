// Package all lists the diagnoses. A new one is one package, and one line here.
package all

import (
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/apiservice"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/autoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/crashloop"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/etcdmember"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/finalizers"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/irsa"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/node"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/operator"
)

// Definitions are the subcommands of `kubectl fix`, in the order of its help.
var Definitions = []*diagnosis.Definition{
	finalizers.Definition,
	etcdmember.Definition,
	node.Definition,
	apiservice.Definition,
	crashloop.Definition,
	operator.Definition,
	autoscaler.Definition,
	irsa.Definition,
}
