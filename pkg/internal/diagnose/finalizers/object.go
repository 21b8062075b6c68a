package finalizers

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/controller"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/admission"
)

// object is the little of an object's metadata that a scan keeps.
type object struct {
	of                   *source.Type
	namespace, name, uid string
	// deleted is zero unless it is marked for deletion. For a pod, it is the end of the grace period.
	deleted    time.Time
	finalizers []string
	owners     []owner
	labels     map[string]string
	managers   []manager
	// writes are those since its deletion.
	writes      []controller.Write
	hasGrace    bool
	isTemporary bool
}

type owner struct {
	kind      schema.GroupKind
	name, uid string
	// blocks means that a foreground deletion of the owner waits for this object.
	blocks bool
}

// manager is who added a finalizer.
type manager struct{ finalizer, name string }

// sketch keeps only what links the object to its owners.
func sketch(of *source.Type, meta *metav1.ObjectMeta) *object {
	o := &object{of: of, namespace: meta.Namespace, name: meta.Name, uid: string(meta.UID), finalizers: meta.Finalizers}
	for _, reference := range meta.OwnerReferences {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		o.owners = append(o.owners, owner{kind, reference.Name, string(reference.UID), ptr.Deref(reference.BlockOwnerDeletion, false)})
	}
	return o
}

func newObject(of *source.Type, meta *metav1.ObjectMeta) *object {
	o := sketch(of, meta)
	o.labels = meta.Labels
	o.hasGrace = ptr.Deref(meta.DeletionGracePeriodSeconds, 0) > 0
	o.isTemporary = of.Is(source.Namespaces) && meta.Annotations[temporaryAnnotation] != ""
	if meta.DeletionTimestamp != nil {
		o.deleted = meta.DeletionTimestamp.UTC()
	}
	if len(meta.Finalizers) > 0 {
		o.managers = finalizerManagers(meta)
	}
	for _, entry := range meta.ManagedFields {
		if o.isDeleting() && entry.Time != nil && entry.Time.After(o.deleted) {
			o.writes = append(o.writes, controller.Write{Manager: entry.Manager, Time: entry.Time.Time, IsStatus: isStatusWrite(entry)})
		}
	}
	return o
}

// isStatusWrite also holds for a type whose status is no subresource.
func isStatusWrite(entry metav1.ManagedFieldsEntry) bool {
	var fields struct {
		Status json.RawMessage `json:"f:status"`
	}
	hasStatus := entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Status != nil
	return entry.Subresource == "status" || (hasStatus && !isDeployTool(entry.Manager))
}

func finalizerManagers(meta *metav1.ObjectMeta) []manager {
	var managers []manager
	for _, entry := range meta.ManagedFields {
		var fields struct {
			Metadata struct {
				Finalizers map[string]json.RawMessage `json:"f:finalizers"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || isDeployTool(entry.Manager) {
			continue
		}
		for _, finalizer := range meta.Finalizers {
			if _, isOwned := fields.Metadata.Finalizers["v:"+strconv.Quote(finalizer)]; isOwned {
				managers = append(managers, manager{finalizer, entry.Manager})
			}
		}
	}
	return managers
}

// isDeployTool is true of managers that only applied a manifest with the finalizer in it, and of placeholders.
func isDeployTool(name string) bool {
	tools := []string{"helm", "helm-controller", "kustomize-controller", "argocd-controller", "Terraform", "unknown", "ancient-changes", "before-first-apply"}
	return strings.HasPrefix(name, "kubectl") || slices.Contains(tools, name)
}

func (o *object) managerOf(finalizer string) string {
	if index := slices.IndexFunc(o.managers, func(m manager) bool { return m.finalizer == finalizer }); index >= 0 {
		return o.managers[index].name
	}
	return ""
}

func (o *object) ref() v1.ObjectRef {
	ref := o.of.Named(o.namespace, o.name)
	ref.UID = o.uid
	return ref
}

func (o *object) isDeleting() bool { return !o.deleted.IsZero() }

func (o *object) is(of source.Type) bool { return o.of.Is(of) }

// home is the namespace that the object is, or is in.
func (o *object) home() string {
	if o.is(source.Namespaces) {
		return o.name
	}
	return o.namespace
}

func (o *object) operation(verb registration.OperationType) admission.Operation {
	return admission.Operation{Verb: verb, Object: o.ref(), Labels: o.labels}
}
