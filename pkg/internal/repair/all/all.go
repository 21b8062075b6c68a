// Package all lists the repairs. A new one is one package, and one line here.
package all

import (
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/apiservice"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/autoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/crashloop"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/etcdmember"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/finalizers"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/irsa"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/node"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/operator"
)

// Repairs are the subcommands of `kubectl fix`, in the order of its help.
var Repairs = []repair.Repair{
	finalizers.Repair,
	etcdmember.Repair,
	node.Repair,
	apiservice.Repair,
	crashloop.Repair,
	operator.Repair,
	autoscaler.Repair,
	irsa.Repair,
}
