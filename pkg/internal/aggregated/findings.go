package aggregated

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/admission"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/text"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/workload"
)

// The remedies that the plugin can carry out for an aggregated API.
const (
	RemedyStartBackend     = "start-backend"
	RemedyCorrectReference = "correct-reference"
	RemedyDelete           = "delete-apiservice"
)

// storesNothing lists the groups whose APIs only report measurements.
var storesNothing = []string{"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"}

var complaintPattern = regexp.MustCompile(`[:,] ([a-z0-9.-]+)/(v[0-9a-z]+): `)

func complainedOf(complaint string) []schema.GroupVersion {
	return lists.Unique(lists.Map(complaintPattern.FindAllStringSubmatch(complaint, -1), func(match []string) schema.GroupVersion {
		return schema.GroupVersion{Group: match[1], Version: match[2]}
	}))
}

func newFinding(subject v1.ObjectRef, version schema.GroupVersion, evidence []string, confidence v1.Confidence) v1.Finding {
	return v1.Finding{
		ID: repair.ID("apiservice", subject), Code: v1.CodeAPIServiceUnavailable, Severity: v1.SeverityCritical,
		Confidence: confidence, Subject: subject, Evidence: evidence,
		Summary: fmt.Sprintf("the aggregated API %s does not work", version),
	}
}

func (i *Inspector) finding(ctx context.Context, api *apiService, evidence []string, confidence v1.Confidence) v1.Finding {
	subject, service := source.APIServices.Ref(&api.Metadata), *api.Spec.Service
	behind := i.tracer.Trace(ctx, service)
	finding := newFinding(subject, api.groupVersion(), slices.Concat(evidence, behind.Evidence), confidence)
	manager := managedby.Of(&api.Metadata)

	restore := repair.Manual(admission.RemedyRestoreBackend, "repair or reinstall the API's server")
	switch {
	case behind.Stopped != nil:
		restore = workload.Start(RemedyStartBackend, *behind.Stopped)
	case behind.IsMissing:
		restore.Manual = []v1.ManualStep{{Text: "Install whatever provided " + text.Place(service.Ref()) + " again."}}
	default:
		restore.Manual = []v1.ManualStep{{Text: "Read its server's log.", Command: i.commands.On("logs", service.Ref())}}
	}
	finding.Remedies = []v1.Remedy{restore}

	if len(behind.Namesakes) == 1 {
		right := behind.Namesakes[0]
		finding.Summary += ": it names a Service in the wrong namespace"
		summary := fmt.Sprintf("point %s at %s", text.Name(subject), text.Place(right.Ref()))
		correct := action.Patch(subject, "/spec/service/namespace", fieldpath.JSON(service.Namespace), fieldpath.JSON(right.Namespace), summary)
		correct.Requires = []v1.FieldValue{action.Has("/spec/service/name", service.Name)}
		finding.Remedies = []v1.Remedy{{
			Name: RemedyCorrectReference, Summary: summary, Automatic: true, Actions: []v1.Action{correct},
			Notes: managedby.Notes(manager, "spec.service.namespace: "+right.Namespace),
		}}
	} else if behind.IsGone {
		finding.Summary += ": its server was uninstalled"
		finding.Advice = "Next time, delete the APIService along with its server."
	}
	finding.Remedies = append(finding.Remedies, deletion(api, behind, manager))
	return finding
}

func deletion(api *apiService, behind backend.Backend, manager string) v1.Remedy {
	subject, service := source.APIServices.Ref(&api.Metadata), api.Spec.Service
	remedy := v1.Remedy{
		Name: RemedyDelete, Summary: "delete " + text.Name(subject), Automatic: true,
		Risks: []v1.Risk{v1.RiskDropAPI}, Notes: managedby.Notes(manager, "remove this APIService"),
	}
	loses := "clean-up of whatever this API stores"
	if slices.Contains(storesNothing, api.Spec.Group) {
		loses = "these metrics, until it is registered again"
		if behind.IsGone {
			loses, remedy.Risks = "nothing (it stores nothing)", nil
		}
	}
	step := action.Delete(subject, loses, action.Has("/spec/service/namespace", service.Namespace), action.Has("/spec/service/name", service.Name))
	step.Undoable = true
	remedy.Actions = []v1.Action{step}
	return remedy
}
