package machines_test

import (
	"cmp"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// withClusterStatus is a release whose kubeadm still keeps that list.
const withClusterStatus = "1.20.3"

var release = flag.String("release", "", "the Kubernetes release for TestOnKubeadm, in place of the current one")

// admin is the administrator of a kubeadm cluster.
type admin struct {
	*user
	*lab.Kubeadm
}

func adminOf(t *testing.T, cluster *lab.Kubeadm) *admin {
	return &admin{newUser(t, func(args ...string) *exec.Cmd { return cluster.Command(t.Context(), "kubectl", args...) }), cluster}
}

func (a *admin) join(host int, asWorker bool) {
	a.Helper()
	_, err := a.Join(a.Context(), host, asWorker)
	a.must(err)
	a.awaitReadiness(host, "True")
}

func (a *admin) awaitReadiness(host int, status string) {
	a.Helper()
	a.await(fmt.Sprintf(`get node host%d -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`, host), status)
}

func (a *admin) on(host int, line string) string {
	a.Helper()
	output, err := a.On(a.Context(), host, strings.Fields(line)...)
	a.must(err)
	return output
}

func (a *admin) etcdctl(line string) string {
	a.Helper()
	const pki = "/etc/kubernetes/pki/etcd/"
	return a.on(1, "etcdctl --cacert "+pki+"ca.crt --cert "+pki+"server.crt --key "+pki+"server.key "+line)
}

func (a *admin) members() string { return namesIn(a.etcdctl("member list")) }

func (a *admin) changes() string { return a.writes(a.AuditLog(), "kubernetes-admin") }

// growTo3 returns once all three members are in their pods.
func (a *admin) growTo3() *report {
	a.join(2, false)
	a.join(3, false)
	a.await("get pods -n kube-system -l component=etcd -o jsonpath={.items[*].status.phase}", "Running Running Running")
	return a.soon("etcd-member", v1.OutcomeHealthy)
}

// workload runs the script on the Nodes that have a label of its name. The machine's /var/lib/flags is in it as /flags.
func workload(kind, name, script string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {
  nodeSelector: {%[2]s: here}, terminationGracePeriodSeconds: 1, volumes: [{name: flags, hostPath: {path: /var/lib/flags, type: DirectoryOrCreate}}],
  tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}, {key: node-role.kubernetes.io/master, operator: Exists}],
  containers: [{name: app, image: %q, command: [sh, -c, %q], volumeMounts: [{name: flags, mountPath: /flags}]}]}}}}`, kind, name, lab.Busybox, script)
}

// runOn starts a workload on one host.
func (a *admin) runOn(host, kind, name, script string) {
	a.do("label node " + host + " " + name + "=here")
	a.apply(workload(kind, name, script))
	a.awaitPods(name, "Running "+host)
}

func (a *admin) awaitPods(name, phasesAndHosts string) {
	a.Helper()
	a.await("get pods -l app="+name+" --sort-by .spec.nodeName -o jsonpath={.items[*]['status.phase','spec.nodeName']}", phasesAndHosts)
}

const idle = "sleep 9999"

// TestOnKubeadm has control planes on hosts 1 to 3. Host 3 loses power and host 4 replaces it, while the worker on host 5 goes bad.
func TestOnKubeadm(t *testing.T) {
	cluster := lab.KubeadmForTest(t, cmp.Or(*release, lab.Current))
	a := adminOf(t, cluster)
	var healthy *report
	together(t, map[string]func(*testing.T){
		"control planes join": func(t *testing.T) { healthy = adminOf(t, cluster).growTo3() },
		"worker joins":        func(t *testing.T) { adminOf(t, cluster).join(5, true) },
	})
	if t.Failed() {
		return
	}
	a.do("create configmap before --from-literal data=intact")
	a.runOn("host3", "StatefulSet", "db", idle)
	a.runOn("host3", "DaemonSet", "agent", idle)
	a.do("label node host2 db=here")
	t.Run("while all is well", func(t *testing.T) { whileAllIsWell(adminOf(t, cluster)) })

	id := healthy.Etcd.Members[2].ID
	a.etcdctl("--endpoints " + strings.Join(slices.Concat(healthy.Etcd.Members[0].ClientURLs, healthy.Etcd.Members[1].ClientURLs, healthy.Etcd.Members[2].ClientURLs), ",") + " move-leader " + id)
	if !a.fix("etcd-member", v1.OutcomeHealthy).Etcd.Members[2].Leader {
		t.Fatal("host 3 does not lead")
	}
	a.must(a.PowerOff(t.Context(), 3))
	together(t, map[string]func(*testing.T){
		"a replacement cannot join": func(t *testing.T) {
			if output, err := cluster.Join(t.Context(), 4, false); err == nil || !strings.Contains(output, "error execution phase check-etcd") {
				t.Errorf("%v\n%s", err, output)
			}
		},
		"dead node": func(t *testing.T) { deadNode(adminOf(t, cluster)) },
		"bad node":  func(t *testing.T) { badNode(adminOf(t, cluster)) },
	})

	a.screen("etcd-member")
	a.fix("etcd-member --apply --yes", v1.OutcomeRefused, v1.CodeEtcdMemberDead).says("its target to be named (host3)", "its Node has been deleted")
	repair := a.fix("etcd-member host3 --apply --yes", v1.OutcomeRepaired, v1.CodeEtcdMemberDead, v1.CodeEtcdJoinReplacement).says("kubeadm token create", "on node/host1")
	a.equal(a.members(), "host1 host2")
	together(t, map[string]func(*testing.T){
		"the replacement joins": func(t *testing.T) { adminOf(t, cluster).join(4, false) },
		"the snapshot restores": func(t *testing.T) {
			a := adminOf(t, cluster)
			a.on(1, "cp "+snapshotOf(repair)+" /var/log/snapshot.db")
			a.contains(restored(t, cluster.Release, filepath.Join(a.Logs(1), "snapshot.db"), "/registry/configmaps/default/before"), "intact")
		},
	})
	a.equal(a.members(), "host1 host2 host4")
	a.equal(a.do("get configmap before -o jsonpath={.data.data}"), "intact")
	a.soon("etcd-member", v1.OutcomeHealthy)
	a.fix("etcd-member host3 --apply --yes", v1.OutcomeAbsent)
	a.soon("node host3", v1.OutcomeAbsent)
}

func whileAllIsWell(a *admin) {
	a.fix("node", v1.OutcomeHealthy)
	a.fix("node host3 --apply --yes --accept-risk node-is-off --remedy delete-node", v1.OutcomeHealthy)
	a.fix("etcd-member host3 --apply --yes", v1.OutcomeRefused, v1.CodeEtcdMemberHealthy).offers(v1.CodeEtcdMemberHealthy, "retire "+riskyRemovals)
	a.fix("etcd-member host9 --apply --yes", v1.OutcomeAbsent).says("etcd has no member host9")

	a.do("create clusterrole reader --verb get,list --resource nodes,pods,namespaces,configmaps,leases")
	a.do("create clusterrolebinding reader --clusterrole reader --user reader")
	a.soon("etcd-member host3 --as reader"+applyLive, v1.OutcomeInconclusive).says(`"reason": "forbidden"`, `resource \"pods/exec\"`)
	a.contains(a.screen("etcd-member --as reader"), "forbidden: etcd, through pods/exec in kube-system")

	// Without the kubelet's word on free space, no snapshot is put on its disk.
	a.do("create clusterrole exec --verb get,create --resource pods/exec")
	a.do("create clusterrolebinding exec --clusterrole exec --user reader")
	a.soon("etcd-member host3 --as reader"+applyLive, v1.OutcomeRefused, v1.CodeEtcdMemberHealthy).says("nodes/proxy", "needs --accept-risk no-snapshot")
	a.equal(a.members()+a.changes(), "host1 host2 host3")
}

