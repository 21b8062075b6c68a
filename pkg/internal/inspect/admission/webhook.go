package admission

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/backend"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Operation is a request as admission sees it.
type Operation struct {
	Verb        registration.OperationType
	Object      v1.ObjectRef
	Subresource string
	Labels      map[string]string
}

// webhook has the fields that mutating and validating webhooks share.
type webhook struct {
	Name         string `json:"name"`
	ClientConfig struct {
		URL     string           `json:"url"`
		Service *backend.Service `json:"service"`
	} `json:"clientConfig"`
	Rules             []registration.RuleWithOperations `json:"rules"`
	FailurePolicy     registration.FailurePolicyType    `json:"failurePolicy"`
	MatchPolicy       registration.MatchPolicyType      `json:"matchPolicy"`
	NamespaceSelector *metav1.LabelSelector             `json:"namespaceSelector"`
	ObjectSelector    *metav1.LabelSelector             `json:"objectSelector"`
	MatchConditions   []registration.MatchCondition     `json:"matchConditions"`

	configuration v1.ObjectRef
	managedBy     string
}

type webhookList struct {
	items    []*webhook
	complete bool
}

func (i *Inspector) webhooks(ctx context.Context) webhookList {
	type configuration struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Webhooks []*webhook        `json:"webhooks"`
	}
	return i.listed.Get(func() webhookList {
		list := webhookList{complete: true}
		for _, of := range []source.Type{source.MutatingWebhooks, source.ValidatingWebhooks} {
			err := source.Each(ctx, i.Source, source.Query{Type: of}, func(c *configuration) {
				for _, hook := range c.Webhooks {
					hook.configuration, hook.managedBy = of.Ref(&c.Metadata), managedby.Of(&c.Metadata)
					list.items = append(list.items, hook)
				}
			})
			list.complete = !i.Gaps.Add(of.String(), err) && list.complete
		}
		return list
	})
}

func (w *webhook) failsClosed() bool { return w.FailurePolicy != registration.Ignore }

// server is the same for webhooks that one program answers.
func (w *webhook) server() string {
	if service := w.ClientConfig.Service; service != nil {
		return service.Namespace + "/" + service.Name
	}
	if address, err := url.Parse(w.ClientConfig.URL); err == nil {
		return address.Host
	}
	return w.ClientConfig.URL
}

// intercepts leaves match conditions aside: only the server can evaluate them.
func (i *Inspector) intercepts(ctx context.Context, w *webhook, operation Operation) bool {
	of := source.TypeOf(operation.Object)
	isCovered := slices.ContainsFunc(w.Rules, func(rule registration.RuleWithOperations) bool { return w.covers(rule, operation) })
	if of.Group == registration.GroupName || !isCovered {
		return false
	}
	if !selects(w.ObjectSelector, operation.Labels) {
		return false
	}
	switch {
	case of.Is(source.Namespaces):
		return selects(w.NamespaceSelector, operation.Labels)
	case !of.Namespaced:
		return true
	default:
		return selects(w.NamespaceSelector, i.namespaceLabels(ctx, operation.Object.Namespace))
	}
}

func (w *webhook) covers(rule registration.RuleWithOperations, operation Operation) bool {
	of := source.TypeOf(operation.Object)
	scope := registration.ClusterScope
	if of.Namespaced {
		scope = registration.NamespacedScope
	}
	return has(rule.Operations, operation.Verb) && has(rule.APIGroups, of.Group) &&
		(w.MatchPolicy != registration.Exact || has(rule.APIVersions, of.Version)) &&
		(rule.Scope == nil || has([]registration.ScopeType{*rule.Scope}, scope)) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return has([]string{resource}, of.Resource) && has([]string{subresource}, operation.Subresource)
		})
}

func has[T ~string](values []T, wanted T) bool {
	return slices.Contains(values, wanted) || slices.Contains(values, "*")
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err != nil || parsed.Matches(labels.Set(set))
}

func (i *Inspector) namespaceLabels(ctx context.Context, name string) map[string]string {
	return i.labels.Get(name, func() map[string]string {
		set := map[string]string{corev1.LabelMetadataName: name}
		if namespace, err := source.Get[metav1.PartialObjectMetadata](ctx, i.Source, source.Namespaces.Named("", name)); err == nil {
			maps.Copy(set, namespace.Labels)
		}
		return set
	})
}
