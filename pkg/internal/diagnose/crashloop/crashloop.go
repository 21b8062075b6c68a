// Package crashloop finds the cause behind containers that crash or cannot start.
package crashloop

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/crash"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

const name = "crashloop"

// Repair is `kubectl fix crashloop`.
var Repair = diagnosis.Repair{
	Name:        name,
	Arguments:   "[POD | TYPE/NAME]",
	DefaultType: source.Pods.Resource,
	ReadsAnyLog: true,
	Short:       "Find the cause behind a crash loop",
	Long: `Reads the crashed container's log from its start, finds the first fatal error,
and checks that suspicion against the cluster: a failing API, a version that
does not fit, a missing permission, the memory limit, a probe, missing
configuration, a bad command or image. With no target it covers the current
namespace.`,
	Example: `  # Why does this keep crashing?
  kubectl fix crashloop deploy/operator

  # Everything that crashes, anywhere
  kubectl fix crashloop -A

  # A saved log, with no cluster
  kubectl fix crashloop --from crash.log --offline`,
	Remedies: crash.Remedies,
	Diagnose: diagnose,
	Triage:   &diagnosis.Triage{Layer: diagnosis.LayerContainers, IsNamespaced: true, ListsPods: true, Target: diagnosis.TargetSubject},
}

func diagnose(ctx context.Context, from source.Source, request diagnosis.Request) (diagnosis.Result, error) {
	minAge, err := request.MinAge()
	if err != nil {
		return diagnosis.Result{}, err
	}
	gaps, scope := &source.Gaps{}, request.Scope
	inspector := crash.NewInspector(from, gaps, request.Commands)
	inspector.Given = request.Scanned
	// Triage does not: a healthy cluster has single restarts, above all during a rollout.
	inspector.DoubtsFirstRestarts = scope.Command == name
	var result diagnosis.Result
	switch {
	case scope.Offline && len(request.Scanned) > 0 && scope.Name != "":
		return result, errors.New("--offline cannot look a target up: give only the log")
	case scope.Name != "":
		if result, err = target(ctx, inspector, request); err != nil {
			return result, err
		}
	case len(request.Scanned) == 0:
		result.Findings = inspector.Explain(ctx, inspector.Scan(ctx, source.Query{Namespace: scope.Namespace, Labels: scope.Selector}, minAge))
		// A mistyped -n must not read as a healthy namespace.
		if scope.Namespace != "" && len(result.Findings) == 0 {
			_, err := source.Get[metav1.PartialObjectMetadata](ctx, from, source.Namespaces.Named("", scope.Namespace))
			if result.Absent = source.IsAbsent(err); result.Absent {
				result.Notes = []string{"There is no namespace " + scope.Namespace + "."}
			}
		}
	}
	if len(result.Findings) == 0 {
		for _, log := range request.Scanned {
			result.Findings = append(result.Findings, inspector.ExplainLog(ctx, log)...)
		}
		result.Findings = lists.Distinct(result.Findings, func(finding v1.Finding) string { return finding.ID })
	}
	result.Gaps = gaps.List()
	return result, nil
}

func target(ctx context.Context, inspector *crash.Inspector, request diagnosis.Request) (diagnosis.Result, error) {
	named, err := inspector.Inventory.Target(ctx, request.Scope)
	if err != nil || named.Object == nil {
		result := diagnosis.Result{Absent: named.IsAbsent}
		if named.IsAbsent && source.TypeOf(named.Ref).Is(source.Pods) && len(request.Scanned) == 0 {
			result.Notes = []string{"If that pod has been replaced, name its workload, or ask why it went: " + request.Commands.On("why-evicted", named.Ref)}
		}
		return result, err
	}
	return diagnosis.Result{Findings: inspector.ExplainTarget(ctx, named)}, nil
}
