package incident

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

func daskOperator(program standin.Program) workload {
	return workload{kind: "Deployment", namespace: "dask", name: "dask-kubernetes-operator", image: "example.com/dask/dask-kubernetes-operator:2023.3.2", program: program}
}

func kopfError(message string) string {
	return fmt.Sprintf("[%s] kopf._core.reactor.o [ERROR   ] %s\n", time.Now().UTC().Format("2006-01-02 15:04:05,000"), message)
}

// OldMetricsServer crashes the Dask operator, in the namespace dask, for as long as metrics-server is at 0.3.7.
func (s *Stage) OldMetricsServer() {
	const group, old = "metrics.k8s.io", "example.com/metrics-server:v0.3.7"
	s.AddNode("worker-1")
	s.install(workload{kind: "Deployment", namespace: metav1.NamespaceSystem, name: "metrics-server", image: old, metadata: helmRelease(metav1.NamespaceSystem, "metrics-server")})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isOld := slices.ContainsFunc(s.pods(metav1.NamespaceSystem), func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image == old })
		standin.AggregatedAPI(group, map[bool]string{true: "masters-only", false: "healthy"}[isOld])(w, r)
	}))
	context.AfterFunc(s.ctx, server.Close)
	s.apply("{apiVersion: v1, kind: Service, metadata: {namespace: kube-system, name: metrics-server}, spec: {type: ExternalName, externalName: localhost}}",
		fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.%s}, spec: {group: %[1]s, version: v1beta1,
  groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: kube-system, name: metrics-server, port: %d}}}`,
			group, netip.MustParseAddrPort(server.Listener.Addr().String()).Port()))
	s.deleteLater("-n kube-system apiservice/v1beta1." + group + " service/metrics-server")
	s.Await(metav1.NamespaceSystem, "ready")
	s.kubectl("", "get --raw /apis/"+group+"/v1beta1")

	s.install(daskOperator(func(pod *corev1.Pod) (string, bool) {
		const path = "/apis/" + group + "/v1beta1"
		if s.clientOf(pod).RESTClient().Get().AbsPath(path).Do(s.ctx).Error() == nil {
			return "", false
		}
		var log strings.Builder
		for attempt := range 9 {
			log.WriteString(kopfError(fmt.Sprintf("Request attempt #%d/9 failed; will retry: GET %s%s -> APIServerError(None, None)", attempt+1, s.Server, path)))
		}
		return log.String() + "kopf._cogs.clients.errors.APIServerError: (None, None)\n", true
	}))
	s.Await("dask", "crashing")
}

// DeniedOperator leaves a DaskCluster, in the namespace dask, Pending until its operator may list Services.
func (s *Stage) DeniedOperator() {
	s.AddNode("worker-1")
	s.apply(namespace("dask"), daskDefinition,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: dask}, rules: [{apiGroups: [kubernetes.dask.org], resources: ["*"], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: dask}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dask},
  subjects: [{kind: ServiceAccount, namespace: dask, name: dask-kubernetes-operator}]}`)
	s.kubectl(daskCluster, "create -n dask -f -")
	s.deleteLater("-n dask daskcluster/example clusterrolebinding/dask")
	s.install(daskOperator(func(pod *corev1.Pod) (log string, crashes bool) {
		phase := "Running"
		if _, err := s.clientOf(pod).CoreV1().Services("").List(s.ctx, metav1.ListOptions{}); err != nil {
			phase, log = "Pending", kopfError("Watcher for services.v1@none has failed: "+err.Error())
		}
		_, err := s.Kubectl(s.ctx, "", "patch", "-n", "dask", "daskcluster/example", "--field-manager=kopf", "--type=merge", "-p", `{"status":{"phase":"`+phase+`"}}`)
		return log, err != nil
	}))
	s.Await("dask", "ready")
}
