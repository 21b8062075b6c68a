package facts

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

var (
	scaledResources = []string{"deployments", "replicasets", "statefulsets", "daemonsets", "replicationcontrollers", "jobs", "scaledjobs", "rollouts"}
	// neverOwners are deleted often, and own no pods.
	neverOwners = []string{"events", "leases", "endpoints", "endpointslices", "secrets", "ciliumendpoints"}
)

// Wants implements evidence.Sink.
func (e *Evidence) Wants(call evidence.Call) bool {
	t := &e.index.Target
	switch {
	case call.Resource == "nodes":
		return call.Subresource == ""
	case call.Resource == "namespaces":
		return call.Verb == "delete" && t.CoversNamespace(call.Name)
	case !t.CoversNamespace(call.Namespace):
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
	e.index.HasAuditLog = true
	e.noteCluster(request.Cluster)
	e.noteHistory(request.Time)
	isRefusal := request.Subresource == "eviction" && request.Code == http.StatusTooManyRequests
	if request.DryRun || (request.Code/100 != 2 && !isRefusal) {
		return
	}
	f := &Fact{
		About: Key{kindOfResource(request.Resource), request.Namespace, request.Name}, At: evidence.At(request.Time),
		Basis: FromAudit, Source: "audit log", Origin: request.Origin, Actor: request.User, Tool: toolOf(request),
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
	if f.Type != "" {
		e.shared.request(f)
		e.add(f)
	}
}

// deletionTypes says what a deletion means when one of Kubernetes' own programs asks for it.
var deletionTypes = map[string]Type{
	ToolKubelet:                        Gone,
	ToolScheduler:                      Preempted,
	ToolNodes:                          TaintDeleted,
	"taint-eviction-controller":        TaintDeleted,
	"device-taint-eviction-controller": TaintDeleted,
	"pod-garbage-collector":            PodGCDeleted,
	ToolGarbageCollector:               GarbageCollected,
}

// ControlledKinds are the owners that delete their own pods, by controller.
var ControlledKinds = map[string]string{
	"replicaset-controller":  KindReplicaSet,
	"replication-controller": KindReplicationController,
	"statefulset-controller": KindStatefulSet,
	"daemon-set-controller":  KindDaemonSet,
	"job-controller":         KindJob,
}

func (e *Evidence) readPodRequest(f *Fact, request evidence.Request) {
	switch {
	case request.Verb == "deletecollection":
		f.Type, f.About = CollectionDeleted, NamespaceKey(request.Namespace)
		f.set("labels", queryOf(request).Get("labelSelector"))
		f.set("fields", queryOf(request).Get("fieldSelector"))
	case request.Code == http.StatusTooManyRequests:
		f.Type = EvictionRefused
	case request.Subresource == "eviction":
		f.Type = Evicted
	case request.Subresource == "binding":
		var binding corev1.Binding
		_ = json.Unmarshal(request.Body, &binding) // it may not have been logged
		f.Type, f.UID = Scheduled, string(binding.UID)
		f.set("node", binding.Target.Name)
	case request.Verb == "create" && request.Subresource == "":
		f.Type = Created
	case request.Verb == "delete" && ControlledKinds[f.Tool] != "":
		f.Type = ControllerDeleted
	case request.Verb == "delete":
		f.Type = cmp.Or(deletionTypes[f.Tool], Deleted)
	}
	if f.Tool == ToolKubelet {
		f.set("node", strings.TrimPrefix(request.User, "system:node:"))
	}
	body := request.Response
	if len(body) == 0 && request.Subresource == "status" { // EKS logs only the kubelet's patch
		body = request.Body
	}
	if object, err := evidence.Decode("Pod", withEmptyLists(body, bulkOfPods)); err == nil && object.Value.GetUID() != "" {
		object.Value.SetNamespace(request.Namespace)
		object.Value.SetName(request.Name)
		object.Seen = f.At
		object.Origin = request.Origin
		f.UID = runningUID(object.Value)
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

func (e *Evidence) readNodeRequest(f *Fact, request evidence.Request) {
	f.About.Namespace = ""
	spec, _ := specIn(request.Body)
	if len(spec) > 0 || request.Verb == "delete" || e.index.Nodes[request.Name] == nil {
		e.readResponse("Node", f, request)
	}
	if request.Verb == "delete" {
		f.Type = Deleted
		if f.Tool == ToolNodes || strings.Contains(f.Tool+f.Actor, "cloud-controller-manager") {
			f.Type = InstanceGone
		}
		return
	}
	e.addRelabelling(*f, request)
	if value, isSet := spec["unschedulable"]; isSet && request.Verb == "patch" {
		cordon := *f
		cordon.Type = Uncordoned
		if string(value) == "true" {
			cordon.Type = Cordoned
		}
		e.add(&cordon)
	}
	e.addGKEOperation(*f, request.Body)
	switch taints, isSet := spec["taints"]; {
	case isSet || (request.Verb == "update" && len(request.Body) > 0):
		f.Type = TaintsWritten
		_ = json.Unmarshal(taints, &f.Taints) // none are left if it is null
	case queryOf(request).Get("fieldManager") == "kubectl-taint":
		f.Type = Written
	}
	for _, taint := range f.Taints {
		meaning := readTaint(taint.Key)
		if meaning == nil || meaning.Type == Cordoned {
			continue
		}
		mark := *f
		mark.Type, mark.Message = meaning.Type, taint.ToString()
		e.add(&mark)
	}
}

// addRelabelling takes a copy of the request's fact. Its message has the labels as `kubectl label` takes them.
func (e *Evidence) addRelabelling(f Fact, request evidence.Request) {
	var patch struct {
		Metadata struct{ Labels map[string]*string }
	}
	if request.Verb != "patch" || json.Unmarshal(request.Body, &patch) != nil || len(patch.Metadata.Labels) == 0 {
		return
	}
	var changes []string
	for name, value := range patch.Metadata.Labels {
		if value == nil {
			changes = append(changes, name+"-")
		} else {
			changes = append(changes, name+"="+*value)
		}
	}
	slices.Sort(changes)
	f.Type, f.Message = Relabelled, strings.Join(changes, " ")
	e.add(&f)
}

func (e *Evidence) readResponse(kind string, f *Fact, request evidence.Request) {
	if object, err := evidence.Decode(kind, request.Response); err == nil && object.Value.GetUID() != "" {
		object.Seen, object.Origin = f.At, request.Origin
		e.addObject(object)
	}
}

func (e *Evidence) readOwnerRequest(f *Fact, request evidence.Request) {
	if f.About.Kind == KindNamespace {
		f.About.Namespace = ""
	}
	request.Response = withEmptyLists(request.Response, bulkOfWorkloads)
	var response metav1.TypeMeta
	if json.Unmarshal(request.Response, &response) == nil && strings.EqualFold(response.Kind, f.About.Kind) {
		e.readResponse(response.Kind, f, request)
	}
	switch {
	case request.Subresource == "status":
	case request.Verb == "delete":
		if !bytes.Contains(request.Body, []byte(`"Orphan"`)) {
			f.Type = Deleted
		}
	case f.About.Kind == KindControllerRevision:
		f.Type, f.Message = RevisionCreated, request.Name
		f.About.Kind, f.About.Name = ControlledKinds[f.Tool], withoutSuffix(request.Name)
	case f.About.Kind == KindReplicaSet && f.Tool == ToolDeployments:
		e.index.Owners[f.About] = cmp.Or(e.index.Owners[f.About], Reference{Key: Key{KindDeployment, request.Namespace, withoutSuffix(request.Name)}})
		f.Type = ReplicaSetWritten
		f.About = e.index.Owners[f.About].Key
		f.Message = request.Name
		f.set("set", request.Name)
		if request.Verb == "create" {
			f.Type = ScaledUp
		}
	case request.Verb == "create":
		f.Type = Created
	case f.Tool != ToolDeployments:
		f.Type = Written
		f.set("changes", changeIn(request))
		spec, _ := specIn(request.Body)
		f.set("replicas", string(spec["replicas"]))
	}
}

// What a write to a workload changed.
const (
	ChangesReplicas = "replicas"
	ChangesTemplate = "template"
	ChangesOther    = "other"
)

// changesByManager is what each of kubectl's commands changes, for a request whose body does not tell.
var changesByManager = map[string]string{
	"kubectl-set":      ChangesTemplate,
	"kubectl-rollout":  ChangesTemplate,
	"kubectl-label":    ChangesOther,
	"kubectl-annotate": ChangesOther,
}

// changeIn is empty if the log does not tell.
func changeIn(request evidence.Request) string {
	spec, isObject := specIn(request.Body)
	switch manager := queryOf(request).Get("fieldManager"); {
	case request.Subresource == "scale":
		return ChangesReplicas
	case request.Verb != "patch" || !isObject:
		return changesByManager[manager]
	case spec["template"] != nil && spec["replicas"] == nil:
		return ChangesTemplate
	case spec["replicas"] != nil && spec["template"] == nil:
		return ChangesReplicas
	case len(spec) == 0:
		return ChangesOther
	}
	return ""
}
