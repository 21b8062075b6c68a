package execute

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

var (
	errAlreadyDone = errors.New("already done")
	errNotDeleting = errors.New("it is not being deleted")
)

// write is the request that carries out an action on the object as it is now.
type write struct {
	request kube.Request
	prior   *unstructured.Unstructured
}

// compose reads the target afresh. A rehearsal may try a follow-up whose
// object is not marked for deletion yet.
func (e *Executor) compose(ctx context.Context, step v1.Action, isRehearsal bool) (*write, error) {
	object, err := verify.Current(ctx, e.newSource(), step.Target)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", text.Name(step.Target), err)
	}
	request, err := requestFor(step, object, isRehearsal)
	if err != nil {
		return nil, err
	}
	if step.SilentNode != "" {
		if err := nodes.CheckSilent(ctx, e.newSource(), step.SilentNode); err != nil {
			return nil, err
		}
	}
	request.Query = url.Values{}
	if request.Method != http.MethodDelete {
		request.Query.Set("fieldManager", kube.Agent)
	}
	if isRehearsal {
		request.Query.Set("dryRun", metav1.DryRunAll)
	}
	request.Timeout = writeTimeout
	return &write{request, object}, nil
}

func requestFor(step v1.Action, object *unstructured.Unstructured, isRehearsal bool) (kube.Request, error) {
	if step.Kind == v1.ActionCreate {
		return createRequest(step, object)
	}
	if object == nil {
		if step.Kind == v1.ActionPatch || step.Kind == v1.ActionRelax {
			return kube.Request{}, fmt.Errorf("%s is gone, or has been replaced", text.Name(step.Target))
		}
		return kube.Request{}, errAlreadyDone
	}
	needsMark := step.Kind == v1.ActionRemoveFinalizer || step.Kind == v1.ActionFinalize || step.Kind == v1.ActionNudge
	if needsMark && object.GetDeletionTimestamp() == nil && (!isRehearsal || step.Stage != v1.StageFollowUp) {
		return kube.Request{}, fmt.Errorf("will not change %s: %w", text.Name(step.Target), errNotDeleting)
	}
	changes := newPatch(object)
	for _, required := range step.Requires {
		if err := changes.expect(required.Field, required.Value); err != nil {
			return kube.Request{}, err
		}
	}
	var err error
	switch step.Kind {
	case v1.ActionDelete, v1.ActionForceDelete, v1.ActionEvict:
		return deleteRequest(step, object, isRehearsal)
	case v1.ActionFinalize:
		return finalizeRequest(step, object)
	case v1.ActionRemoveFinalizer:
		err = removeFinalizer(changes, step.Finalizer)
	case v1.ActionPatch:
		err = changes.replace(step.Field, step.From, step.To)
	case v1.ActionRelax:
		err = relax(changes, step)
	case v1.ActionRestore:
		err = restore(changes, step)
	case v1.ActionNudge:
		changes.annotate(action.NudgeAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	default:
		err = fmt.Errorf("unknown action %q", step.Kind)
	}
	return withBody(http.MethodPatch, kube.PathOf(step.Target), "application/json-patch+json", changes.operations), err
}

func withBody(method, path, contentType string, body any) kube.Request {
	return kube.Request{Method: method, Path: path, Header: http.Header{"Content-Type": {contentType}}, Body: fieldpath.JSON(body)}
}

func createRequest(step v1.Action, existing *unstructured.Unstructured) (kube.Request, error) {
	if existing != nil {
		return kube.Request{}, fmt.Errorf("%s exists already", text.Name(step.Target))
	}
	path := kube.Path(source.TypeOf(step.Target).GroupVersionResource, step.Target.Namespace, "")
	return withBody(http.MethodPost, path, "application/json", step.To), nil
}

func deleteRequest(step v1.Action, object *unstructured.Unstructured, isRehearsal bool) (kube.Request, error) {
	isForced := step.Kind == v1.ActionForceDelete
	if object.GetDeletionTimestamp() != nil && (!isForced || ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) == 0) {
		return kube.Request{}, errAlreadyDone
	}
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: ptr.To(object.GetUID()), ResourceVersion: ptr.To(object.GetResourceVersion())},
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	}
	if isRehearsal {
		// With a body, the server takes no options from the query.
		options.DryRun = []string{metav1.DryRunAll}
	}
	if isForced {
		options.GracePeriodSeconds = ptr.To[int64](0)
	}
	if step.Kind == v1.ActionEvict {
		return withBody(http.MethodPost, kube.PathOf(step.Target)+"/eviction", "application/json", evictionOf(step.Target, &options)), nil
	}
	return withBody(http.MethodDelete, kube.PathOf(step.Target), "application/json", options), nil
}

// evictionOf names no version, so the server takes it for its own: v1beta1 before Kubernetes 1.22.
func evictionOf(pod v1.ObjectRef, options *metav1.DeleteOptions) *policyv1.Eviction {
	return &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}
}

// finalizeRequest sends back the fresh object, whose resourceVersion makes the PUT conditional.
func finalizeRequest(step v1.Action, namespace *unstructured.Unstructured) (kube.Request, error) {
	finalizers := verify.SpecFinalizers(namespace)
	index := slices.Index(finalizers, step.Finalizer)
	if index < 0 {
		return kube.Request{}, errAlreadyDone
	}
	changed := namespace.DeepCopy()
	err := unstructured.SetNestedStringSlice(changed.Object, slices.Delete(finalizers, index, index+1), "spec", "finalizers")
	return withBody(http.MethodPut, kube.PathOf(step.Target)+"/finalize", "application/json", changed), err
}

func removeFinalizer(changes *patch, finalizer string) error {
	finalizers := changes.object.GetFinalizers()
	if !slices.Contains(finalizers, finalizer) {
		return errAlreadyDone
	}
	for index, name := range slices.Backward(finalizers) { // a list may name it twice
		if name == finalizer {
			pointer := "/metadata/finalizers/" + strconv.Itoa(index)
			changes.add("test", pointer, fieldpath.JSON(finalizer))
			changes.add("remove", pointer, nil)
		}
	}
	return nil
}
