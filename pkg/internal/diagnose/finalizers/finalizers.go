// Package finalizers follows each stuck deletion to its root.
package finalizers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/controller"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/admission"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/aggregated"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/relaxed"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Definition is `kubectl fix finalizers`.
var Definition = &diagnosis.Definition{
	Name:        "finalizers",
	MistakenFor: []string{"namespace", "ns", "stuck", "terminating"},
	Symptom:     "A namespace or an object never finishes deleting",
	Short:       "Find out why something is stuck being deleted, and release it",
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
	Target:   diagnosis.Target{Usage: "[TYPE[/NAME] | TYPE NAME]"},
	Keep:     redact.Keep{Fields: slices.Concat(externalFields, deployedFields), Annotations: []string{externalAnnotation}},
	Codes:    codes,
	Borrowed: aggregated.Codes,
	AnyCode:  []model.Offer{lastResort},
	Diagnose: diagnose,
	Recheck:  recheck,
	Triage:   &diagnosis.Triage{Level: diagnosis.LevelDeletions, IsNamespaced: true, ScansEveryType: true, Pods: podScan, Target: targetOf, About: about},
}

func about(target workload.Target) (v1.Scope, bool) {
	switch {
	case target.Object == nil: // it may have left objects behind
		return diagnosis.Named(target.Ref), true
	case target.Object.GetDeletionTimestamp() != nil:
		return diagnosis.Named(target.Ref), true
	default:
		return v1.Scope{Namespace: target.Ref.Name}, source.TypeOf(target.Ref).Is(source.Namespaces)
	}
}

// targetOf names the outermost object that is stuck, where there is only one.
func targetOf(finding v1.Finding) []shell.Word {
	namespaces := lists.Filter(finding.Affected, func(ref v1.ObjectRef) bool { return ref.Kind == source.Namespaces.Kind })
	switch {
	case finding.Code == v1.CodeLeftRelaxed || len(namespaces) > 1:
		return []shell.Word{"-A"}
	case len(finding.Chain) > 0 && finding.Chain[0].Object != nil:
		return shell.Target(*finding.Chain[0].Object)
	default:
		return shell.Target(finding.Subject)
	}
}

// diagnoser is the state of one run. Its methods are safe for concurrent use.
type diagnoser struct {
	*reader

	search    *controller.Search
	tracer    *backend.Tracer
	admission *admission.Inspector
	apis      *aggregated.Inspector

	probed     sync.Once
	logs       memo.Map[source.LogQuery, []logscan.Error]
	strandings memo.Map[string, string]
	links      links
	triggers   triggers
}

func diagnose(ctx context.Context, env *diagnosis.Env) (diagnosis.Result, error) {
	d, err := newDiagnoser(ctx, env)
	if err != nil {
		return diagnosis.Result{}, err
	}
	var leftovers []v1.Finding
	var background sync.WaitGroup
	isExcluded := func(of source.Type) bool { return d.excluded[of.GroupResource()] }
	background.Go(func() { leftovers = relaxed.Findings(ctx, env, isExcluded) })
	look := d.scan
	if env.Scope.Name != "" {
		look = d.target
	}
	result, err := look(ctx)
	if env.Repair != nil && errors.Is(err, source.ErrUnknownType) { // it went with its last object
		result, err = diagnosis.Result{Absent: true}, nil
	}
	if env.Repair != nil && err == nil {
		result.Findings = append(result.Findings, d.stuckByRepair(ctx, result.Findings)...)
	}
	result.Predict = d.predict
	background.Wait()
	result.Findings = append(result.Findings, leftovers...)
	return result, err
}

func newDiagnoser(ctx context.Context, env *diagnosis.Env) (*diagnoser, error) {
	types, err := env.Source.Types(ctx)
	if err != nil {
		return nil, err
	}
	d := &diagnoser{
		reader:    &reader{Env: env, types: types, excluded: map[schema.GroupResource]bool{}},
		search:    controller.NewSearch(env.Source, env.Gaps, env.Workloads, env.RBAC),
		tracer:    backend.NewTracer(env.Source, env.Gaps, env.Workloads),
		admission: admission.NewInspector(env),
		apis:      aggregated.NewInspector(env),
	}
	for _, spelling := range env.Scope.ExcludedTypes {
		excluded, err := types.Resolve(spelling)
		if err != nil {
			return nil, fmt.Errorf("--exclude-type: %s", err.Error()) // unwrapped: it says nothing about the target's type
		}
		d.excluded[excluded.GroupResource()] = true
	}
	return d, nil
}
