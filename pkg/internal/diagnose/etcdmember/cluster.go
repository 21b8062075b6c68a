package etcdmember

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/nodes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

func nodeRef(name string) v1.ObjectRef { return source.Nodes.Named("", name) }

func (d *diagnoser) subject() v1.ObjectRef {
	subject := v1.ObjectRef{APIVersion: v1.APIVersion, Kind: "EtcdCluster", Name: "etcd"}
	if d.cluster != nil {
		subject.UID = d.cluster.ID.String()
	}
	return subject
}

// etcdctl is a command that reaches a healthy member as this run does.
func (d *diagnoser) etcdctl(args ...shell.Word) string {
	survivors := d.cluster.Survivors(nil)
	route := etcd.Route{Endpoint: "ENDPOINT"}
	if len(survivors) > 0 {
		route = *survivors[0].Route
	}
	pod := route.Pod
	if pod == nil {
		return shell.Join(append([]shell.Word{"etcdctl", "--endpoints", shell.Value(route.Endpoint), "--cacert", "CA", "--cert", "CERT", "--key", "KEY"}, args...)...)
	}
	flags := []shell.Word{"etcdctl", "--endpoints", shell.Value(pod.Local), "--cacert", shell.Value(pod.CACert), "--cert", shell.Value(pod.Cert), "--key", shell.Value(pod.Key)}
	return d.Commands.On("exec", pod.Ref) + " -- " + shell.Join(append(flags, args...)...)
}

func (d *diagnoser) details() []string {
	unwell := lists.Filter(d.cluster.Members, func(member *etcd.Member) bool { return member.Detail != "" })
	return lists.Map(unwell, func(member *etcd.Member) string { return member.Label() + ": " + member.Detail })
}

func (d *diagnoser) silentVoters() []v1.ObjectRef {
	silent := lists.Filter(d.cluster.Members, func(member *etcd.Member) bool { return !member.IsLearner && !member.Answers() })
	return lists.Map(silent, (*etcd.Member).Ref)
}

// outOfReach keeps a firewall or a tunnel from passing for a lost quorum, whose cure would destroy a working cluster.
func (d *diagnoser) outOfReach() v1.Finding {
	return v1.Finding{
		ID: "etcd-reach", Code: v1.CodeEtcdOutOfReach, Severity: v1.SeverityWarning, Confidence: v1.Likely, Subject: d.subject(),
		Summary:  "etcd has a leader, and so a quorum, but too few members can be reached from here to judge any",
		Evidence: d.details(), Affected: d.silentVoters(),
		Remedies: []v1.Remedy{model.Manual(remedyInvestigate, "reach every member", v1.ManualStep{
			Text: "Run this command where every member's client address can be reached, with certificates that all of them accept.",
		})},
	}
}

func (d *diagnoser) quorumLost() v1.Finding {
	quorum := d.cluster.Quorum()
	return v1.Finding{
		ID: "etcd-quorum", Code: v1.CodeEtcdQuorumLost, Severity: v1.SeverityCritical, Confidence: v1.Proven, Subject: d.subject(),
		Summary:  fmt.Sprintf("etcd has lost its quorum: it needs %d healthy voters of %d, so no member can be removed", quorum.Needed, quorum.Voters),
		Evidence: d.details(), Affected: d.silentVoters(),
		Remedies: []v1.Remedy{
			model.Manual(remedyRevive, "bring enough members back, with their data",
				v1.ManualStep{Text: "Start their machines, and check that they reach each other's peer ports. This loses nothing."}),
			model.Manual(remedyRestore, "if they are gone for good, start a new cluster from a snapshot",
				v1.ManualStep{Text: "Stop every API server and every member, and copy each data folder somewhere safe."},
				d.restoration(),
				v1.ManualStep{Text: "Start that member on the new folder, then its API server, then join the others afresh. Avoid --force-new-cluster."}),
		},
	}
}

