// Package finalizers follows each stuck deletion to its root.
package finalizers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/controller"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/admission"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/aggregated"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/relaxed"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

const (
	remedyWait              = "wait"
	remedyStartController   = "start-controller"
	remedyRestoreController = "restore-controller"
	remedyGrantPermission   = "grant-permission"
	remedyStopUsing         = "stop-using"
	remedyCheckNode         = "check-node"
	remedyInvestigate       = "investigate"
	remedyDeleteInOrder     = "delete-in-order"
	remedyNudge             = "nudge"
	remedyDeletePod         = "delete-pod"
	remedyDeleteObjects     = "delete-objects"
	remedyDeleteNamespace   = "delete-namespace"
	remedyClearStranded     = "clear-stranded"
	remedyBypassWebhook     = "bypass-webhook"
	remedyBypassConversion  = "bypass-conversion"
	remedyRemoveFinalizer   = "remove-finalizer"
	remedyFinalize          = "finalize"
)

// Repair is `kubectl fix finalizers`.
var Repair = diagnosis.Repair{
	Name:      "finalizers",
	Arguments: "[TYPE[/NAME] | TYPE NAME]",
	Short:     "Find out why something is stuck being deleted, and release it",
	Long: `Follows each stuck deletion to its root: a finalizer and its controller, a
webhook, an aggregated API, a pod that uses a claim. With no target it covers
the current namespace and everything cluster-scoped, which includes every
terminating namespace. A target that is not being deleted is never changed: it
gets a forecast of what would hang.`,
	Example: `  # Why is this namespace still terminating?
  kubectl fix finalizers ns/shop

  # Repair it, guided
  kubectl fix finalizers ns/shop --apply

  # Everything that is stuck, anywhere
  kubectl fix finalizers -A

  # From a runbook
  kubectl fix finalizers ns/shop --apply --yes --accept-risk skip-cleanup -o json`,
	Remedies: lists.Unique(slices.Concat([]string{
		remedyWait, remedyStartController, remedyRestoreController, remedyGrantPermission, remedyStopUsing, remedyCheckNode,
		remedyInvestigate, remedyDeleteInOrder, remedyNudge, remedyDeletePod, remedyDeleteObjects, remedyDeleteNamespace,
		remedyClearStranded, remedyBypassWebhook, remedyBypassConversion, remedyRemoveFinalizer, remedyFinalize,
		admission.RemedyRestoreBackend, admission.RemedyRemoveWebhook, admission.RemedySatisfyPolicy,
		relaxed.RemedyRestore,
	}, aggregated.Remedies)),
	Diagnose: diagnose,
	Triage:   &diagnosis.Triage{Layer: diagnosis.LayerDeletions, IsNamespaced: true, ListsPods: true, Target: targetOf},
}

// targetOf names the outermost object that is stuck, where there is only one.
func targetOf(finding v1.Finding) []string {
	namespaces := lists.Filter(finding.Affected, func(ref v1.ObjectRef) bool { return ref.Kind == source.Namespaces.Kind })
	switch {
	case finding.Code == v1.CodeLeftRelaxed || len(namespaces) > 1:
		return []string{"-A"}
	case len(finding.Chain) > 0 && finding.Chain[0].Object != nil:
		return shell.Target(*finding.Chain[0].Object)
	default:
		return shell.Target(finding.Subject)
	}
}

// diagnoser is the state of one run. Its methods are safe for concurrent use.
type diagnoser struct {
	diagnosis.Request
	*reader
	minAge   time.Duration
	selector labels.Selector

	search    *controller.Search
	inventory *workload.Inventory
	tracer    *backend.Tracer
	admission *admission.Inspector
	apis      *aggregated.Inspector

	probed     sync.Once
	warnings   memo.Map[string, map[string][]*corev1.Event]
	volumes    memo.Map[string, []v1.ObjectRef]
	strandings memo.Map[string, string]
	living     memo.Map[string, bool]
}

func diagnose(ctx context.Context, from source.Source, request diagnosis.Request) (diagnosis.Result, error) {
	d, err := newDiagnosis(ctx, from, request)
	if err != nil {
		return diagnosis.Result{}, err
	}
	var leftovers []v1.Finding
	var background sync.WaitGroup
	background.Go(func() { leftovers = relaxed.Findings(ctx, from, d.gaps) })
	look := d.scan
	if request.Scope.Name != "" {
		look = d.target
	}
	result, err := look(ctx)
	background.Wait()
	result.Findings, result.Gaps = append(result.Findings, leftovers...), d.gaps.List()
	return result, err
}

func newDiagnosis(ctx context.Context, from source.Source, request diagnosis.Request) (*diagnoser, error) {
	types, err := from.Types(ctx)
	if err != nil {
		return nil, err
	}
	gaps := &source.Gaps{}
	d := &diagnoser{Request: request, reader: &reader{from: from, gaps: gaps, types: types, excluded: map[schema.GroupResource]bool{}}}
	for _, spelling := range request.Scope.ExcludedTypes {
		excluded, err := types.Resolve(spelling)
		if err != nil {
			return nil, fmt.Errorf("--exclude-type: %s", err.Error()) // unwrapped: it says nothing about the target's type
		}
		d.excluded[excluded.GroupResource()] = true
	}
	if d.selector, err = labels.Parse(request.Scope.Selector); err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	if d.minAge, err = request.MinAge(); err != nil {
		return nil, err
	}
	d.inventory = workload.NewInventory(from, gaps)
	d.search = controller.NewSearch(from, gaps, d.inventory)
	d.tracer = backend.NewTracer(from, gaps, d.inventory)
	d.admission = admission.NewInspector(from, gaps, d.tracer, request)
	d.apis = aggregated.NewInspector(from, gaps, d.inventory, request.Commands)
	return d, nil
}
