package sweep

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// servicesRead is all Services of the scope's namespaces.
type servicesRead struct {
	isComplete  bool
	byNamespace map[string][]*corev1.Service
}

// allServices is not narrowed to a named one: its siblings tell which pods are already served.
func (s *sweeper) allServices(ctx context.Context) servicesRead {
	return s.services.Get(func() servicesRead {
		read := servicesRead{byNamespace: map[string][]*corev1.Service{}}
		if s.excluded[source.Services.GroupResource()] {
			return read
		}
		query := source.Query{Type: source.Services, Namespace: s.Scope.Namespace}
		read.isComplete = !s.Gaps.Add(query.String(), source.Each(ctx, s.Source, query, func(service *corev1.Service) {
			read.byNamespace[service.Namespace] = append(read.byNamespace[service.Namespace], service)
		}))
		return read
	})
}

func (s *sweeper) checkServices(ctx context.Context) {
	reads := []func(){func() { s.allServices(ctx) }, func() { s.census(ctx) }, func() { s.workloads(ctx) }}
	parallel.Each(len(reads), func(i int) { reads[i]() })
	for _, siblings := range s.allServices(ctx).byNamespace {
		for _, service := range siblings {
			if service.DeletionTimestamp != nil || !s.judges(source.Services.Ref(service)) {
				continue
			}
			s.count(source.Services.String(), 1)
			s.judgeAddress(service)
			if len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
				s.doubtIfNamed("where "+text.Name(s.named.Ref)+" sends its traffic", "it has no selector, so its endpoints are set by something else")
			} else if pods, all := s.census(ctx), s.workloads(ctx); pods.isComplete && all.isComplete {
				s.judgeBackends(service, siblings, pods, all)
			}
		}
	}
}

// doubtIfNamed keeps an object that was asked about, and cannot be judged, from reading as healthy.
func (s *sweeper) doubtIfNamed(what, why string) {
	if s.isNamed() {
		s.Gaps.Note(v1.Gap{What: what, Reason: v1.GapUndecidable, Detail: why})
	}
}

func newServiceSymptom(code v1.Code, service *corev1.Service, state string) *symptom {
	return &symptom{code: code, subject: source.Services.Ref(service), object: slim(service), state: state, since: declared.LastWrite(service, "spec")}
}

func (s *sweeper) judgeAddress(service *corev1.Service) {
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress)+len(service.Spec.ExternalIPs) == 0 {
		found := newServiceSymptom(v1.CodeServiceWithoutAddress, service, "is a LoadBalancer without an address")
		found.alike = diagnosis.Likeness{Key: "no address", Words: "are LoadBalancers without an address"}
		s.report(found)
	}
}

// backends is what a selector leads to.
type backends struct {
	crowds    []*crowd
	workloads []*replicated
	// refs are the workloads, and the pods that belong to none.
	refs           []v1.ObjectRef
	ready, running int
	wanted         int
}

func backendsOf(namespace string, selector labels.Selector, pods *census, all *fleet) backends {
	found := backends{crowds: pods.selected(namespace, selector)}
	found.workloads = lists.Filter(all.byNamespace[namespace], func(w *replicated) bool { return selector.Matches(w.labels) })
	for _, w := range found.workloads {
		found.refs, found.wanted = append(found.refs, w.ref), found.wanted+w.wanted
	}
	for _, group := range found.crowds {
		found.ready, found.running = found.ready+group.ready, found.running+group.running
		if w := all.byOwner[group.owner]; w != nil {
			found.refs = append(found.refs, w.ref)
			continue
		}
		for _, pod := range group.unwell {
			if pod.stage < stopping {
				found.refs = append(found.refs, source.Pods.Ref(pod.sample))
			}
		}
	}
	found.refs = lists.Unique(found.refs)
	return found
}

func (s *sweeper) judgeBackends(service *corev1.Service, siblings []*corev1.Service, pods *census, all *fleet) {
	selector := labels.SelectorFromSet(service.Spec.Selector)
	behind := backendsOf(service.Namespace, selector, pods, all)
	found := newServiceSymptom(v1.CodeServiceWithoutEndpoints, service, "has no ready pods")
	s.addParts(found.subject, behind.refs...)
	switch {
	case behind.ready > 0 || (service.Spec.PublishNotReadyAddresses && behind.running > 0):
		s.judgePorts(service, siblings, behind)
		return
	case len(behind.refs) == 0:
		found.state, found.evidence = "selects no pods", []string{"its selector is " + selector.String()}
		explainEmptySelection(found, service, siblings, pods, all)
	case behind.wanted == 0 && len(behind.refs) == len(behind.workloads):
		if !s.isNamed() {
			return // parked
		}
		found.reason, found.since = text.Names(behind.refs)+" is scaled to zero", time.Time{}
	default:
		found.severity, found.restsOn = v1.SeverityCritical, [][]v1.ObjectRef{behind.refs}
		found.since = latest(found.since, s.lastProgressOf(behind, pods, all))
	}
	if s.isNamed() && found.severity == v1.SeverityInfo {
		found.severity = v1.SeverityWarning
	}
	s.report(found)
}

