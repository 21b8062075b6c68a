package verify

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// Discovered is the check that an APIService no longer breaks discovery.
func Discovered(api v1.ObjectRef) v1.Check { return v1.Check{Object: api, State: v1.StateDiscovered} }

// Unblocked is the check that a terminating namespace no longer waits for an API.
func Unblocked(namespace v1.ObjectRef, api schema.GroupVersion) v1.Check {
	return v1.Check{Object: namespace, State: v1.StateUnblocked, Value: fieldpath.JSON(api.String())}
}

func isDiscovered(ctx context.Context, from source.Source, api v1.ObjectRef, exists bool) (bool, error) {
	var version schema.GroupVersion
	version.Version, version.Group, _ = strings.Cut(api.Name, ".")
	if exists {
		err := from.Probe(ctx, "/apis/"+version.String(), source.OrdinaryUser)
		if source.StatusCode(err) == http.StatusForbidden {
			err = from.Probe(ctx, "/apis/"+version.String(), "")
		}
		if err != nil {
			return false, err
		}
	}
	types, err := from.Types(ctx)
	return err == nil && types.Failed[version] == nil, err
}

func isUnblocked(check v1.Check, object *unstructured.Unstructured, now time.Time) (bool, error) {
	// lastStep is how long a namespace that nothing else holds may take to go.
	const lastStep = 10 * time.Second
	var api string
	var namespace corev1.Namespace
	if err := json.Unmarshal(check.Value, &api); err != nil {
		return false, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &namespace); err != nil || namespace.DeletionTimestamp == nil {
		return err == nil, err
	}
	changed, isHeldOtherwise := namespace.DeletionTimestamp.Time, false
	for _, condition := range namespace.Status.Conditions {
		isTrue := condition.Status == corev1.ConditionTrue
		if isTrue && strings.Contains(condition.Message, " "+api+": ") {
			return false, nil
		}
		isHeldOtherwise = isHeldOtherwise || isTrue
		if condition.LastTransitionTime.After(changed) {
			changed = condition.LastTransitionTime.Time
		}
	}
	return isHeldOtherwise || now.Sub(changed) > lastStep, nil
}
