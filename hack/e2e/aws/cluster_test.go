package aws_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/manual"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

const (
	guest = "guest"
	// runbook is the user of the plugins, who has only the manual's roles.
	runbook = "runbook"
	// worker is the Node that runs every pod, unless a test names another.
	worker  = "worker"
	roleKey = "eks.amazonaws.com/role-arn"
)

// cluster is a real control plane, with stand-ins for the kubelets and for EKS's webhook.
type cluster struct {
	*lab.ControlPlane
	name string
	// instance is the worker's.
	instance string
	client   *kubernetes.Clientset
	kubelets *standin.Kubelets
	// sites has each test's *site under its namespace.
	sites sync.Map
}

func startCluster(ctx context.Context, name string) (*cluster, error) {
	plane, err := lab.StartWithIssuer(ctx, release, "https://oidc.example.com/id/"+strings.ToUpper(name),
		lab.User{Name: guest, Group: "guests"}, lab.User{Name: runbook, Group: "guests"})
	if err != nil {
		return nil, err
	}
	c := &cluster{ControlPlane: plane, name: name, instance: fmt.Sprintf("i-%017x", name)}
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig(lab.Admin))
	if err != nil {
		return c, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c.client = kubernetes.NewForConfigOrDie(config)
	c.kubelets = standin.StartKubelets(ctx, c.client, "", func(pod *corev1.Pod) (string, bool) { return c.siteOf(pod.Namespace).program(pod) })
	return c, errors.Join(c.addNode(ctx, worker, c.instance), standin.StartIdentityWebhook(ctx, c.client, c.admit), c.grantRoles(ctx))
}

func (c *cluster) grantRoles(ctx context.Context) error {
	roles, err := manual.Blocks("rbac.md", "yaml")
	for _, role := range []string{"fix-diagnose", "fix-aws"} {
		roles = append(roles, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: %[1]s}, subjects: [{kind: User, name: %s}]}`, role, runbook))
	}
	_, applyErr := c.Kubectl(ctx, strings.Join(roles, "\n---\n# YAML\n"), "apply", "--validate=false", "-f", "-")
	return errors.Join(err, applyErr)
}

func (c *cluster) stop() {
	if c != nil {
		_ = c.Stop()
	}
}

// issuerID is the issuer as IAM writes it.
func (c *cluster) issuerID() string { return strings.TrimPrefix(c.Issuer, "https://") }

func (c *cluster) siteOf(namespace string) *site {
	found, _ := c.sites.Load(namespace)
	s, _ := found.(*site)
	return s
}

func (c *cluster) addNode(ctx context.Context, name, instance string) error {
	return c.kubelets.Register(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: "aws:///" + region + "a/" + instance}})
}

// admit puts each pod on a node, and gives it its credentials.
func (c *cluster) admit(pod *corev1.Pod, account *corev1.ServiceAccount) {
	pod.Spec.NodeName = cmp.Or(pod.Spec.NodeName, worker)
	_, optsOut := pod.Labels["eks.amazonaws.com/skip-pod-identity-webhook"]
	switch s := c.siteOf(account.Namespace); {
	case s == nil || optsOut || s.isWebhookDown.Load():
	case s.associated(account.Name) != "":
		standin.InjectPodIdentity(pod)
	default:
		standin.InjectRole(pod, account)
	}
}
