package sweep

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

func (s *sweeper) checkIngresses(ctx context.Context) {
	if served, _ := s.types.Lookup(source.Ingresses.GroupResource()); len(served.Versions) > 0 && !slices.Contains(served.Versions, "v1") {
		s.unseen("Ingresses before Kubernetes 1.19")
		s.doubtIfNamed("the backends of the Ingress", "this Kubernetes is older than 1.19")
		return
	}
	var all []*networkingv1.Ingress
	each(ctx, s, source.Query{Type: source.Ingresses}, func(ingress *networkingv1.Ingress) { all = append(all, ingress) })
	for _, ingress := range all {
		if ingress.Spec.DefaultBackend == nil && len(ingress.Spec.Rules) == 0 { // the API server refuses this
			s.lacking("the rules of Ingresses")
		} else if services := s.allServices(ctx); services.isComplete {
			s.judgeIngress(ctx, ingress, services.byNamespace[ingress.Namespace])
		}
	}
}

func (s *sweeper) judgeIngress(ctx context.Context, ingress *networkingv1.Ingress, services []*corev1.Service) {
	found := &symptom{
		code: v1.CodeIngressWithoutBackend, subject: source.Ingresses.Ref(ingress), object: slim(ingress),
		state: "has a route that leads nowhere", since: declared.LastWrite(ingress, "spec"),
	}
	for _, backend := range backendsOfIngress(ingress) {
		index := slices.IndexFunc(services, func(service *corev1.Service) bool { return service.Name == backend.Name })
		switch {
		case index < 0:
			found.addFault(fmt.Sprintf("service/%s does not exist", backend.Name))
		case !hasPort(services[index], backend.Port):
			found.addFault(fmt.Sprintf("service/%s has no port %s", backend.Name, nameOfPort(backend.Port)))
		case s.isNamed():
			s.addParts(found.subject, source.Services.Ref(services[index]))
		default:
			s.judgeRoute(ctx, found, services[index])
		}
	}
	if found.reason != "" {
		s.report(found)
	} else if len(ingress.Status.LoadBalancer.Ingress) == 0 {
		s.judgeAdmission(ctx, ingress)
	}
}

// judgeRoute adds a Service with no ready pods. Since traffic is sent there, it is no leftover.
func (s *sweeper) judgeRoute(ctx context.Context, found *symptom, service *corev1.Service) {
	pods, all := s.census(ctx), s.workloads(ctx)
	if len(service.Spec.Selector) == 0 || !pods.isComplete || !all.isComplete {
		return
	}
	behind := backendsOf(service.Namespace, labels.SelectorFromSet(service.Spec.Selector), pods, all)
	isParked := len(behind.refs) > 0 && behind.wanted == 0 && len(behind.refs) == len(behind.workloads)
	if behind.ready > 0 || isParked {
		return
	}
	if found.reason == "" {
		found.reason = "service/" + service.Name + " has no ready pods"
	}
	found.since = latest(found.since, service.CreationTimestamp.Time, s.lastProgressOf(behind, pods, all))
	found.restsOn = append(found.restsOn, []v1.ObjectRef{source.Services.Ref(service)})
}

// addFault notes something that no other finding can explain.
func (f *symptom) addFault(fault string) {
	if f.reason == "" {
		f.reason = fault
	} else {
		f.evidence = append(f.evidence, fault)
	}
	f.restsOn = append(f.restsOn, nil)
}

// judgeAdmission is for an Ingress without an address. Not every controller publishes one.
func (s *sweeper) judgeAdmission(ctx context.Context, ingress *networkingv1.Ingress) {
	found := &symptom{
		code: v1.CodeIngressWithoutAddress, severity: v1.SeverityInfo, subject: source.Ingresses.Ref(ingress), object: slim(ingress),
		state: "has no address", since: declared.LastWrite(ingress, "spec"), alike: diagnosis.Likeness{Key: "no address", Words: "have no address"},
	}
	if name := ingress.Spec.IngressClassName; name != nil {
		class := source.IngressClasses.Named("", *name)
		if _, err := source.Get[networkingv1.IngressClass](ctx, s.Source, class); source.IsAbsent(err) {
			found.severity, found.reason = v1.SeverityWarning, fmt.Sprintf("its class %q does not exist", *name)
			found.alike = diagnosis.Likeness{Key: *name, Words: fmt.Sprintf("have no address, and their class %q does not exist", *name)}
		}
	}
	s.report(found)
}

func backendsOfIngress(ingress *networkingv1.Ingress) []networkingv1.IngressServiceBackend {
	all := []*networkingv1.IngressBackend{ingress.Spec.DefaultBackend}
	for _, rule := range ingress.Spec.Rules {
		if rule.HTTP != nil {
			all = append(all, lists.Map(rule.HTTP.Paths, func(path networkingv1.HTTPIngressPath) *networkingv1.IngressBackend { return &path.Backend })...)
		}
	}
	var services []networkingv1.IngressServiceBackend
	for _, backend := range all {
		// With this port, AWS's load balancer controller takes the name for that of an annotation.
		if backend != nil && backend.Service != nil && backend.Service.Port.Name != "use-annotation" {
			services = append(services, *backend.Service)
		}
	}
	return lists.Unique(services)
}

func hasPort(service *corev1.Service, wanted networkingv1.ServiceBackendPort) bool {
	return service.Spec.Type == corev1.ServiceTypeExternalName || slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return port.Port == wanted.Number || (wanted.Name != "" && port.Name == wanted.Name)
	})
}

func nameOfPort(port networkingv1.ServiceBackendPort) string {
	if port.Name != "" {
		return port.Name
	}
	return fmt.Sprint(port.Number)
}
