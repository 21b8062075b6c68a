package eviction

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// Verbs are the only requests that can end a pod.
var Verbs = []string{"create", "update", "patch", "delete", "deletecollection"}

// Programs that are known by their service account or their user agent.
const (
	toolAutoscaler  = "cluster-autoscaler"
	toolKarpenter   = "karpenter"
	toolDescheduler = "descheduler"
	toolVPA         = "vpa-updater"
	toolHandler     = "aws-node-termination-handler"
	toolKEDA        = "keda-operator"
	toolScheduler   = "kube-scheduler"
	toolKubelet     = "kubelet"
	toolHPA         = "horizontal-pod-autoscaler"
	toolCollector   = "generic-garbage-collector"
	toolNamespaces  = "namespace-controller"
	toolNodes       = "node-controller"
	toolDeployments = "deployment-controller"
	toolCronJobs    = "cronjob-controller"
	toolJobTTL      = "ttl-after-finished-controller"
)

// toolOf names the program behind a request. A person's name never counts, whatever it contains.
func toolOf(request evidence.Request) string {
	user := cmp.Or(request.Impersonated, request.User)
	program, _, _ := strings.Cut(request.Tool, "/")
	account, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	namespace, account, _ := strings.Cut(account, ":")
	switch {
	case strings.HasPrefix(user, "system:node:"):
		return toolKubelet
	case user == "system:kube-scheduler" || program == toolScheduler:
		return toolScheduler
	case user == "system:kube-controller-manager": // without accounts of their own, controllers differ only in the user agent
		return request.Tool[strings.LastIndexAny(request.Tool, "/:")+1:]
	}
	for _, tool := range []string{toolAutoscaler, toolKarpenter, toolDescheduler, toolVPA, toolHandler, toolKEDA} {
		if program == tool || (isAccount && program != "kubectl" && strings.Contains(account, tool)) {
			return tool
		}
	}
	if isAccount && namespace == metav1.NamespaceSystem {
		return account
	}
	return ""
}

var (
	scaledResources = []string{"deployments", "replicasets", "statefulsets", "daemonsets", "replicationcontrollers", "jobs", "scaledjobs", "rollouts"}
	// neverOwners are deleted often, and own no pods.
	neverOwners = []string{"events", "leases", "endpoints", "endpointslices", "secrets", "ciliumendpoints"}
)

// Wants implements evidence.Sink.
func (e *Evidence) Wants(call evidence.Call) bool {
	t := &e.target
	switch {
	case call.Resource == "nodes":
		return call.Subresource == ""
	case call.Resource == "namespaces":
		return call.Verb == "delete" && t.spans(call.Name)
	case !t.spans(call.Namespace):
		return false
	case call.Resource == "pods":
		return call.Verb == "deletecollection" || (call.Name != "" && t.mayInclude(call.Namespace, call.Name))
	case call.Resource == "jobs" && call.Subresource == "status": // its conditions say why the Job stopped its pods
		return t.mayOwn(call.Name)
	case call.Subresource != "" && call.Subresource != "scale":
		return false
	case call.Verb == "delete" && (call.Resource == "jobs" || call.Resource == "replicasets"):
		return t.mayOwn(withoutSuffix(call.Name))
	case call.Verb == "delete":
		return !slices.Contains(neverOwners, call.Resource)
	case call.Resource == "controllerrevisions":
		return call.Verb == "create" && t.mayOwn(withoutSuffix(call.Name))
	case call.Resource == "replicasets":
		return t.mayOwn(withoutSuffix(call.Name))
	}
	return call.Name != "" && (call.Subresource == "scale" || slices.Contains(scaledResources, call.Resource)) && t.mayOwn(call.Name)
}

func withoutSuffix(name string) string { return name[:max(strings.LastIndex(name, "-"), 0)] }

