package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

func TestWhoOwnsEtcd(t *testing.T) {
	const kubeadm = "{metadata: {labels: {node-role.kubernetes.io/control-plane: ''}}}"
	const eks = "{status: {nodeInfo: {kubeletVersion: v1.34.1-eks-113cf36}}}"
	for manifests, want := range map[string]string{
		"{status: {nodeInfo: {kubeletVersion: v1.34.1-gke.100}}}":      "Google Kubernetes Engine",
		"{metadata: {labels: {kubernetes.azure.com/cluster: c}}}":      "Azure Kubernetes Service",
		"{metadata: {labels: {kops.k8s.io/instancegroup: masters-a}}}": "kOps",
		eks:     "Amazon EKS",
		kubeadm: "",
		// A worker's image or manager says nothing about the control plane.
		kubeadm + "," + eks: "",
		kubeadm + ",{metadata: {annotations: {cluster.x-k8s.io/machine: worker}}}": "",
	} {
		var all []*corev1.Node
		if err := yaml.UnmarshalStrict([]byte("["+manifests+"]"), &all); err != nil {
			t.Fatal(err)
		}
		got := ""
		if owner := OfEtcd(all, nil, "1", shell.Commands{}); owner != nil {
			got = owner.Name
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", manifests, got, want)
		}
	}
}
