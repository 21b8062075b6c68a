package files

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const describedDate = `\w{3}, +\d\d +\w{3} +\d{4} +[\d:]{8} +[+-]\d{4}`

var nodeCondition = regexp.MustCompile(`^(\S+) +(True|False|Unknown) +(` + describedDate + `) +(` + describedDate + `) *(\S*) *(.*)$`)

func (d *described) node() *corev1.Node {
	fields, system := d.fields, d.fields.child("System Info")
	node := &corev1.Node{ObjectMeta: fields.metadata()}
	node.CreationTimestamp = fields.time("CreationTimestamp")
	node.Spec = corev1.NodeSpec{ProviderID: fields.text("ProviderID"), Unschedulable: fields.text("Unschedulable") == "true"}
	for _, words := range fields.list("Taints") {
		pair, effect, _ := strings.Cut(words, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	node.Status.Capacity, node.Status.Allocatable = fields.resources("Capacity"), fields.resources("Allocatable")
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		Architecture: system.text("Architecture"), OperatingSystem: system.text("Operating System"), KubeletVersion: system.text("Kubelet Version"),
	}
	for _, row := range fields.child("Conditions").under() {
		if match := nodeCondition.FindStringSubmatch(row.line); match != nil {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
				Type: corev1.NodeConditionType(match[1]), Status: corev1.ConditionStatus(match[2]),
				LastHeartbeatTime: describedTime(match[3]), LastTransitionTime: describedTime(match[4]), Reason: match[5], Message: match[6],
			})
		}
	}
	return node
}
