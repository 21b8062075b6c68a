package aws_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

// site is what one test has: a namespace in a cluster, an AWS account and a working folder.
type site struct {
	*account
	*cluster
	namespace, work string
	// program runs in every pod. Set it before the first is made.
	program       standin.Program
	isWebhookDown atomic.Bool
	// lostPod is set by loseJob.
	lostPod string
}

var namespaces atomic.Int64

func newSite(t *testing.T) *site { return newAccount(t, region).in(prod) }

func (a *account) in(c *cluster) *site {
	s := &site{account: a, cluster: c, namespace: fmt.Sprint("test-", namespaces.Add(1)), work: a.t.TempDir()}
	s.program = func(*corev1.Pod) (string, bool) { return "ready\n", false }
	must(c.client.CoreV1().Namespaces().Create(a.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{}))(a.t)
	c.sites.Store(s.namespace, s)
	a.t.Cleanup(func() { // the next test must find no autoscaler of this one
		ctx, apps := context.Background(), c.client.AppsV1()
		_ = apps.Deployments(s.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		_ = apps.DaemonSets(s.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		_ = apps.ReplicaSets(s.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		_ = c.client.CoreV1().Pods(s.namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{})
	})
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) eventually(attempt func() error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	s.check(lab.Until(ctx, attempt))
}

// shell works in the site's folder, with the plugins, the AWS CLI and both clusters at hand.
func (s *site) shell(user, keyID string) lab.Shell {
	return s.Shell(lab.Operator, folder, filepath.Dir(moto.CLI)).In(s.work).
		With(lab.AWSEnvironment(s.url, keyID)...).
		With("KUBECONFIG="+filepath.Join(folder, user), "AWS_REGION="+s.region, "AWS_DEFAULT_REGION="+s.region)
}

// sh runs a script as somebody who may change AWS.
func (s *site) sh(script string) string {
	s.t.Helper()
	result := s.shell(lab.Operator, "admin").Script(s.t.Context(), script)
	if result.Err != nil {
		s.t.Fatal(result)
	}
	return result.Output()
}

func (s *site) kubectl(line string) string {
	s.t.Helper()
	return s.sh(fmt.Sprintf("kubectl --context %s -n %s %s", s.name, s.namespace, line))
}

func (s *site) write(name, content string) {
	s.t.Helper()
	s.check(os.WriteFile(filepath.Join(s.work, name), []byte(content), 0o600))
}

func (s *site) create(manifests ...string) {
	s.t.Helper()
	s.write("manifests", "---\n"+strings.Join(manifests, "\n---\n")) // without the dashes, an old kubectl takes it for JSON
	s.kubectl("create --validate=false -f manifests")
}

// plugin runs a plugin's line for JSON, and decodes that. Flags in the line win over the site's.
func (s *site) plugin(line string, into any) lab.Result {
	s.t.Helper()
	words := strings.SplitN(line, " ", 2)
	line = fmt.Sprintf("kubectl %s --context %s -n %s %s", words[0], s.name, s.namespace, words[1])
	shell := s.shell(runbook, pluginKey)
	if *isShown && !strings.Contains(line, "apply") {
		s.t.Log(shell.Script(s.t.Context(), line))
	}
	result := shell.Script(s.t.Context(), line+" -o json")
	s.check(result.Decode(into))
	return result
}

func serviceAccount(name, annotations string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, annotations: {%s}}}", name, annotations)
}

func annotated(name, role string) string {
	return serviceAccount(name, fmt.Sprintf("%s: %q", roleKey, role))
}

// deployment has a service account of its own name. Container is further fields in YAML.
func deployment(name, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {serviceAccountName: %[1]s, containers: [{name: main, image: example.com/app, %s}]}}}}`, name, container)
}

// pods waits until the namespace has that many, all started.
func (s *site) pods(count int) (pods []corev1.Pod) {
	s.t.Helper()
	s.eventually(func() error {
		pods = must(s.client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{}))(s.t).Items
		if len(pods) != count || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }) {
			return fmt.Errorf("%d pods, want %d that have started", len(pods), count)
		}
		return nil
	})
	return pods
}

// restartContainer is the kubelet's next try after its back-off.
func (s *site) restartContainer() { s.check(s.kubelets.Start(s.t.Context(), &s.pods(1)[0])) }

func (s *site) addNode(name, instance string) {
	s.check(s.cluster.addNode(s.t.Context(), name, instance))
	s.t.Cleanup(func() {
		s.kubelets.PowerOff(name)
		_ = s.client.CoreV1().Nodes().Delete(context.Background(), name, metav1.DeleteOptions{})
		_ = s.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(context.Background(), name, metav1.DeleteOptions{})
	})
}

// trusting is the statement that AWS's guide gives for one of the site's service accounts.
func (s *site) trusting(name string) string {
	return s.statement("Allow", fmt.Sprintf(`"StringEquals":{"ISSUER:sub":"system:serviceaccount:NAMESPACE:%s","ISSUER:aud":%q}`, name, audience))
}

// statement fills in ISSUER and NAMESPACE.
func (s *site) statement(effect, condition string) string {
	return strings.NewReplacer("ISSUER", s.issuerID(), "NAMESPACE", s.namespace).Replace(fmt.Sprintf(
		`{"Effect":%q,"Principal":{"Federated":%q},"Action":"sts:AssumeRoleWithWebIdentity","Condition":{%s}}`, effect, s.arn("oidc-provider/ISSUER"), condition))
}

func (s *site) associated(name string) (role string) {
	s.change(func() { role = s.associations[s.namespace+"/"+name] })
	return role
}

// wrote checks, in the API server's audit log, all that a plugin has changed in the namespace.
func (s *site) wrote(want ...string) {
	s.t.Helper()
	var got []string
	for _, write := range must(s.AuditLog().Writes(s.t.Context()))(s.t) {
		if write.ObjectRef.Namespace == s.namespace {
			got = append(got, write.Target())
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the plugin wrote %q, want %q", got, want)
	}
}
