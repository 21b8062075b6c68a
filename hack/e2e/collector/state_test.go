package collector

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// state is what exists of a batch.
type state struct {
	objects map[types.UID]member
	// usedClaims are those that a pod names, as NAMESPACE/NAME.
	usedClaims map[string]bool
	volumes    []corev1.PersistentVolume
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (m member) String() string { return fmt.Sprintf("%s %s/%s", m.kind, m.Namespace, m.Name) }

func (m member) isMarked() bool { return m.DeletionTimestamp != nil }

func (m member) waitsOn(finalizer string) bool {
	return m.isMarked() && slices.Contains(m.Finalizers, finalizer)
}

func read(ctx context.Context, client kubernetes.Interface, batch string) (state, error) {
	core, options := client.CoreV1(), metav1.ListOptions{LabelSelector: batchLabel + "=" + batch}
	configMaps, configMapsErr := core.ConfigMaps("").List(ctx, options)
	secrets, secretsErr := core.Secrets("").List(ctx, options)
	pods, podsErr := core.Pods("").List(ctx, options)
	claims, claimsErr := core.PersistentVolumeClaims("").List(ctx, options)
	volumes, volumesErr := core.PersistentVolumes().List(ctx, options)
	if err := errors.Join(configMapsErr, secretsErr, podsErr, claimsErr, volumesErr); err != nil {
		return state{}, err
	}
	s := state{objects: map[types.UID]member{}, usedClaims: map[string]bool{}, volumes: volumes.Items}
	for _, each := range configMaps.Items {
		s.objects[each.UID] = member{"ConfigMap", each.ObjectMeta}
	}
	for _, each := range secrets.Items {
		s.objects[each.UID] = member{"Secret", each.ObjectMeta}
	}
	for _, each := range claims.Items {
		s.objects[each.UID] = member{"PersistentVolumeClaim", each.ObjectMeta}
	}
	for _, each := range pods.Items {
		s.objects[each.UID] = member{"Pod", each.ObjectMeta}
		for _, volume := range each.Spec.Volumes {
			s.usedClaims[each.Namespace+"/"+volume.PersistentVolumeClaim.ClaimName] = true
		}
	}
	return s, nil
}

// pendingWork names something that a controller has yet to do.
func (s state) pendingWork() error {
	isBlocked := map[types.UID]bool{}
	for _, each := range s.objects {
		for _, reference := range each.OwnerReferences {
			isBlocked[reference.UID] = isBlocked[reference.UID] || *reference.BlockOwnerDeletion
			if owner, exists := s.objects[reference.UID]; !each.isMarked() && (!exists || owner.waitsOn(metav1.FinalizerDeleteDependents)) {
				return fmt.Errorf("%s is not yet collected or detached", each)
			}
		}
	}
	for _, each := range s.objects {
		isUnused := each.waitsOn("kubernetes.io/pvc-protection") && !s.usedClaims[each.Namespace+"/"+each.Name]
		isUnblocked := each.waitsOn(metav1.FinalizerDeleteDependents) && !isBlocked[each.UID]
		if isUnused || isUnblocked || each.waitsOn(metav1.FinalizerOrphanDependents) || each.waitsOn(liveFinalizer) || (each.isMarked() && len(each.Finalizers) == 0) {
			return fmt.Errorf("%s is not yet released from %v", each, each.Finalizers)
		}
	}
	for _, volume := range s.volumes {
		_, hasClaim := s.objects[volume.Spec.ClaimRef.UID]
		if volume.Spec.ClaimRef.UID == "" || hasClaim != (volume.Status.Phase == corev1.VolumeBound) {
			return fmt.Errorf("volume %s is still %s", volume.Name, volume.Status.Phase)
		}
	}
	return nil
}

// settled returns the batch's state once the controllers have nothing left to do.
// The lists are not one snapshot, so two readings in a row must agree.
func settled(ctx context.Context, client kubernetes.Interface, batch string) (state, error) {
	var now state
	err := lab.Until(ctx, func() (err error) {
		before := now
		if now, err = read(ctx, client, batch); err != nil {
			return err
		}
		if !maps.EqualFunc(before.objects, now.objects, func(a, b member) bool { return a.ResourceVersion == b.ResourceVersion }) {
			return errors.New("objects are still changing")
		}
		return now.pendingWork()
	})
	return now, err
}
