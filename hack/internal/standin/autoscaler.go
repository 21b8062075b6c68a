package standin

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// AutoscalerRole lets an account watch what any release of the autoscaler does.
func AutoscalerRole(namespace, account string) []string {
	const start = "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: %s-%s}, "
	return []string{
		fmt.Sprintf(start+`kind: ClusterRole, rules: [{apiGroups: [""], verbs: [list, watch],
    resources: [namespaces, nodes, pods, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes]},
  {apiGroups: [apps, batch, policy], resources: [daemonsets, replicasets, statefulsets, jobs, poddisruptionbudgets], verbs: [list, watch]},
  {apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers, csistoragecapacities, volumeattachments], verbs: [list, watch]},
  {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceslices], verbs: [list, watch]}]}`, namespace, account),
		fmt.Sprintf(start+`kind: ClusterRoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s-%[2]s},
  subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]}`, namespace, account),
	}
}

// Autoscaler writes its status in the namespace, unless start, which may be nil, crashes.
// Like the real one, it is Ready but stays at Initializing if it may not fill its caches.
func Autoscaler(ctx context.Context, client kubernetes.Interface, namespace string, start Program) Program {
	return func(pod *corev1.Pod) (log string, crashes bool) {
		if start != nil {
			log, crashes = start(pod)
		}
		if crashes {
			return log, true
		}
		review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: "storage.k8s.io", Resource: "csidrivers"},
			},
		}, metav1.CreateOptions{})
		if err == nil {
			err = ReportStatus(ctx, client, namespace, review.Status.Allowed)
		}
		if err != nil {
			return err.Error(), true
		}
		return log, false
	}
}

// ReportStatus writes the autoscaler's ConfigMap, in the format of the releases up to 1.29.
func ReportStatus(ctx context.Context, client kubernetes.Interface, namespace string, isRunning bool) error {
	state := "Initializing"
	if isRunning {
		state = "Cluster-wide:\n  Health:      Healthy\n"
	}
	status := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-status"},
		Data:       map[string]string{"status": fmt.Sprintf("Cluster-autoscaler status at %s:\n%s", time.Now().UTC(), state)},
	}
	_, err := client.CoreV1().ConfigMaps(namespace).Update(ctx, status, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.CoreV1().ConfigMaps(namespace).Create(ctx, status, metav1.CreateOptions{})
	}
	return err
}
