package main

import "github.com/kubectl-fix/kubectl-fix/hack/internal/lab"

type demo struct {
	name, symptom string
	play          func(*shell)
	// release is empty unless the current one cannot show it.
	release string
}

// demos starts with the default.
var demos = []demo{
	{name: "stuck-namespace", symptom: "A namespace never finishes deleting", play: stuckNamespace},
	{name: "old-metrics-server", symptom: "An operator crash-loops, and it is not its fault", play: oldMetricsServer},
	{name: "pending-resource", symptom: "A custom resource stays Pending", play: pendingResource},
	{name: "vanished-node", symptom: "A pod lands on a node that has just gone", play: vanishedNode},
	{name: "deleted-node", symptom: "A job goes on running after its Node is deleted", play: deletedNode},
	{name: "lost-instance", symptom: "A long training job restarts now and then", play: lostInstance},
	{name: "dead-control-plane", symptom: "A dead control-plane node cannot be replaced", play: deadControlPlane},
	{name: "rebooted-node", symptom: "A rebooted node never rejoins", play: rebootedNode},
	{name: "bad-node", symptom: "A rolling update hangs", play: badNode},
	{name: "autoscaler-too-new", symptom: "cluster-autoscaler crash-loops with an error", play: autoscalerTooNew, release: lab.Old},
	{name: "autoscaler-untrusted", symptom: "cluster-autoscaler crash-loops with no visible error", play: autoscalerUntrusted},
	{name: "rival-autoscaler", symptom: "Jobs die after about 15 minutes", play: rivalAutoscaler},
}

// forKubelets is said by each demo that has pods.
const forKubelets = "No container runs here: the demo writes the status and the log of each pod in its kubelet's place."
