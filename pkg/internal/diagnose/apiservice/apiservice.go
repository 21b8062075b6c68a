// Package apiservice finds the aggregated APIs that do not work, and what they break.
package apiservice

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/aggregated"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/crash"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Definition is `kubectl fix apiservice`.
var Definition = &diagnosis.Definition{
	Name:        "apiservice",
	MistakenFor: []string{"metrics", "metrics-server"},
	Symptom:     "`unable to retrieve the complete list of server APIs`; HPAs show `<unknown>`",
	Short:       "Find out why an aggregated API fails, and repair it",
	Long: `Calls every aggregated API, as you and as an ordinary user: one can read
Available and still fail. It follows a failure down to the Service, the pods,
their log, the certificate and the version, and shows what that breaks.`,
	Example: `  # Do all aggregated APIs work?
  kubectl fix apiservice

  # Repair one, guided
  kubectl fix apiservice v1beta1.metrics.k8s.io --apply`,
	Wording: diagnosis.Wording{Scope: diagnosis.Always("the aggregated APIs")},
	Target: diagnosis.Target{
		Usage: "[NAME]",
		Words: []string{"apiservice", "apiservices", "apiservice.apiregistration.k8s.io", "apiservices.apiregistration.k8s.io"},
	},
	Keep:     redact.Keep{Variables: aggregated.ProxyVariables, RunningLogs: true}, // an API's server can run and still fail
	Codes:    aggregated.Codes,
	Diagnose: diagnose,
	Triage:   &diagnosis.Triage{Level: diagnosis.LevelAPIs, About: about, Target: func(finding v1.Finding) []shell.Word { return shell.Values(finding.Subject.Name) }},
}

func about(target workload.Target) (v1.Scope, bool) {
	return v1.Scope{Name: target.Ref.Name}, target.Object != nil && source.TypeOf(target.Ref).Is(source.APIServices)
}

func diagnose(ctx context.Context, env *diagnosis.Env) (diagnosis.Result, error) {
	name, apis := env.Scope.Name, aggregated.NewInspector(env)
	survey := apis.Survey(ctx, func(api *metav1.ObjectMeta) bool {
		isNamed := name == "" || name == api.Name || name == aggregated.VersionOf(v1.ObjectRef{Name: api.Name}).Group
		return isNamed && env.Selects(api.Labels)
	})
	result := diagnosis.Result{Absent: name != "" && survey.Complete && len(survey.Called)+len(survey.Local) == 0}
	var crashes []v1.Finding
	if len(survey.Findings) > 0 && !env.InTriage { // which has them as findings of their own
		inspector := crash.NewInspector(env.Aside())
		inspector.APIs, inspector.MinAge = apis, 0
		crashes = inspector.ExplainAll(ctx, source.Query{})
	}
	for _, finding := range survey.Findings {
		result.Findings = append(result.Findings, withCrashes(apis.WithEffects(ctx, finding), crashes))
	}
	switch {
	case env.InTriage || len(result.Findings) > 0 || len(env.Gaps.List()) > 0 || result.Absent:
	case len(survey.Called) > 0:
		result.Notes = []string{"Called " + text.Names(survey.Called) + "."}
	case name != "":
		result.Notes = []string{"The API server serves and manages " + name + " itself, so the plugin never changes it."}
	default:
		result.Notes = []string{"There is no aggregated API."}
	}
	return result, nil
}

// withCrashes adds the clients that crash on the API, and why its own server crashes.
func withCrashes(api v1.Finding, crashes []v1.Finding) v1.Finding {
	var victims []v1.ObjectRef
	for _, found := range crashes {
		if found.CausedBy == api.ID {
			victims = append(victims, found.Subject)
		} else if api.Workload != nil && found.Subject.UID == api.Workload.UID && !crash.IsUnexplained(found) {
			api.Evidence = append(slices.Clone(api.Evidence), found.Summary)
		}
	}
	victims = lists.Unique(victims)
	if len(victims) > 0 {
		api.Affected = slices.Concat(api.Affected, victims)
		api.Effects = append(api.Effects, "it crashes "+text.Some(lists.Map(victims, text.Place)))
	}
	return api
}