func deadNode(a *admin) {
	a.soon("etcd-member host3 --apply --yes", v1.OutcomeRefused, v1.CodeEtcdMemberDead).says("needs --accept-risk live-member")
	a.awaitReadiness(3, "Unknown")
	a.screen("node host3")
	a.fix("node host3 --apply --yes", v1.OutcomeRefused, v1.CodeNodeSilent, v1.CodeEtcdMemberDead).says("needs --accept-risk node-is-off", "kubectl fix etcd-member")
	a.awaitPods("db", "Running host3")

	// The member is a problem that this command leaves to the other.
	release := a.fix("node host3 --apply --yes --accept-risk node-is-off", v1.OutcomeIncomplete, v1.CodeNodeSilent, v1.CodeEtcdMemberDead)
	a.equal(string(release.finding(v1.CodeNodeSilent).Result), "repaired")
	a.awaitPods("db", "Running host2")
	a.fix("node host3 --apply --yes --accept-risk node-is-off --remedy delete-node", v1.OutcomeIncomplete, v1.CodeNodeOutOfService, v1.CodeEtcdMemberDead)
	a.fix("node host3", v1.OutcomeProblems, v1.CodeEtcdMemberDead)
}

// badNode fails a new pod where an older one still serves. Then its owner deletes the Node.
func badNode(a *admin) {
	const fussy = "test ! -e /flags/bad && " + idle
	a.runOn("host5", "Deployment", "older", fussy)
	a.runOn("host1", "Deployment", "web", fussy)
	a.on(5, "touch /var/lib/flags/bad")
	a.do("label node host1 web-")
	a.do("label node host5 web=here")
	a.do("scale deployment web --replicas 2")
	a.soon("node host5", v1.OutcomeProblems, v1.CodeNodeFailsPods)
	a.do("label node host1 web=here")
	a.screen("node host5")
	a.soon("node host5 --apply --yes", v1.OutcomeRepaired, v1.CodeNodeFailsPods)
	a.awaitPods("web", "Running Running host1 host1")
	a.awaitPods("older", "Running host5")
	a.equal(a.do("get node host5 -o jsonpath={.spec.unschedulable}"), "true")

	a.do("delete node host5")
	a.fix("node host5", v1.OutcomeProblems, v1.CodeNodeDeletedWithPods).says("deleting a Node drains nothing")
	log := " --from " + filepath.Join(a.Logs(5), "kubelet.log")
	a.soon("node host5"+log, v1.OutcomeProblems, v1.CodeNodeDeletedButAlive, v1.CodeNodeCannotRegister).says("a kubelet registers only when it starts", "kubelet.log:")
	a.screen("node host5" + log)
	// The remedy that it prints.
	a.on(5, "kill "+a.on(5, "pgrep -x kubelet"))
	a.soon("node host5"+log, v1.OutcomeHealthy)
}

