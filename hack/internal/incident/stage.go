package incident

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

// Stage is a control plane with stand-ins for its kubelets, for one incident.
// After a failure its methods do nothing, and Err says why.
type Stage struct {
	*lab.ControlPlane
	// Folder holds the saved logs and AWS output.
	Folder string

	ctx      context.Context //nolint:containedctx // it is the stand-ins' lifetime
	end      context.CancelFunc
	err      error
	config   *rest.Config
	client   *kubernetes.Clientset
	kubelets *standin.Kubelets
	// programs has a standin.Program under a container's name. Other containers just run.
	programs sync.Map
	// undo is what Clear does beyond removing workloads and Nodes.
	undo []func()
}

// NewStage starts the stand-ins. Close ends them.
func NewStage(ctx context.Context, on *lab.ControlPlane) (s *Stage, err error) {
	s = &Stage{ControlPlane: on}
	if s.config, err = clientcmd.BuildConfigFromFlags("", on.Kubeconfig(lab.Admin)); err != nil {
		return nil, err
	}
	s.config.QPS, s.config.WarningHandler = -1, rest.NoWarnings{}
	if s.client, err = kubernetes.NewForConfig(s.config); err != nil {
		return nil, err
	}
	if s.Folder, err = os.MkdirTemp("", "incident"); err != nil {
		return nil, err
	}
	s.ctx, s.end = context.WithCancel(ctx)
	s.kubelets = standin.StartKubelets(s.ctx, s.client, s.Folder, func(pod *corev1.Pod) (string, bool) {
		found, _ := s.programs.Load(pod.Spec.Containers[0].Name)
		if run, isSet := found.(standin.Program); isSet {
			return run(pod)
		}
		return "", false
	})
	return s, nil
}

// Err is the first failure.
func (s *Stage) Err() error { return s.err }

func (s *Stage) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Clear leaves the control plane as if nothing had happened on it, but for empty namespaces.
func (s *Stage) Clear() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.undo = nil
	now, all, core := metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: new(metav1.DeletePropagationBackground)}, metav1.ListOptions{}, s.client.CoreV1()
	namespaces, err := core.Namespaces().List(s.ctx, all)
	s.check(errors.Join(err, core.Nodes().DeleteCollection(s.ctx, now, all), s.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).DeleteCollection(s.ctx, now, all)))
	s.Until(func() (err error) { // a controller may get one more pod in
		for _, namespace := range namespaces.Items {
			name, apps := namespace.Name, s.client.AppsV1()
			for _, remove := range []func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error{
				apps.Deployments(name).DeleteCollection, apps.ReplicaSets(name).DeleteCollection, apps.StatefulSets(name).DeleteCollection,
				s.client.BatchV1().Jobs(name).DeleteCollection, core.Pods(name).DeleteCollection, core.Events(name).DeleteCollection,
			} {
				err = errors.Join(err, remove(s.ctx, now, all))
			}
		}
		if left := s.pods(""); len(left) > 0 {
			err = fmt.Errorf("pod %s is left", left[0].Name)
		}
		return err
	})
}

// Close ends the stand-ins, and removes their files.
func (s *Stage) Close() error {
	s.end()
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	return os.RemoveAll(s.Folder)
}

// Until repeats an attempt until it succeeds.
func (s *Stage) Until(attempt func() error) {
	if s.err == nil {
		s.err = lab.Until(s.ctx, attempt)
	}
}

// kubectl also waits out a type or a service account that is not there yet.
func (s *Stage) kubectl(stdin, line string) {
	s.Until(func() error {
		_, err := s.Kubectl(s.ctx, stdin, strings.Fields(line)...)
		return err
	})
}

func (s *Stage) apply(manifests ...string) {
	// Without the first dashes, an old kubectl takes it for JSON.
	s.kubectl("---\n"+strings.Join(manifests, "\n---\n"), "apply --validate=false --server-side -f -")
}

// deleteLater removes objects that Clear knows nothing of.
func (s *Stage) deleteLater(line string) {
	s.undo = append(s.undo, func() { s.kubectl("", "delete --ignore-not-found --wait=false "+line) })
}

func (s *Stage) save(name, content string) {
	path := filepath.Join(s.Folder, name)
	s.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// clientOf is a client with the rights of the pod's service account.
func (s *Stage) clientOf(pod *corev1.Pod) *kubernetes.Clientset {
	config := rest.CopyConfig(s.config)
	config.Impersonate.UserName = "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName
	return kubernetes.NewForConfigOrDie(config)
}

// event records what a component that does not run here would have.
func (s *Stage) event(about corev1.ObjectReference, age time.Duration, component, reason, message string) {
	at, by, namespace := metav1.NewTime(time.Now().Add(-age)), corev1.EventSource{Component: component}, about.Namespace
	if about.Kind == "Node" {
		by.Host, namespace = about.Name, metav1.NamespaceDefault
	}
	_, err := s.client.CoreV1().Events(namespace).Create(s.ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: about.Name + "."}, InvolvedObject: about, Source: by,
		Reason: reason, Message: message, FirstTimestamp: at, LastTimestamp: at, Count: 1, Type: corev1.EventTypeNormal,
	}, metav1.CreateOptions{})
	s.check(err)
}

// klog is a line of a Kubernetes component's log.
func klog(severity string, age time.Duration, file, message string) string {
	return fmt.Sprintf("%s%s       1 %s] %s\n", severity, time.Now().Add(-age).UTC().Format("0102 15:04:05.000000"), file, message)
}
