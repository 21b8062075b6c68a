package machines_test

import (
	"fmt"
	"net/url"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane: ''"

func (o *operator) removeNodes() { o.do("delete nodes --all") }

// addEKSNodes adds one that is well, and one that is booting.
func (o *operator) addEKSNodes() {
	o.addNodes(node{name: "well", ready: "True", status: "nodeInfo: {kubeletVersion: v1.34.1-eks-113cf36}"}, node{name: "booting", ready: "False", since: time.Second})
	o.keepAlive("well", "booting")
}

func unseenEtcd(o *operator) {
	o.fix("etcd-member", v1.OutcomeInconclusive).says("give --etcd-endpoints")

	defer o.removeNodes()
	o.addEKSNodes()
	o.fix("etcd-member", v1.OutcomeHealthy, v1.CodeEtcdOwnedElsewhere).says("Amazon EKS")
	o.fix("etcd-member well"+applyLive, v1.OutcomeRefused, v1.CodeEtcdOwnedElsewhere)
	o.equal(o.changes(), "")
}

// withEtcd starts plain etcd, and points the plugin at it.
func (o *operator) withEtcd(size int) *plain {
	p := startPlain(o.T, lab.Current, size)
	o.flags = p.flags
	return p
}

func etcdOwners(o *operator) {
	p := o.withEtcd(3)
	p.kill(2)
	for procedure, owned := range map[string]node{
		"etcd.k3s.cattle.io/remove=true":               {status: "nodeInfo: {kubeletVersion: v1.34.1+k3s1}"},
		"etcd.rke2.cattle.io/remove=true":              {metadata: "annotations: {etcd.rke2.cattle.io/node-name: m3-1a2b3c4d}"},
		"talosctl --nodes SURVIVOR etcd remove-member": {status: "nodeInfo: {osImage: Talos (v1.11.0)}"},
		"delete machine.cluster.x-k8s.io cp-x":         {labels: controlPlaneRole, metadata: "annotations: {cluster.x-k8s.io/machine: cp-x}"},
		"OpenShift owns":                               {metadata: "annotations: {machine.openshift.io/machine: openshift-machine-api/cp-x}"},
	} {
		owned.name, owned.ready = "m3", "Unknown"
		o.addNodes(owned)
		o.fix("etcd-member m3"+applyLive+",no-snapshot", v1.OutcomeRefused, v1.CodeEtcdMemberDead).offers(v1.CodeEtcdMemberDead, "revive-member follow-owner").says(procedure)
		o.removeNodes()
	}
	// With no etcd pods, a missing Node says nothing about a member.
	o.fix("etcd-member m3", v1.OutcomeProblems, v1.CodeEtcdMemberDead).offers(v1.CodeEtcdMemberDead, "revive-member "+riskyRemovals)
	o.equal(p.listed(), "m1 m2 m3")
}

// stack gives the member a mirror pod, and a Node of another name with its address.
func (o *operator) stack(member *lab.EtcdMember, ready string) {
	address, err := url.Parse(member.PeerURL)
	o.must(err)
	o.addNodes(node{name: "cp-" + member.Name, ready: ready, since: time.Minute, labels: controlPlaneRole, status: "addresses: [{type: InternalIP, address: " + address.Hostname() + "}]"})
	o.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: etcd-%s, namespace: kube-system, labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}},
  spec: {nodeName: cp-%[1]s, containers: [{name: etcd, image: etcd, command: [etcd, "--advertise-client-urls=%s", --initial-advertise-peer-urls, %q]}]}}`, member.Name, member.ClientURL, member.PeerURL))
}

func (o *operator) unstack() {
	o.do("delete pods -n kube-system --all --force")
	o.do("delete configmap -n kube-system kubeadm-config --ignore-not-found")
	o.removeNodes()
}

func stackedEtcd(o *operator) {
	defer o.unstack()
	p := o.withEtcd(3)
	for _, member := range p.Members {
		o.stack(member, "True")
	}
	o.keepAlive("cp-m1", "cp-m2")
	p.kill(2)
	const riskless = "revive-member remove-member remove-member-without-snapshot(no-snapshot)"
	for _, each := range []struct {
		ready  string
		since  time.Duration
		offers string
	}{{"True", time.Hour, "revive-member " + riskyRemovals}, {"Unknown", 9 * time.Minute, "revive-member " + riskyRemovals}, {"Unknown", 11 * time.Minute, riskless}} {
		o.setReady("cp-m3", each.ready, each.since)
		o.equal(o.fix("etcd-member", v1.OutcomeProblems, v1.CodeEtcdMemberDead).offers(v1.CodeEtcdMemberDead, each.offers).Etcd.Members[2].Node, "cp-m3")
	}

	// A member that answers needs the risk, whatever its Node says.
	p.revive(2)
	o.fix("etcd-member cp-m3 --apply --yes", v1.OutcomeRefused, v1.CodeEtcdMemberHealthy).says("needs --accept-risk live-member")

	// The removal takes kubeadm's records of the member along.
	const read = "get configmap -n kube-system kubeadm-config -o jsonpath={.data.ClusterStatus}"
	const live, rest = "apiEndpoints:\n  cp-m1:\n    advertiseAddress: 192.0.2.1\n", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterStatus"
	status := live + "  m3:\n    advertiseAddress: 192.0.2.3\n" + rest
	o.do("create configmap -n kube-system kubeadm-config --from-literal", "ClusterStatus="+status)
	o.fix("etcd-member", v1.OutcomeHealthy)
	p.kill(2)
	repair := o.fix("etcd-member m3 --apply --yes", v1.OutcomeRepaired, v1.CodeEtcdMemberDead, v1.CodeEtcdJoinReplacement)
	o.equal(p.listed()+", "+o.changes(), "m1 m2, delete pods/etcd-m3, patch configmaps/kubeadm-config")
	o.equal(o.do(read), live+rest)
	o.flags = nil
	o.fix("undo "+repair.Run.ID+" --apply --yes", v1.OutcomeIncomplete, v1.CodeUndoable, v1.CodeNotUndoable, v1.CodeNotUndoable)
	o.equal(o.do(read), status)

	// Now etcd is clean, and the records are back. A mirror pod is stale only without its kubelet.
	o.flags = p.flags
	o.stack(p.Members[2], "True")
	o.setReady("cp-m3", "True", time.Hour)
	o.fix("etcd-member", v1.OutcomeProblems, v1.CodeStaleClusterStatus, v1.CodeEtcdJoinReplacement)
	o.setReady("cp-m3", "Unknown", time.Minute)
	o.fix("etcd-member --apply --yes", v1.OutcomeRepaired, v1.CodeStaleMirrorPod, v1.CodeStaleClusterStatus, v1.CodeEtcdJoinReplacement)
	o.equal(o.names("pods -n kube-system")+"\n"+o.do(read), "etcd-m1 etcd-m2\n"+live+rest)
}

func joinOrLeftover(o *operator) {
	defer o.unstack()
	p := o.withEtcd(1)
	o.stack(p.Members[0], "True")
	learner, _ := p.announce("new", "--learner")
	o.fix("etcd-member", v1.OutcomeProblems, v1.CodeEtcdLearnerLeftover).offers(v1.CodeEtcdLearnerLeftover, riskyRemovals)
	o.stack(learner, "False")
	o.fix("etcd-member"+applyLive, v1.OutcomeRefused, v1.CodeEtcdJoinUnderWay).offers(v1.CodeEtcdJoinUnderWay, "wait")
	o.setReady("cp-new", "Unknown", time.Minute)
	o.fix("etcd-member cp-new"+applyLive, v1.OutcomeRepaired, v1.CodeEtcdLearnerLeftover)
	o.equal(p.listed()+", "+o.changes(), "m1, delete pods/etcd-new")
}
