package explain

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

var (
	gkeContext  = regexp.MustCompile(`^gke_([^_]+)_([^_]+)_([^_]+)$`)
	gkeNode     = regexp.MustCompile(`^gk[e3]-(.+)-[0-9a-f]{8}-[0-9a-z]{4}$`)
	gceProvider = regexp.MustCompile(`^gce://([^/]+)/`)
	aksNode     = regexp.MustCompile(`^aks-[a-z0-9]+-\d{8}-`)
	// aksNodeGroup is the default name of the nodes' resource group: the cluster's own group, its name and its region.
	aksNodeGroup = regexp.MustCompile(`^MC_([^_]+)_([^_]+)_[^_]+$`)
)

const aksGroupLabel = "kubernetes.azure.com/cluster"

// platform is the service that runs the cluster, with as many of its names as anything tells. It is zero for any other cluster.
func (a *analysis) platform() evidence.Cluster {
	if a.hosting != nil {
		return *a.hosting
	}
	signs := append([]evidence.Cluster{a.platformOfContext()}, a.Clusters[:min(len(a.Clusters), 1)]...)
	for _, node := range slices.Concat(slices.Sorted(maps.Keys(a.Nodes)), a.nodeNames(), slices.Sorted(maps.Keys(a.byNode)), []string{a.Target.Name}) {
		signs = append(signs, a.platformOfNode(node))
	}
	var all evidence.Cluster
	for _, sign := range signs {
		if all.Platform = cmp.Or(all.Platform, sign.Platform); sign.Platform == all.Platform {
			all.Account, all.Location, all.Name = cmp.Or(all.Account, sign.Account), cmp.Or(all.Location, sign.Location), cmp.Or(all.Name, sign.Name)
		}
	}
	a.hosting = &all
	return all
}

func (a *analysis) platformOfContext() evidence.Cluster {
	cluster := a.Cluster
	if match := gkeContext.FindStringSubmatch(cluster.Name); match != nil {
		return evidence.Cluster{Platform: evidence.GKE, Account: match[1], Location: match[2], Name: match[3]}
	}
	if match := eksContext.FindStringSubmatch(cluster.Name); match != nil {
		return evidence.Cluster{Platform: evidence.EKS, Location: match[1] + match[4], Name: match[2] + match[3]}
	}
	switch {
	case strings.Contains(cluster.Version, "-eks-") || strings.Contains(cluster.Server, ".eks.amazonaws.com"):
		return evidence.Cluster{Platform: evidence.EKS}
	case strings.Contains(cluster.Version, "-gke."):
		return evidence.Cluster{Platform: evidence.GKE}
	case strings.Contains(cluster.Server, ".azmk8s.io"):
		return evidence.Cluster{Platform: evidence.AKS}
	}
	return evidence.Cluster{}
}

// platformOfNode needs a sign of the service itself: a cluster that somebody built on the same cloud has its own logs.
func (a *analysis) platformOfNode(name string) (cluster evidence.Cluster) {
	var labels map[string]string
	var provider string
	if record := a.Nodes[name]; record != nil {
		labels, provider = record.Labels, record.ProviderID
	}
	switch {
	case gkeNode.MatchString(name) || labels["cloud.google.com/gke-nodepool"] != "":
		cluster.Platform = evidence.GKE
		if match := gceProvider.FindStringSubmatch(provider); match != nil {
			cluster.Account = match[1]
		}
	case aksNode.MatchString(name) || labels[aksGroupLabel] != "":
		cluster.Platform = evidence.AKS
		if match := aksNodeGroup.FindStringSubmatch(labels[aksGroupLabel]); match != nil {
			cluster.Account, cluster.Name = match[1], match[2]
		}
	case labels["eks.amazonaws.com/nodegroup"] != "" || labels["eks.amazonaws.com/compute-type"] != "" || labels["alpha.eksctl.io/cluster-name"] != "":
		cluster = evidence.Cluster{Platform: evidence.EKS, Location: aws.RegionOf(provider), Name: labels["alpha.eksctl.io/cluster-name"]}
	}
	return cluster
}

// auditExport prints the platform's audit log of a namespace, which may be empty, and of the nodes. Its hint says what is left to fill in.
func (a *analysis) auditExport(namespace string, at evidence.Time) (command, hint string) {
	from, until := a.period(at)
	switch cluster := a.platform(); cluster.Platform {
	case evidence.EKS:
		return a.Cloud.AWS.CommandIn(aws.Place{Region: cluster.Location},
			"logs", "filter-log-events", "--log-group-name", shell.Value("/aws/eks/"+cmp.Or(cluster.Name, "CLUSTER")+"/cluster"), "--log-stream-name-prefix", "kube-apiserver-audit",
			"--start-time", shell.Value(strconv.FormatInt(from.UnixMilli(), 10)), "--end-time", shell.Value(strconv.FormatInt(until.UnixMilli(), 10)), "--output", "json",
			"--filter-pattern", `{ $.verb != "get" && $.verb != "list" && $.verb != "watch" && $.objectRef.resource != "leases" }`), ""
	case evidence.GKE:
		return loggingRead(cluster, gkeTerms(cluster, namespace), from, until), ""
	case evidence.AKS:
		return analyticsQuery(cluster, namespace, from, until),
			" WORKSPACE is the ID of the Log Analytics workspace in the cluster's diagnostic settings, which must send kube-audit or kube-audit-admin."
	}
	return "", ""
}