// Request implements evidence.Sink.
func (e *Evidence) Request(request evidence.Request) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.hasAuditLog = true
	e.noteHistory(request.Time)
	isRefusal := request.Subresource == "eviction" && request.Code == http.StatusTooManyRequests
	if request.DryRun || (request.Code/100 != 2 && !isRefusal) {
		return
	}
	f := &fact{
		about: key{kindOfResource(request.Resource), request.Namespace, request.Name}, at: evidence.At(request.Time),
		basis: fromAudit, source: "audit log", origin: request.Origin, actor: request.User, tool: toolOf(request),
	}
	program, _, _ := strings.Cut(request.Tool, " ")
	f.set("program", program)
	f.set("as", request.Impersonated)
	if len(request.Body) == 0 {
		f.set("bodiless", "true")
	}
	switch request.Resource {
	case "pods":
		e.readPodRequest(f, request)
	case "nodes":
		e.readNodeRequest(f, request)
	default:
		e.readOwnerRequest(f, request)
	}
	if f.kind != "" {
		e.add(f)
	}
}

// deletionKinds says what a deletion means when one of Kubernetes' own programs asks for it.
var deletionKinds = map[string]factKind{
	toolKubelet: gone, toolScheduler: preempted, toolNodes: taintDeleted, "taint-eviction-controller": taintDeleted, "device-taint-eviction-controller": taintDeleted,
	"pod-garbage-collector": collected, toolCollector: ownerCollected,
}

// controlledKinds are the owners that delete their own pods, by controller.
var controlledKinds = map[string]string{
	"replicaset-controller": kindReplicaSet, "replication-controller": kindReplication, "statefulset-controller": kindStatefulSet,
	"daemon-set-controller": kindDaemonSet, "job-controller": kindJob,
}

func (e *Evidence) readPodRequest(f *fact, request evidence.Request) {
	switch {
	case request.Verb == "deletecollection":
		f.kind, f.about = swept, namespaceKey(request.Namespace)
		f.set("labels", queryOf(request).Get("labelSelector"))
		f.set("fields", queryOf(request).Get("fieldSelector"))
	case request.Code == http.StatusTooManyRequests:
		f.kind = evictionRefused
	case request.Subresource == "eviction":
		f.kind = evicted
	case request.Subresource == "binding":
		var binding corev1.Binding
		_ = json.Unmarshal(request.Body, &binding) // it may not have been logged
		f.kind, f.uid = scheduled, string(binding.UID)
		f.set("node", binding.Target.Name)
	case request.Verb == "create" && request.Subresource == "":
		f.kind = created
	case request.Verb == "delete" && controlledKinds[f.tool] != "":
		f.kind = controllerDeleted
	case request.Verb == "delete":
		f.kind = cmp.Or(deletionKinds[f.tool], deleted)
	}
	if f.tool == toolKubelet {
		f.set("node", strings.TrimPrefix(request.User, "system:node:"))
	}
	body := request.Response
	if len(body) == 0 && request.Subresource == "status" { // EKS logs only the kubelet's patch
		body = request.Body
	}
	if object, err := evidence.Decode("Pod", body); err == nil && object.Value.GetUID() != "" {
		object.Value.SetNamespace(request.Namespace)
		object.Value.SetName(request.Name)
		object.Seen, object.Origin, f.uid = f.at, request.Origin, string(object.Value.GetUID())
		// A deletion that takes effect at once may answer with the pod as it was.
		if request.Verb == "delete" && object.Value.GetDeletionTimestamp() == nil {
			object.Seen.Time = request.Time.Add(-1)
		}
		e.addObject(object)
	}
}

func queryOf(request evidence.Request) url.Values {
	_, query, _ := strings.Cut(request.URI, "?")
	values, _ := url.ParseQuery(query) // it keeps what it can read
	return values
}

// specIn returns the members of the body's spec, and whether the body is an object at all.
func specIn(body json.RawMessage) (map[string]json.RawMessage, bool) {
	var object struct{ Spec map[string]json.RawMessage }
	err := json.Unmarshal(body, &object)
	return object.Spec, err == nil
}

