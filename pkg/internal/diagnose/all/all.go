// Package all lists the repairs. A new one is one package, and one line here.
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

// Repairs are the subcommands of `kubectl fix`, in the order of its help.
var Repairs = []diagnosis.Repair{
	finalizers.Repair,
	etcdmember.Repair,
	node.Repair,
	apiservice.Repair,
	crashloop.Repair,
	operator.Repair,
	autoscaler.Repair,
	irsa.Repair,
}