// TestOnOldKubeadm also runs etcdctl 3.4 in a pod, and releases a pod where Kubernetes ignores the taint.
func TestOnOldKubeadm(t *testing.T) {
	a := adminOf(t, lab.KubeadmForTest(t, withClusterStatus))
	a.growTo3()
	a.runOn("host3", "StatefulSet", "db", idle)
	a.do("label node host2 db=here")
	status := func() string {
		return a.do("get configmap kubeadm-config -n kube-system -o jsonpath={.data.ClusterStatus}")
	}
	before := status()
	a.contains(before, "host3:")

	a.must(a.PowerOff(t.Context(), 3))
	a.awaitReadiness(3, "Unknown")
	a.screen("etcd-member host3")
	a.fix("etcd-member host3"+applyLive, v1.OutcomeRepaired, v1.CodeEtcdMemberDead, v1.CodeEtcdJoinReplacement).says("The snapshot is")
	a.equal(a.members(), "host1 host2")
	a.equal(status(), strings.Replace(before, "  host3:\n    advertiseAddress: 10.77.0.13\n    bindPort: 6443\n", "", 1))
	a.equal(a.changes(), "delete pods/etcd-host3, patch configmaps/kubeadm-config")

	a.fix("node host3 --apply --yes --accept-risk node-is-off", v1.OutcomeRepaired, v1.CodeNodeSilent).offers(v1.CodeNodeSilent, "revive-node release-pods(node-is-off) delete-node(node-is-off)")
	a.awaitPods("db", "Running host2")

	// This is what is left if the member is removed by hand.
	a.do("patch configmap kubeadm-config -n kube-system -p", fmt.Sprintf(`{"data":{"ClusterStatus":%q}}`, before))
	a.fix("etcd-member --apply --yes", v1.OutcomeRepaired, v1.CodeStaleClusterStatus, v1.CodeEtcdJoinReplacement)
	if strings.Contains(status(), "host3") {
		t.Error(status())
	}
}
