package aggregated

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// storesNothing lists the groups whose APIs only report measurements.
var storesNothing = []string{"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"}

func newFinding(subject v1.ObjectRef, seen symptom) v1.Finding {
	return v1.Finding{
		ID: model.ID("apiservice", subject), Code: v1.CodeAPIServiceUnavailable, Severity: v1.SeverityCritical,
		Confidence: seen.confidence, Subject: subject, Evidence: []string{text.Clip(seen.words)},
		Summary: fmt.Sprintf("the aggregated API %s does not work", VersionOf(subject)),
		Verify:  []v1.Check{verify.Discovered(subject)},
	}
}

// failure is what is known of one API that fails.
type failure struct {
	*Inspector
	symptom
	api     *apiService
	service backend.Service
	behind  backend.Backend
	// selected are the workloads behind its Service, and alike those that only look like its server.
	selected, alike []workload.Workload
	// isSurveyed means that all workloads could be read.
	isSurveyed bool
}

// cause is why an API fails.
type cause struct {
	code v1.Code
	// clause follows "does not work: ".
	clause string
	// confidence is empty where it is the symptom's.
	confidence v1.Confidence
	evidence   []string
	remedy     v1.Remedy
	workload   *v1.ObjectRef
}

func (i *Inspector) finding(ctx context.Context, api *apiService, seen symptom) v1.Finding {
	q := &failure{Inspector: i, symptom: seen, api: api, service: *api.Spec.Service, behind: i.tracer.Trace(ctx, *api.Spec.Service)}
	q.findServers(ctx)
	why := q.cause(ctx)

	finding := newFinding(api.ref(), seen)
	finding.Code, finding.Workload = why.code, why.workload
	finding.Evidence = slices.Concat(finding.Evidence, q.behind.Evidence, why.evidence)
	if why.clause != "" {
		finding.Summary += ": " + why.clause
	}
	if why.confidence != "" {
		finding.Confidence = why.confidence
	}
	isLeftover := why.code == v1.CodeAPIServiceUninstalled && q.behind.IsGone
	if isLeftover {
		finding.Advice = "Next time, delete the APIService along with its server."
	}
	// Dropping the API is the repair only where its server is gone.
	if why.code != v1.CodeAPIServiceUninstalled && !why.remedy.Automatic {
		why.remedy = model.Recommend(why.remedy)
	}
	finding.Remedies = []v1.Remedy{why.remedy, q.deletion(isLeftover)}
	return finding
}

func (q *failure) deletion(isLeftover bool) v1.Remedy {
	remedy := v1.Remedy{
		Name: remedyDelete, Summary: "delete " + text.Name(q.api.ref()), Automatic: true,
		Risks: []v1.Risk{v1.RiskDropAPI}, Notes: managedby.Notes(managedby.Of(&q.api.Metadata), "remove this APIService"),
	}
	loses := "clean-up of whatever this API stores"
	if slices.Contains(storesNothing, q.api.Spec.Group) {
		loses = "these metrics, until it is registered again"
		if isLeftover {
			loses, remedy.Risks = "nothing (it stores nothing)", nil
		}
	}
	step := action.Delete(q.api.ref(), loses, action.Has("/spec/service/namespace", q.service.Namespace), action.Has("/spec/service/name", q.service.Name))
	step.Undoable = true
	remedy.Actions = []v1.Action{step}
	return remedy
}

// IsServedBy reports whether the workload stands behind the API, and so cannot be its victim.
func (i *Inspector) IsServedBy(ctx context.Context, api, server v1.ObjectRef) bool {
	index := slices.IndexFunc(i.all(ctx).items, func(known *apiService) bool { return known.Metadata.Name == api.Name && known.isRemote() })
	if index < 0 {
		return false
	}
	known := i.all(ctx).items[index]
	q := &failure{Inspector: i, api: known, service: *known.Spec.Service, behind: i.tracer.Trace(ctx, *known.Spec.Service)}
	q.findServers(ctx)
	return slices.ContainsFunc(q.servers(), func(w workload.Workload) bool { return w.Ref.UID == server.UID })
}
