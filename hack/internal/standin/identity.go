package standin

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// Mutation changes a new pod, which runs as this account.
type Mutation func(pod *corev1.Pod, account *corev1.ServiceAccount)

// StartIdentityWebhook is amazon-eks-pod-identity-webhook until the context ends. It returns once the API server calls it.
func StartIdentityWebhook(ctx context.Context, client kubernetes.Interface, mutate Mutation) error {
	server := Serve(ctx, admit(client, mutate))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &registration.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "pod-identity-webhook"},
		Webhooks: []registration.MutatingWebhook{{
			Name: "iam-for-pods.amazonaws.com", ClientConfig: registration.WebhookClientConfig{URL: &server.URL, CABundle: authority},
			SideEffects: new(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: probeName}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "x"}}}}
	return lab.Until(ctx, func() error {
		admitted, err := client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && admitted.Spec.Hostname != probeName {
			err = errors.New("the webhook is not called yet")
		}
		return err
	})
}

// probeName is that of the pod which shows that the webhook is called.
const probeName = "webhook-probe"

func admit(client kubernetes.Interface, mutate Mutation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var pod corev1.Pod
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
			http.Error(w, "not a review of a pod", http.StatusBadRequest)
			return
		}
		account, err := client.CoreV1().ServiceAccounts(review.Request.Namespace).Get(r.Context(), pod.Spec.ServiceAccountName, metav1.GetOptions{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if mutate(&pod, account); pod.Name == probeName {
			pod.Spec.Hostname = probeName
		}
		patch, _ := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec", "value": pod.Spec}})
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
		_ = json.NewEncoder(w).Encode(review)
	}
}

// InjectRole gives the pod the role that its account is annotated with, if any.
func InjectRole(pod *corev1.Pod, account *corev1.ServiceAccount) {
	if role := account.Annotations["eks.amazonaws.com/role-arn"]; role != "" {
		inject(&pod.Spec, "aws-iam-token", cmp.Or(account.Annotations["eks.amazonaws.com/audience"], "sts.amazonaws.com"),
			corev1.EnvVar{Name: "AWS_ROLE_ARN", Value: role},
			corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"})
	}
}

// InjectPodIdentity is for a pod whose account has an association in EKS.
func InjectPodIdentity(pod *corev1.Pod) {
	inject(&pod.Spec, "eks-pod-identity-token", "pods.eks.amazonaws.com",
		corev1.EnvVar{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://127.0.0.1/v1/credentials"},
		corev1.EnvVar{Name: "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Value: "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"})
}

// inject adds neither variable to a container that has one of them.
func inject(spec *corev1.PodSpec, volume, audience string, source, tokenFile corev1.EnvVar) {
	token := &corev1.ServiceAccountTokenProjection{Audience: audience, Path: path.Base(tokenFile.Value)}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	container := &spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: path.Dir(tokenFile.Value), ReadOnly: true})
	if !slices.ContainsFunc(container.Env, func(own corev1.EnvVar) bool { return own.Name == source.Name || own.Name == tokenFile.Name }) {
		container.Env = append(container.Env, source, tokenFile)
	}
}
