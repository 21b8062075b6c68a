package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

var (
	eksContext  = regexp.MustCompile(`^arn:aws[\w-]*:eks:(?P<region>[\w-]+):\d+:cluster/(?P<name>[\w-]+)$|@(?P<name>[\w-]+)\.(?P<region>[\w-]+)\.eksctl\.io$`)
	ec2Host     = regexp.MustCompile(`^(ip-\d+-\d+-\d+-\d+|i-[0-9a-f]{17})(\.(ec2|[\w-]+\.compute)\.internal)?$`)
	ec2Instance = regexp.MustCompile(`^i-[0-9a-f]{8,17}`)
)

func isServiceAccount(user string) bool { return strings.HasPrefix(user, "system:serviceaccount:") }

func clipped(message string) string { return text.Clip(strings.TrimSpace(message)) }

func (a *analysis) instanceOf(node string) string {
	return cmp.Or(a.Nodes[node].Instance(), ec2Instance.FindString(node))
}

// eksCluster is the cluster's name and region, where the context's name gives them.
func (a *analysis) eksCluster() (name, region string, isEKS bool) {
	name = "CLUSTER"
	match := eksContext.FindStringSubmatch(a.Cluster.Name)
	if match != nil {
		name, region = match[2]+match[3], match[1]+match[4]
	}
	return name, region, match != nil || strings.Contains(a.Cluster.Version, "-eks-") || strings.Contains(a.Cluster.Server, ".eks.amazonaws.com")
}

// period is wide enough to hold a moment's causes. Without a moment it is the last day.
func (a *analysis) period(at evidence.Time) (from, until time.Time) {
	if printable(at).IsZero() {
		return a.Now.Add(-24 * time.Hour).UTC().Truncate(time.Hour), a.Now.Add(time.Hour).UTC().Truncate(time.Hour)
	}
	return at.Add(-facts.RemovalSpan).UTC().Truncate(time.Minute), at.Add(cascadeSpan).UTC().Truncate(time.Minute)
}

func (a *analysis) ownCommand(about facts.Key, flags ...shell.Word) string {
	args := []shell.Word{"why-evicted"}
	if about.Name != "" {
		args = append(args, shell.Value(strings.TrimPrefix(about.String(), facts.KindPod+"/")))
	}
	if about.Namespace != "" {
		args = append(args, "-n", shell.Value(about.Namespace))
	}
	return a.Commands.Kubectl(append(args, flags...)...)
}

// evidenceFlags give another run the same files.
func (a *analysis) evidenceFlags() (flags []shell.Word) {
	if a.Offline {
		flags = append(flags, "--offline")
	}
	for _, file := range a.Files {
		if file != "-" {
			flags = append(flags, "--from", shell.Value(file))
		}
	}
	return flags
}

// auditInquiry is the same question again, with the audit log.
func (a *analysis) auditInquiry(pod *podHistory, at evidence.Time, question string) v1.Inquiry {
	question += " The audit log has that."
	if a.HasAuditLog {
		question += " The one that was given has not: add those of the other API servers, and older ones."
	}
	flags := a.evidenceFlags()
	name, region, isEKS := a.eksCluster()
	if !isEKS {
		return v1.Inquiry{Question: question, Command: a.ownCommand(pod.Key, append(flags, "--from", "/var/log/kubernetes/audit")...)}
	}
	from, until := a.period(at)
	export := a.Cloud.AWS.CommandIn(aws.Place{Region: region},
		"logs", "filter-log-events", "--log-group-name", shell.Value("/aws/eks/"+name+"/cluster"), "--log-stream-name-prefix", "kube-apiserver-audit",
		"--start-time", shell.Value(strconv.FormatInt(from.UnixMilli(), 10)), "--end-time", shell.Value(strconv.FormatInt(until.UnixMilli(), 10)), "--output", "json",
		"--filter-pattern", `{ $.verb != "get" && $.verb != "list" && $.verb != "watch" && $.objectRef.resource != "leases" }`)
	return v1.Inquiry{Question: question, Command: export + " | " + a.ownCommand(pod.Key, append(flags, "--from", "-")...)}
}

func (a *analysis) isOnAWS(node string) bool {
	_, _, isEKS := a.eksCluster()
	return isEKS || ec2Instance.MatchString(a.instanceOf(node)) || ec2Host.MatchString(node)
}

// nodeInquiries ask the cloud where it is AWS and may know more, and otherwise the machine.
func (a *analysis) nodeInquiries(node string, at evidence.Time, question string) []v1.Inquiry {
	if !a.isOnAWS(node) || (a.records.hasActivities && a.records.hasTrail) {
		return []v1.Inquiry{a.journalInquiry(node, at, question)}
	}
	return []v1.Inquiry{
		a.cloudInquiry(node, question+
			" AWS's scaling activities and CloudTrail tell Spot, zone rebalancing, a health check, a person and an autoscaler apart.", "--aws"),
	}
}

// cloudInquiry is about the node, with this run's evidence and more.
func (a *analysis) cloudInquiry(node, question string, flags ...shell.Word) v1.Inquiry {
	if slices.Contains(a.Files, "-") {
		flags = append([]shell.Word{"--from", "-"}, flags...)
	}
	return v1.Inquiry{Question: question, Command: a.ownCommand(facts.NodeKey(node), append(a.evidenceFlags(), flags...)...)}
}

func (a *analysis) describeInquiry(pod *podHistory) v1.Inquiry {
	args := []shell.Word{"get", "pod", shell.Value(pod.Name), "-o", "yaml"}
	if pod.Namespace != "" {
		args = append(args, "-n", shell.Value(pod.Namespace))
	}
	return v1.Inquiry{Question: "What does its status say?", Command: a.Commands.Kubectl(args...)}
}

func (a *analysis) recordInquiry(about facts.Key) v1.Inquiry {
	return v1.Inquiry{
		Question: "Events last an hour. To catch the next one, leave this running:",
		Command:  a.ownCommand(about, "--watch", "--record", "evidence.jsonl"),
	}
}

func (a *analysis) journalInquiry(node string, at evidence.Time, question string) v1.Inquiry {
	const layout = "2006-01-02 15:04:05 UTC"
	from, until := a.period(at)
	return v1.Inquiry{
		Question: question + " Read the journal on " + cmp.Or(node, "the node") + ", or its provider's records if the machine is gone.",
		Command:  shell.Join("journalctl", "--since", shell.Value(from.Format(layout)), "--until", shell.Value(until.Format(layout))),
	}
}
