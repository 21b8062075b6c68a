// Package aggregated finds the aggregated APIs that do not work, and their remedies.
package aggregated

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/text"
)

// namespaceController is whose view decides whether namespaces can be deleted.
// A member of system:masters gets answers that it does not.
const namespaceController = "system:serviceaccount:kube-system:namespace-controller"

type apiService struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Group   string           `json:"group"`
		Version string           `json:"version"`
		Service *backend.Service `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (a *apiService) groupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: a.Spec.Group, Version: a.Spec.Version}
}

// Inspector examines one cluster's aggregated APIs. It is safe for concurrent use.
type Inspector struct {
	from     source.Source
	gaps     *source.Gaps
	tracer   *backend.Tracer
	commands shell.Commands
	listed   source.Once[serviceList]
	probes   source.Memo[schema.GroupVersion, error]
}

type serviceList struct {
	items    []*apiService
	complete bool
}

// NewInspector returns an inspector that has read nothing yet.
func NewInspector(from source.Source, gaps *source.Gaps, tracer *backend.Tracer, commands shell.Commands) *Inspector {
	return &Inspector{from: from, gaps: gaps, tracer: tracer, commands: commands}
}

// remote leaves out the APIServices that the API server manages itself.
func (i *Inspector) remote(ctx context.Context) serviceList {
	return i.listed.Get(func() serviceList {
		all, err := source.All[apiService](ctx, i.from, source.Query{Type: source.APIServices})
		return serviceList{
			lists.Filter(all, func(api *apiService) bool {
				return api.Spec.Service != nil && api.Metadata.Labels["kube-aggregator.kubernetes.io/automanaged"] == ""
			}),
			!i.gaps.Add(source.APIServices.String(), err),
		}
	})
}

// ServedFrom returns the APIServices whose Service is in this namespace.
func (i *Inspector) ServedFrom(ctx context.Context, namespace string) []v1.ObjectRef {
	inside := lists.Filter(i.remote(ctx).items, func(api *apiService) bool { return api.Spec.Service.Namespace == namespace })
	return lists.Map(inside, func(api *apiService) v1.ObjectRef { return source.APIServices.Ref(&api.Metadata) })
}

// Failing returns a finding for each aggregated API that does not work. Failed
// holds our own failed reads. Complaint is what the namespace controller last
// said about discovery, which may be out of date.
func (i *Inspector) Failing(ctx context.Context, failed map[schema.GroupVersion]error, complaint string) []v1.Finding {
	apis := i.remote(ctx)
	if !apis.complete {
		return unreadable(failed, complaint)
	}
	findings := make([]v1.Finding, len(apis.items))
	source.AllAtOnce(len(apis.items), func(k int) {
		api := apis.items[k]
		if evidence, confidence := i.judge(ctx, api, failed[api.groupVersion()], complaint); len(evidence) > 0 {
			findings[k] = i.finding(ctx, api, evidence, confidence)
		}
	})
	return lists.Filter(findings, func(finding v1.Finding) bool { return finding.ID != "" })
}

func (i *Inspector) judge(ctx context.Context, api *apiService, ownFailure error, complaint string) ([]string, v1.Confidence) {
	for _, condition := range api.Status.Conditions {
		if condition.Type == "Available" && condition.Status != metav1.ConditionTrue {
			return []string{text.Clip(fmt.Sprintf("it is not Available (%s): %s", condition.Reason, condition.Message))}, v1.Proven
		}
	}
	if ownFailure != nil {
		return []string{text.Clip("it reads Available, but asking it fails: " + ownFailure.Error())}, v1.Proven
	}
	version := api.groupVersion()
	err := i.probes.Get(version, func() error { return i.from.Probe(ctx, "/apis/"+version.String(), namespaceController) })
	mayNotAsk := source.StatusCode(err) == http.StatusForbidden && strings.Contains(err.Error(), "impersonate")
	switch {
	case err != nil && !mayNotAsk && ctx.Err() == nil:
		return []string{text.Clip("it reads Available and answers you, but not the namespace controller: " + err.Error())}, v1.Proven
	case err != nil && slices.Contains(complainedOf(complaint), version):
		return []string{text.Clip("the namespace controller says: " + complaint)}, v1.Likely
	default:
		return nil, ""
	}
}

// unreadable is the best that can be said without the APIServices themselves.
func unreadable(failed map[schema.GroupVersion]error, complaint string) []v1.Finding {
	evidence := map[schema.GroupVersion]string{}
	for _, version := range complainedOf(complaint) {
		evidence[version] = "the namespace controller says: " + complaint
	}
	for version, err := range failed {
		evidence[version] = "asking it fails: " + err.Error()
	}
	var findings []v1.Finding
	for version, words := range evidence {
		findings = append(findings, newFinding(source.APIServices.Named("", version.Version+"."+version.Group), version, []string{text.Clip(words)}, v1.Likely))
	}
	return findings
}
