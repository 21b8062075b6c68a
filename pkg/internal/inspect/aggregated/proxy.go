package aggregated

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpproxy"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// ProxyVariables are those of the API server's environment that a capture must keep.
var ProxyVariables = []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}

// failedCall matches a call that got no answer from the API's server, and takes its address.
var failedCall = regexp.MustCompile(`Get "?(https://[^/"\s]+)`)

// proxyCause finds an API server that sends its calls to the API through an HTTP proxy.
// A managed control plane has no pods to show that, so unreadable ones are no gap.
func (q *failure) proxyCause(ctx context.Context) (cause, bool) {
	call := failedCall.FindStringSubmatch(q.words)
	if call == nil || q.says("x509: ") { // a certificate came, so the call got through
		return cause{}, false
	}
	address, err := url.Parse(call[1])
	if err != nil {
		return cause{}, false
	}
	query := source.Query{Type: source.Pods, Namespace: metav1.NamespaceSystem, Labels: "component=kube-apiserver"}
	pods, _ := source.All[corev1.Pod](ctx, source.Optional(q.Source), query)
	for _, pod := range pods {
		if usesProxy(pod, address) {
			return proxied(pod, address.Hostname()), true
		}
	}
	return cause{}, false
}

func usesProxy(pod *corev1.Pod, address *url.URL) bool {
	values := map[string]string{}
	for _, container := range pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && strings.EqualFold(variable.Name, "NO_PROXY") {
				return false
			}
			values[variable.Name] = variable.Value
		}
	}
	if cmp.Or(values["HTTPS_PROXY"], values["https_proxy"]) == "" {
		return false
	}
	// Which proxy it is does not matter, and its address may hold a password.
	config := httpproxy.Config{HTTPSProxy: "proxy.invalid", NoProxy: cmp.Or(values["NO_PROXY"], values["no_proxy"])}
	proxy, _ := config.ProxyFunc()(address)
	return proxy != nil
}

func proxied(server *corev1.Pod, host string) cause {
	return cause{
		code: v1.CodeAPIServiceNetworkBlocked, clause: "the API server calls it through an HTTP proxy", confidence: v1.Likely,
		evidence: []string{fmt.Sprintf("%s has HTTPS_PROXY, and its NO_PROXY does not cover %s", text.Place(source.Pods.Ref(server)), host)},
		remedy: model.Manual(remedyOpenNetwork, "add the Service and pod ranges to the API server's NO_PROXY", v1.ManualStep{
			Text: "Add both ranges and .svc to NO_PROXY, on one control-plane host at a time. " +
				"With kubeadm, that is in /etc/kubernetes/manifests/kube-apiserver.yaml, and the API server then restarts.",
		}),
	}
}