// gkeTerms also ask for the events, which Cloud Logging keeps long after the cluster has dropped them.
func gkeTerms(cluster evidence.Cluster, namespace string) []string {
	requests := `resource.type="k8s_cluster" AND log_id("cloudaudit.googleapis.com/activity") AND NOT protoPayload.resourceName:"/leases/"`
	if namespace != "" {
		requests += fmt.Sprintf(` AND protoPayload.resourceName:(%q OR "core/v1/nodes/")`, "/namespaces/"+namespace)
	}
	terms := []string{`((` + requests + `) OR log_id("events"))`}
	if cluster.Name != "" {
		terms = append(terms, fmt.Sprintf("resource.labels.cluster_name=%q", cluster.Name))
	}
	if cluster.Location != "" {
		terms = append(terms, fmt.Sprintf("resource.labels.location=%q", cluster.Location))
	}
	return terms
}

func loggingRead(cluster evidence.Cluster, terms []string, from, until time.Time) string {
	terms = append(terms, fmt.Sprintf("timestamp>=%q", from.Format(time.RFC3339)), fmt.Sprintf("timestamp<=%q", until.Format(time.RFC3339)))
	words := []shell.Word{"gcloud", "logging", "read", shell.Value(strings.Join(terms, " AND ")), "--format", "json"}
	if cluster.Account != "" {
		words = append(words, "--project", shell.Value(cluster.Account))
	}
	return shell.Join(words...)
}

// analyticsQuery asks both the tables of AKS itself and the older AzureDiagnostics, as a cluster fills only one sort.
func analyticsQuery(cluster evidence.Cluster, namespace string, from, until time.Time) string {
	own := `union isfuzzy=true AKSAudit, AKSAuditAdmin | where Verb !in ("get", "list", "watch") and ObjectRef.resource != "leases"`
	older := `AzureDiagnostics | where Category startswith "kube-audit" | project TimeGenerated, _ResourceId, log_s = column_ifexists("log_s", "")`
	if namespace != "" {
		own += fmt.Sprintf(` and RequestUri has_any (%q, "nodes")`, namespace)
		older += fmt.Sprintf(` | where log_s has_any (%q, "nodes")`, namespace)
	}
	query := fmt.Sprintf("union isfuzzy=true (%s), (%s) | where TimeGenerated between (datetime(%s) .. datetime(%s))",
		own, older, from.Format(time.RFC3339), until.Format(time.RFC3339))
	if cluster.Name != "" {
		query += fmt.Sprintf(" | where _ResourceId endswith %q", "/managedclusters/"+cluster.Name)
	}
	return shell.Join("az", "monitor", "log-analytics", "query", "--workspace", "WORKSPACE", "--analytics-query", shell.Value(query), "-o", "json")
}

// machineExport prints what Google Cloud or Azure has recorded of a node's machine. It is empty elsewhere.
func (a *analysis) machineExport(node string, at evidence.Time) (command, hint string) {
	from, until := a.period(at)
	switch cluster := a.platform(); {
	case node == "":
	case cluster.Platform == evidence.GKE:
		about := fmt.Sprintf("(protoPayload.resourceName:(%q OR %q) OR jsonPayload.decision.scaleDown.nodesToBeRemoved.node.name=%q)",
			"/instances/"+node, "core/v1/nodes/"+node, node)
		return loggingRead(cluster, []string{about}, from, until), " Cloud Logging tells preemption, maintenance, an upgrade, auto-repair, the autoscaler and a person apart."
	case cluster.Platform == evidence.AKS:
		words := []shell.Word{"az", "monitor", "activity-log", "list", "--start-time", shell.Value(from.Format(time.RFC3339)), "--end-time", shell.Value(until.Format(time.RFC3339))}
		return shell.Join(append(words, "--max-events", "10000", "-o", "json")...), " Azure's activity log tells a Spot eviction, an upgrade and a person apart."
	}
	return "", ""
}

// mixedClusters is a note if the audit log is of several clusters, or else empty.
func (a *analysis) mixedClusters() []string {
	names := lists.Unique(lists.Map(a.Clusters, func(cluster evidence.Cluster) string { return cluster.Name }))
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) < 2 {
		return nil
	}
	slices.Sort(names)
	return []string{"The audit log is of several clusters: " + text.Some(names) + ". Objects of the same name were taken for one. Export one cluster's log."}
}
