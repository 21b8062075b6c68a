package incident

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// StaleKubeadmConfig kills cp-3, the last of three etcd members, removes the member
// and its Node, and leaves it listed in kubeadm-config. That etcd runs beside the API server's own.
func (s *Stage) StaleKubeadmConfig() {
	etcd, err := lab.NewEtcd(s.ctx, s.Release, 0)
	if s.check(err); err != nil {
		return
	}
	s.undo = append(s.undo, func() { _ = etcd.Stop() })
	members := []*lab.EtcdMember{etcd.NewMember("cp-1"), etcd.NewMember("cp-2"), etcd.NewMember("cp-3")}
	s.check(etcd.Start(s.ctx))
	s.check(os.Symlink(filepath.Join(etcd.Bin, "etcdctl"), filepath.Join(s.Folder, "etcdctl")))

	status := "apiEndpoints:\n"
	for _, member := range members {
		address, _ := url.Parse(member.PeerURL)
		status += fmt.Sprintf("  %s:\n    advertiseAddress: %s\n    bindPort: 6443\n", member.Name, address.Hostname())
	}
	manifests := []string{fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: kubeadm-config}, data: {ClusterStatus: %q}}",
		status+"apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterStatus\n")}
	s.deleteLater("-n kube-system configmap/kubeadm-config")
	for _, member := range members[:2] {
		s.check(s.kubelets.Register(s.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: member.Name, Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""}}}))
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: etcd-%s, namespace: kube-system, labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}},
  spec: {nodeName: %[1]s, containers: [{name: etcd, image: etcd, command: [etcd, "--advertise-client-urls=%s", "--initial-advertise-peer-urls=%s",
  "--trusted-ca-file=%[4]s/ca.crt", "--cert-file=%[4]s/tls.crt", "--key-file=%[4]s/tls.key"]}]}}`, member.Name, member.ClientURL, member.PeerURL, etcd.Certificates))
	}
	s.apply(manifests...)
	s.Await(metav1.NamespaceSystem, "ready ready")

	members[2].Kill()
	s.Until(func() error { return removeMember(s.ctx, etcd, members[2].Name) })
}

func removeMember(ctx context.Context, etcd *lab.Etcd, name string) error {
	list, err := etcd.Ctl(ctx, etcd.Members[0], "member", "list")
	for line := range strings.Lines(list) {
		if id, _, _ := strings.Cut(line, ","); strings.Contains(line, " "+name+",") {
			_, err = etcd.Ctl(ctx, etcd.Members[0], "member", "remove", id)
		}
	}
	return err
}
