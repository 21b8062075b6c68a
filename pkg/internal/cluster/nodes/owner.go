package nodes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Owner is a system that manages machines, with its own way to retire one.
type Owner struct {
	Name string
	// Why says what would go wrong, or how it was recognised.
	Why       string
	Procedure []v1.ManualStep
	// IsProvider means that the user has no control plane to look after.
	IsProvider bool
}

// IsControlPlane reports whether the Node has a control-plane or etcd role.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "etcd"}, func(role string) bool {
		_, has := node.Labels["node-role.kubernetes.io/"+role]
		return has
	})
}

// rancher is k3s or rke2, or empty.
func rancher(node *corev1.Node) string {
	for _, product := range []string{"k3s", "rke2"} {
		if strings.Contains(node.Status.NodeInfo.KubeletVersion, "+"+product) ||
			node.Annotations["etcd."+product+".cattle.io/node-name"] != "" || node.Annotations[product+".io/node-args"] != "" {
			return product
		}
	}
	return ""
}

const (
	clusterAPIMachine = "cluster.x-k8s.io/machine"
	openShiftMachine  = "machine.openshift.io/machine"
)

func deleteMachine(node *corev1.Node) v1.ManualStep {
	step := v1.ManualStep{Text: "In the management cluster, delete the Machine, or annotate it with cluster.x-k8s.io/remediate-machine."}
	if node != nil && node.Annotations[clusterAPIMachine] != "" {
		words := []shell.Word{"kubectl", "--context", "MANAGEMENT-CLUSTER", "delete", "machine.cluster.x-k8s.io", shell.Value(node.Annotations[clusterAPIMachine])}
		if namespace := node.Annotations["cluster.x-k8s.io/cluster-namespace"]; namespace != "" {
			words = append(words, "-n", shell.Value(namespace))
		}
		step.Command = shell.Join(words...)
	}
	return step
}

// OfNode returns nil unless deleting the Node object has further effects.
func OfNode(node *corev1.Node, commands shell.Commands) *Owner {
	deleteIt := commands.Kubectl("delete", "node", shell.Value(node.Name))
	switch product := rancher(node); {
	case slices.Contains(node.Finalizers, "karpenter.sh/termination"),
		node.Labels["karpenter.sh/nodepool"] != "", node.Labels["karpenter.sh/provisioner-name"] != "":
		return &Owner{Name: "Karpenter", Why: "deleting the Node terminates its instance", Procedure: []v1.ManualStep{
			{Text: "Find its NodeClaim, and delete that once nothing on the instance is needed.", Command: commands.Kubectl("get", "nodeclaims", "-o", "wide")},
		}}
	case product != "":
		return &Owner{Name: product, Why: "deleting the Node removes its etcd member, if it has one, with no check of quorum", Procedure: []v1.ManualStep{
			{Text: "Stop " + product + " on the machine, and make sure that a majority of the other servers is healthy. Then delete the Node.", Command: deleteIt},
		}}
	case node.Annotations[clusterAPIMachine] != "":
		return &Owner{Name: "Cluster API", Why: "its Machine must go first", Procedure: []v1.ManualStep{deleteMachine(node)}}
	case node.Annotations[openShiftMachine] != "":
		return &Owner{Name: "OpenShift", Why: "its Machine must go first", Procedure: []v1.ManualStep{
			{Text: "Delete the Machine " + node.Annotations[openShiftMachine] + ", by Red Hat's procedure for its role."},
		}}
	case len(node.Finalizers) > 0:
		return &Owner{Name: "a controller", Why: "deleting the Node starts the clean-up of " + text.All(node.Finalizers), Procedure: []v1.ManualStep{
			{Text: "Find out what that clean-up does. Then delete the Node.", Command: deleteIt},
		}}
	default:
		return nil
	}
}