func (e *Evidence) readNodeRequest(f *fact, request evidence.Request) {
	f.about.namespace = ""
	spec, _ := specIn(request.Body)
	if len(spec) > 0 || request.Verb == "delete" || e.nodes[request.Name] == nil {
		e.readResponse("Node", f, request)
	}
	if request.Verb == "delete" {
		if f.kind = deleted; f.tool == toolNodes || strings.Contains(f.tool+f.actor, "cloud-controller-manager") {
			f.kind = instanceGone
		}
		return
	}
	if value, isSet := spec["unschedulable"]; isSet && request.Verb == "patch" {
		cordon := *f
		cordon.kind = map[bool]factKind{true: cordoned, false: uncordoned}[string(value) == "true"]
		e.add(&cordon)
	}
	switch taints, isSet := spec["taints"]; {
	case isSet || (request.Verb == "update" && len(request.Body) > 0):
		f.kind = taintsWritten
		_ = json.Unmarshal(taints, &f.taints) // none are left if it is null
	case queryOf(request).Get("fieldManager") == "kubectl-taint":
		f.kind = written
	}
	for _, taint := range f.taints {
		if meaning := readTaint(taint.Key); meaning != nil && meaning.kind != cordoned && len(e.facts[f.about].of(meaning.kind).around(f.at, removalSpan, 0)) == 0 {
			mark := *f
			mark.kind, mark.message = meaning.kind, taint.ToString()
			e.add(&mark)
		}
	}
}

func (e *Evidence) readResponse(kind string, f *fact, request evidence.Request) {
	if object, err := evidence.Decode(kind, request.Response); err == nil && object.Value.GetUID() != "" {
		object.Seen, object.Origin = f.at, request.Origin
		e.addObject(object)
	}
}

func (e *Evidence) readOwnerRequest(f *fact, request evidence.Request) {
	if f.about.kind == kindNamespace {
		f.about.namespace = ""
	}
	var response metav1.TypeMeta
	if json.Unmarshal(request.Response, &response) == nil && strings.EqualFold(response.Kind, f.about.kind) {
		e.readResponse(response.Kind, f, request)
	}
	switch {
	case request.Subresource == "status":
	case request.Verb == "delete":
		if !bytes.Contains(request.Body, []byte(`"Orphan"`)) {
			f.kind = deleted
		}
	case f.about.kind == kindRevision:
		f.kind, f.message = revised, request.Name
		f.about.kind, f.about.name = controlledKinds[f.tool], withoutSuffix(request.Name)
	case f.about.kind == kindReplicaSet && f.tool == toolDeployments:
		e.owners[f.about] = cmp.Or(e.owners[f.about], reference{key: key{kindDeployment, request.Namespace, withoutSuffix(request.Name)}})
		f.kind, f.about, f.message = adjusted, e.owners[f.about].key, request.Name
		if f.set("set", request.Name); request.Verb == "create" {
			f.kind = scaledUp
		}
	case request.Verb == "create":
		f.kind = created
	case f.tool != toolDeployments:
		f.kind = written
		f.set("changes", changeIn(request))
	}
}

// What a write to a workload changed.
const (
	changesReplicas = "replicas"
	changesTemplate = "template"
	changesOther    = "other"
)

// changeIn is empty if the log does not tell.
func changeIn(request evidence.Request) string {
	spec, isObject := specIn(request.Body)
	switch manager := queryOf(request).Get("fieldManager"); {
	case request.Subresource == "scale":
		return changesReplicas
	case request.Verb != "patch" || !isObject:
		return map[string]string{"kubectl-set": changesTemplate, "kubectl-rollout": changesTemplate, "kubectl-label": changesOther, "kubectl-annotate": changesOther}[manager]
	case spec["template"] != nil && spec["replicas"] == nil:
		return changesTemplate
	case spec["replicas"] != nil && spec["template"] == nil:
		return changesReplicas
	case len(spec) == 0:
		return changesOther
	}
	return ""
}
