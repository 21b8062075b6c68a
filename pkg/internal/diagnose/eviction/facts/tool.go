package facts

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// Programs that are known by their service account or their user agent.
const (
	ToolAutoscaler         = "cluster-autoscaler"
	ToolKarpenter          = "karpenter"
	ToolDescheduler        = "descheduler"
	ToolVPA                = "vpa-updater"
	ToolTerminationHandler = "aws-node-termination-handler"
	ToolKEDA               = "keda-operator"
	ToolScheduler          = "kube-scheduler"
	ToolKubelet            = "kubelet"
	ToolHPA                = "horizontal-pod-autoscaler"
	ToolGarbageCollector   = "generic-garbage-collector"
	ToolNamespaces         = "namespace-controller"
	ToolNodes              = "node-controller"
	ToolDeployments        = "deployment-controller"
	ToolCronJobs           = "cronjob-controller"
	ToolJobTTL             = "ttl-after-finished-controller"
)

// toolOf names the program behind a request. A person's name never counts, whatever it contains.
func toolOf(request evidence.Request) string {
	user := cmp.Or(request.Impersonated, request.User)
	program, _, _ := strings.Cut(request.Tool, "/")
	account, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	namespace, account, _ := strings.Cut(account, ":")
	switch {
	case strings.HasPrefix(user, "system:node:"):
		return ToolKubelet
	case user == "system:kube-scheduler" || program == ToolScheduler:
		return ToolScheduler
	case user == "system:"+ToolAutoscaler: // on GKE
		return ToolAutoscaler
	case user == "system:kube-controller-manager": // without accounts of their own, controllers differ only in the user agent
		return request.Tool[strings.LastIndexAny(request.Tool, "/:")+1:]
	}
	for _, tool := range []string{ToolAutoscaler, ToolKarpenter, ToolDescheduler, ToolVPA, ToolTerminationHandler, ToolKEDA} {
		if program == tool || (isAccount && program != "kubectl" && strings.Contains(account, tool)) {
			return tool
		}
	}
	if isAccount && namespace == metav1.NamespaceSystem {
		return account
	}
	return ""
}