// lastProgressOf lets a Service wait as long as the pods behind it may.
func (s *sweeper) lastProgressOf(behind backends, pods *census, all *fleet) (last time.Time) {
	for _, w := range behind.workloads {
		if found := s.judge(w, pods, all); found != nil {
			last = latest(last, found.since)
		}
	}
	for _, group := range behind.crowds {
		for _, pod := range group.unwell {
			if all.byOwner[group.owner] == nil {
				last = latest(last, pod.since)
			}
		}
	}
	return last
}

// explainEmptySelection tells a mistake from a Service that is left over, or that waits for a role to be filled.
func explainEmptySelection(found *symptom, service *corev1.Service, siblings []*corev1.Service, pods *census, all *fleet) {
	isServed := func(group *crowd) bool {
		return slices.ContainsFunc(siblings, func(other *corev1.Service) bool {
			return len(other.Spec.Selector) > 0 && labels.SelectorFromSet(other.Spec.Selector).Matches(group.labels)
		})
	}
	isHeadless := service.Spec.ClusterIP == corev1.ClusterIPNone
	for _, group := range pods.byNamespace[service.Namespace] {
		w := all.byOwner[group.owner]
		isItsOwn := w != nil && (w.ref.Name == service.Name || w.serviceName == service.Name)
		mayBeMeant := !isHeadless && len(service.OwnerReferences) == 0 && resembles(service.Spec.Selector, group.labels) && !isServed(group)
		if group.running+len(group.unwell) > 0 && (isItsOwn || mayBeMeant) {
			found.severity = v1.SeverityCritical
			found.steps = []v1.ManualStep{{Text: "If those pods are meant, change the Service's spec.selector to their labels."}}
			found.evidence = append(found.evidence, text.Name(group.first)+" has the labels "+group.labels.String())
			return
		}
	}
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer && service.Spec.Type != corev1.ServiceTypeNodePort {
		found.severity = v1.SeverityInfo
		found.alike = diagnosis.Likeness{Key: "no pods", Words: "select no pods"}
	}
}

// resembles reports whether the labels have one of the selector's keys or values.
func resembles(selector map[string]string, podLabels labels.Set) bool {
	values := slices.Collect(maps.Values(podLabels))
	for key, value := range selector {
		if podLabels.Has(key) || slices.Contains(values, value) {
			return true
		}
	}
	return false
}

// judgePorts is sure of a named port. A program may listen on a number that its pod does not declare.
func (s *sweeper) judgePorts(service *corev1.Service, siblings []*corev1.Service, behind backends) {
	var offered []corev1.ContainerPort
	for _, group := range behind.crowds {
		offered = append(offered, group.ports...)
	}
	var unserved []string
	hasUnknownName := false
	for _, port := range service.Spec.Ports {
		target := targetOf(port)
		if !slices.ContainsFunc(offered, func(each corev1.ContainerPort) bool { return isPort(each, target) }) {
			unserved, hasUnknownName = append(unserved, target.String()), hasUnknownName || target.Type == intstr.String
		}
	}
	isHeadless := service.Spec.ClusterIP == corev1.ClusterIPNone
	if len(unserved) == 0 || len(unserved) < len(service.Spec.Ports) || (!hasUnknownName && (len(offered) == 0 || isHeadless)) {
		return
	}
	found := newServiceSymptom(v1.CodeServiceWithoutEndpoints, service, "sends traffic to the port "+text.All(unserved)+", which its pods do not declare")
	found.evidence = []string{"its pods declare no ports"}
	if len(offered) > 0 {
		found.evidence = []string{"its pods declare " + text.All(lists.Unique(lists.Map(offered, describePort)))}
	}
	if hasUnknownName {
		found.severity = v1.SeverityCritical
	} else if !s.isNamed() && !slices.ContainsFunc(offered, func(port corev1.ContainerPort) bool { return lacksService(port, siblings, behind) }) {
		found.severity = v1.SeverityInfo
		found.alike = diagnosis.Likeness{Key: "port", Words: "send traffic to ports that their pods do not declare"}
	}
	s.report(found)
}

var sidePort = regexp.MustCompile(`health|metric|probe|pprof|prom|admin|debug`)

// lacksService reports whether a pod's port seems meant for traffic, and no Service leads to it.
func lacksService(port corev1.ContainerPort, services []*corev1.Service, behind backends) bool {
	return !sidePort.MatchString(port.Name) && !slices.ContainsFunc(services, func(service *corev1.Service) bool {
		return labels.SelectorFromSet(service.Spec.Selector).Matches(behind.crowds[0].labels) &&
			slices.ContainsFunc(service.Spec.Ports, func(each corev1.ServicePort) bool { return isPort(port, targetOf(each)) })
	})
}

func targetOf(port corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort == (intstr.IntOrString{}) {
		return intstr.FromInt32(port.Port)
	}
	return port.TargetPort
}

func isPort(port corev1.ContainerPort, target intstr.IntOrString) bool {
	if target.Type == intstr.String {
		return port.Name == target.StrVal
	}
	return port.ContainerPort == target.IntVal
}

func describePort(port corev1.ContainerPort) string {
	if port.Name == "" {
		return strconv.Itoa(int(port.ContainerPort))
	}
	return fmt.Sprintf("%d (%s)", port.ContainerPort, port.Name)
}
