package aws_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

const (
	guest = "guest"
	// worker is the Node that runs every pod, unless a test names another.
	worker = "worker"
)

// cluster is a real control plane, with stand-ins for the kubelets and for EKS's webhook.
type cluster struct {
	*lab.ControlPlane
	name string
	// instance is the worker's.
	instance         string
	client           *kubernetes.Clientset
	kubelet, webhook *httptest.Server
	// sites has each test's *site under its namespace, and logs each started pod's log under NAMESPACE/NAME.
	sites, logs sync.Map
}

// program stands in for a container's.
type program func(pod *corev1.Pod) (log string, crashes bool)

func startCluster(ctx context.Context, name string) (*cluster, error) {
	plane, err := lab.StartWithIssuer(ctx, release, "https://oidc.example.com/id/"+strings.ToUpper(name), lab.User{Name: guest, Group: "guests"})
	if err != nil {
		return nil, err
	}
	c := &cluster{ControlPlane: plane, name: name, instance: fmt.Sprintf("i-%017x", name)}
	c.kubelet, c.webhook = httptest.NewTLSServer(http.HandlerFunc(c.serveLog)), httptest.NewTLSServer(http.HandlerFunc(c.admit))
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig(lab.Admin))
	if err != nil {
		return c, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c.client = kubernetes.NewForConfigOrDie(config)
	go wait.UntilWithContext(ctx, c.runPods, 150*time.Millisecond)
	go wait.UntilWithContext(ctx, c.heartbeat, 5*time.Second)
	return c, errors.Join(c.addNode(ctx, worker, c.instance), c.registerWebhook(ctx))
}

func (c *cluster) stop() {
	if c != nil {
		_ = c.Stop()
		c.kubelet.Close()
		c.webhook.Close()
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
	address, now := netip.MustParseAddrPort(c.kubelet.Listener.Addr().String()), metav1.Now()
	_, err := c.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + region + "a/" + instance},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port())}},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now}},
		},
	}, metav1.CreateOptions{})
	return err
}

func (c *cluster) heartbeat(ctx context.Context) {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339))
	_, _ = c.client.CoreV1().Nodes().PatchStatus(ctx, worker, patch) // the next one makes up for it
}

// runPods starts the new pods, and ends the deleted ones. What fails is tried again in the next round.
func (c *cluster) runPods(ctx context.Context) {
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	for _, pod := range pods.Items {
		if s := c.siteOf(pod.Namespace); pod.DeletionTimestamp != nil {
			_ = c.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		} else if s != nil && pod.Status.Phase == corev1.PodPending {
			_ = c.startPod(ctx, &pod, s.program)
		}
	}
}

// startPod reports a start a minute ago, so that no test waits for a pod to prove steady.
func (c *cluster) startPod(ctx context.Context, pod *corev1.Pod, run program) error {
	log, crashes := run(pod)
	c.logs.Store(pod.Namespace+"/"+pod.Name, log)
	start := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	state, ready := fmt.Sprintf(`"ready":true,"restartCount":0,"state":{"running":{"startedAt":%q}}`, start), "True"
	if crashes {
		state, ready = fmt.Sprintf(`"ready":false,"restartCount":7,"state":{"waiting":{"reason":"CrashLoopBackOff"}},
			"lastState":{"terminated":{"exitCode":255,"reason":"Error","startedAt":%q,"finishedAt":%[1]q}}`, start), "False"
	}
	patch := fmt.Appendf(nil, `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}],"containerStatuses":[{"name":%q,"image":%q,"imageID":"x",%s}]}}`,
		ready, start, pod.Spec.Containers[0].Name, pod.Spec.Containers[0].Image, state)
	_, err := c.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// serveLog is the kubelet's /containerLogs/NAMESPACE/POD/CONTAINER.
func (c *cluster) serveLog(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/containerLogs/")
	if log, isKnown := c.logs.Load(path[:strings.LastIndex(path, "/")]); isKnown {
		fmt.Fprint(w, log)
	} else {
		http.NotFound(w, r)
	}
}