// OfEtcd returns nil unless another system owns etcd's membership. Several of
// them also have kubeadm's files or pods, so this is asked first. The target
// is the Node of the member in question, if there is one.
func OfEtcd(all []*corev1.Node, target *corev1.Node, memberID string, commands shell.Commands) *Owner {
	for _, node := range all {
		if owner := etcdOwnerOf(node, target, memberID, commands); owner != nil {
			return owner
		}
	}
	if slices.ContainsFunc(all, IsControlPlane) {
		return nil
	}
	for _, node := range all {
		if provider := providerOf(node.Status.NodeInfo.KubeletVersion, node.Labels); provider != nil {
			return provider
		}
	}
	return nil
}

// OfVersion recognises a managed control plane that has no Nodes yet.
func OfVersion(serverVersion string) *Owner { return providerOf(serverVersion, nil) }

func providerOf(version string, labels map[string]string) *Owner {
	name := ""
	switch {
	case strings.Contains(version, "-eks-"):
		name = "Amazon EKS"
	case strings.Contains(version, "-gke."):
		name = "Google Kubernetes Engine"
	case labels["kubernetes.azure.com/cluster"] != "":
		name = "Azure Kubernetes Service"
	default:
		return nil
	}
	return &Owner{Name: name, Why: "the control plane is the provider's", IsProvider: true, Procedure: []v1.ManualStep{
		{Text: "There is nothing for you to do. If the API server misbehaves, ask the provider."},
	}}
}

func etcdOwnerOf(node, target *corev1.Node, memberID string, commands shell.Commands) *Owner {
	name := "NODE"
	if target != nil {
		name = target.Name
	}
	switch product := rancher(node); {
	case product != "":
		prefix := fmt.Sprintf("etcd.%s.cattle.io/", product)
		return &Owner{Name: product, Why: "node/" + node.Name + " runs it", Procedure: []v1.ManualStep{{
			Text: "Make sure that a majority of the other servers is healthy, as " + product + " does not check. " +
				"Then ask for the removal, and wait for the annotation " + prefix + "removed-node-name. Deleting the Node also removes the member.",
			Command: commands.Kubectl("annotate", "node", shell.Value(name), shell.Value(prefix+"remove=true")),
		}}}
	case strings.HasPrefix(node.Status.NodeInfo.OSImage, "Talos"):
		return &Owner{Name: "Talos", Why: "node/" + node.Name + " runs it", Procedure: []v1.ManualStep{
			{Text: "A live machine leaves by itself.", Command: shell.Join("talosctl", "--nodes", shell.Value(name), "etcd", "leave")},
			{Text: "A dead one is removed through a survivor.", Command: shell.Join("talosctl", "--nodes", "SURVIVOR", "etcd", "remove-member", shell.Value(memberID))},
		}}
	case node.Annotations[openShiftMachine] != "" || node.Labels["node.openshift.io/os_id"] != "":
		return OpenShift("node/" + node.Name + " is one of its machines")
	case node.Annotations[clusterAPIMachine] != "" && (IsControlPlane(node) || node.Annotations["cluster.x-k8s.io/owner-kind"] == "KubeadmControlPlane"):
		return &Owner{Name: "Cluster API", Why: "node/" + node.Name + " belongs to one of its Machines", Procedure: []v1.ManualStep{deleteMachine(target)}}
	case node.Labels["kops.k8s.io/instancegroup"] != "":
		return &Owner{Name: "kOps", Why: "node/" + node.Name + " is in one of its instance groups", Procedure: []v1.ManualStep{
			{Text: "Its etcd-manager replaces members. Replace the instance, and keep its etcd volumes."},
		}}
	default:
		return nil
	}
}

// OpenShift is that owner of etcd's membership.
func OpenShift(why string) *Owner {
	return &Owner{Name: "OpenShift", Why: why, Procedure: []v1.ManualStep{
		{Text: "Delete the Machine, by Red Hat's procedure for replacing an unhealthy etcd member. Its etcd operator removes the member."},
	}}
}