// restoration fits the release of the members that answer. Without any, it takes a current one.
func (d *diagnoser) restoration() v1.ManualStep {
	release := version.MajorMinor(3, 6)
	for _, member := range d.cluster.Members {
		if own, err := version.ParseGeneric(member.Status.Version); err == nil && own.LessThan(release) {
			release = own
		}
	}
	program, firstWithBump := "etcdutl", version.MustParseGeneric("3.5.10")
	if release.LessThan(version.MajorMinor(3, 5)) {
		program, firstWithBump = "etcdctl", version.MustParseGeneric("3.4.27")
	}
	step := v1.ManualStep{Text: "Restore on one survivor. With no snapshot, give its member/snap/db and add --skip-hash-check."}
	words := []shell.Word{shell.Value(program), "snapshot", "restore", "SNAPSHOT"}
	if release.AtLeast(firstWithBump) {
		words = append(words, "--bump-revision", "1000000000", "--mark-compacted")
	} else {
		step.Text += fmt.Sprintf(" etcd %s cannot raise the revision, so restart every controller and kubelet afterwards.", release)
	}
	step.Command = shell.Join(append(words,
		"--data-dir", "NEW-FOLDER", "--name", "NAME", "--initial-cluster", "NAME=PEER-URL", "--initial-advertise-peer-urls", "PEER-URL")...)
	return step
}

func (d *diagnoser) alarms() []v1.Finding {
	var findings []v1.Finding
	var raised []string
	for _, member := range d.cluster.Members {
		raised = append(raised, member.Alarms...)
	}
	for _, alarm := range lists.Unique(raised) {
		raisers := lists.Filter(d.cluster.Members, func(member *etcd.Member) bool { return slices.Contains(member.Alarms, alarm) })
		steps := []v1.ManualStep{{Text: "Remove the corrupt member, wipe its data and join it again."}}
		if alarm == "NOSPACE" {
			steps = []v1.ManualStep{
				{Text: "Find the current revision.", Command: d.etcdctl("endpoint", "status", "--write-out", "json")},
				{Text: "Drop the history before it.", Command: d.etcdctl("compact", "REVISION")},
				{
					Text:    "Give the space back. Each member pauses meanwhile, for longer than etcdctl waits by default.",
					Command: d.etcdctl("defrag", "--cluster", "--command-timeout", "10m"),
				},
				{Text: "If the database is still near its quota, delete what fills it and do this again, or raise --quota-backend-bytes."},
			}
		}
		steps = append(steps, v1.ManualStep{Text: "Clear the alarm.", Command: d.etcdctl("alarm", "disarm")})
		findings = append(findings, v1.Finding{
			ID: "etcd-alarm:" + alarm, Code: v1.CodeEtcdAlarm, Severity: v1.SeverityCritical, Confidence: v1.Proven, Subject: d.subject(),
			Summary:  fmt.Sprintf("etcd has the alarm %s, and refuses writes", alarm),
			Evidence: []string{"raised by " + text.All(lists.Map(raisers, (*etcd.Member).Label))}, Affected: lists.Map(raisers, (*etcd.Member).Ref),
			Remedies: []v1.Remedy{model.Manual(remedyClearAlarm, "remove the cause of the alarm, then clear it", steps...)},
		})
	}
	return findings
}

// replacement is the next step for an even number of voters, which tolerates
// no more failures than one voter fewer would.
func (d *diagnoser) replacement() []v1.Finding {
	quorum := d.cluster.Quorum()
	if quorum.Voters%2 == 1 || quorum.Live < len(d.cluster.Members) || (d.knowsNodes && nodes.OfEtcd(d.nodes, nil, "", d.Commands) != nil) {
		return nil
	}
	add := d.etcdctl("member", "add", "NAME", "--learner", "--peer-urls", "PEER-URL")
	steps := []v1.ManualStep{
		{Text: "Announce the new member, whose data folder must be empty.", Command: add},
		{Text: "Start it with the settings that this prints. Once it has caught up, make it a voter.", Command: d.etcdctl("member", "promote", "ID")},
		{Text: "Update each API server's --etcd-servers."},
	}
	if d.isStacked() {
		steps = []v1.ManualStep{
			{Text: "On a working control-plane node, get a certificate key.", Command: "kubeadm init phase upload-certs --upload-certs"},
			{Text: "There too, get the join command.", Command: "kubeadm token create --print-join-command --certificate-key KEY"},
			{Text: "Run that `kubeadm join ... --control-plane` on the new machine. An old one needs `kubeadm reset` first."},
			{Text: "Take the old machine out of the load balancer and DNS, and see what its Node left behind.", Command: d.Commands.Fix("node")},
		}
	}
	return []v1.Finding{{
		ID: "etcd-replacement", Code: v1.CodeEtcdJoinReplacement, Severity: v1.SeverityInfo, Confidence: v1.Proven, Subject: d.subject(),
		Summary:  fmt.Sprintf("etcd has %d voting members, and a further one would let it survive one more failure", quorum.Voters),
		Remedies: []v1.Remedy{model.Manual(remedyJoinReplacement, "join a replacement", steps...)},
	}}
}
