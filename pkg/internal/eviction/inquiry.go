package eviction

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/text"
)

var (
	eksContext  = regexp.MustCompile(`^arn:aws[\w-]*:eks:(?P<region>[\w-]+):\d+:cluster/(?P<name>[\w-]+)$|@(?P<name>[\w-]+)\.(?P<region>[\w-]+)\.eksctl\.io$`)
	ec2Host     = regexp.MustCompile(`^(ip-\d+-\d+-\d+-\d+|i-[0-9a-f]{17})(\.(ec2|[\w-]+\.compute)\.internal)?$`)
	ec2Instance = regexp.MustCompile(`^i-[0-9a-f]{8,17}`)
)

func isServiceAccount(user string) bool { return strings.HasPrefix(user, "system:serviceaccount:") }

func clipped(message string) string { return text.Clip(strings.TrimSpace(message)) }

func (a *analysis) instanceOf(node string) string {
	return cmp.Or(a.nodes[node].instance(), ec2Instance.FindString(node))
}

// eksCluster is the cluster's name and region, where the context's name gives them.
func (a *analysis) eksCluster() (name string, region []string, isEKS bool) {
	name = "CLUSTER"
	match := eksContext.FindStringSubmatch(a.Cluster.Name)
	if match != nil {
		name, region = match[2]+match[3], []string{"--region", match[1] + match[4]}
	}
	return name, region, match != nil || strings.Contains(a.Cluster.Version, "-eks-") || strings.Contains(a.Cluster.Server, ".eks.amazonaws.com")
}

// period is wide enough to hold a moment's causes. Without a moment it is the last day.
func (a *analysis) period(at evidence.Time) (from, until time.Time) {
	if printable(at).IsZero() {
		return a.Now.Add(-24 * time.Hour).UTC().Truncate(time.Hour), a.Now.Add(time.Hour).UTC().Truncate(time.Hour)
	}
	return at.Add(-removalSpan).UTC().Truncate(time.Minute), at.Add(cascadeSpan).UTC().Truncate(time.Minute)
}

func (a *analysis) ownCommand(about key, flags ...string) string {
	args := []string{"why-evicted"}
	if about.name != "" {
		args = append(args, strings.TrimPrefix(about.String(), kindPod+"/"))
	}
	if about.namespace != "" {
		args = append(args, "-n", about.namespace)
	}
	return a.Commands.Kubectl(append(args, flags...)...)
}

// auditInquiry is the same question again, with the audit log.
func (a *analysis) auditInquiry(l *life, at evidence.Time, question string) v1.Inquiry {
	question += " The audit log has that."
	if a.hasAuditLog {
		question += " The one that was given has not: add those of the other API servers, and older ones."
	}
	var flags []string
	if a.Offline {
		flags = append(flags, "--offline")
	}
	for _, file := range a.Files {
		if file != "-" {
			flags = append(flags, "--from", file)
		}
	}
	name, region, isEKS := a.eksCluster()
	if !isEKS {
		return v1.Inquiry{Question: question, Command: a.ownCommand(l.key, append(flags, "--from", "/var/log/kubernetes/audit")...)}
	}
	from, until := a.period(at)
	export := shell.Join(append([]string{
		"aws", "logs", "filter-log-events", "--log-group-name", "/aws/eks/" + name + "/cluster", "--log-stream-name-prefix", "kube-apiserver-audit",
		"--start-time", strconv.FormatInt(from.UnixMilli(), 10), "--end-time", strconv.FormatInt(until.UnixMilli(), 10), "--output", "json",
		"--filter-pattern", `{ $.verb != "get" && $.verb != "list" && $.verb != "watch" && $.objectRef.resource != "leases" }`,
	}, region...)...)
	return v1.Inquiry{Question: question, Command: export + " | " + a.ownCommand(l.key, append(flags, "--from", "-")...)}
}

// nodeInquiries ask the cloud where it is AWS, and otherwise the machine.
func (a *analysis) nodeInquiries(node string, at evidence.Time, question string) []v1.Inquiry {
	from, until := a.period(at)
	instance := ec2Instance.FindString(a.instanceOf(node))
	_, region, isEKS := a.eksCluster()
	if !isEKS && instance == "" && !ec2Host.MatchString(node) {
		return []v1.Inquiry{a.journalInquiry(node, at, question)}
	}
	filter := "StartTime>='" + from.Format(time.RFC3339) + "' && StartTime<='" + until.Format(time.RFC3339) + "'"
	attribute := "AttributeKey=EventName,AttributeValue=TerminateInstanceInAutoScalingGroup"
	if instance != "" {
		filter, attribute = "contains(Description,'"+instance+"')", "AttributeKey=ResourceName,AttributeValue="+instance
	}
	return []v1.Inquiry{{
		Question: question + " The group's activities tell Spot, zone rebalancing and health checks from a request.",
		Command: shell.Join(append([]string{
			"aws", "autoscaling", "describe-scaling-activities", "--include-deleted-groups", "--query", "Activities[?" + filter + "].[StartTime,Description,Cause]",
		}, region...)...),
	}, {
		Question: `If they say "a user request", CloudTrail names the role, which may be another cluster's autoscaler.`,
		Command: shell.Join(append([]string{
			"aws", "cloudtrail", "lookup-events", "--lookup-attributes", attribute, "--start-time", from.Format(time.RFC3339), "--end-time", until.Format(time.RFC3339),
		}, region...)...),
	}}
}

func (a *analysis) describeInquiry(l *life) v1.Inquiry {
	args := []string{"get", "pod", l.name, "-o", "yaml"}
	if l.namespace != "" {
		args = append(args, "-n", l.namespace)
	}
	return v1.Inquiry{Question: "What does its status say?", Command: a.Commands.Kubectl(args...)}
}

func (a *analysis) recordInquiry(about key) v1.Inquiry {
	return v1.Inquiry{Question: "Events last an hour. To catch the next one, leave this running:", Command: a.ownCommand(about, "--watch", "--record", "evidence.jsonl")}
}

func (a *analysis) journalInquiry(node string, at evidence.Time, question string) v1.Inquiry {
	const layout = "2006-01-02 15:04:05 UTC"
	from, until := a.period(at)
	return v1.Inquiry{
		Question: question + " Read the journal on " + cmp.Or(node, "the node") + ", or its provider's records if the machine is gone.",
		Command:  shell.Join("journalctl", "--since", from.Format(layout), "--until", until.Format(layout)),
	}
}
