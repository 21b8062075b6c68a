// Package awscluster finds out what a cluster is to AWS: its instances, region, issuer and name.
package awscluster

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const discoveryPath = "/.well-known/openid-configuration"

// Cluster reads each thing once. It is safe for concurrent use.
type Cluster struct {
	From source.Source
	Gaps *source.Gaps
	AWS  *aws.Evidence
	// GivenName is --cluster-name.
	GivenName string

	nodes  memo.Value[Nodes]
	served memo.Value[served]
}

// Nodes are what the cluster's Nodes tell.
type Nodes struct {
	// ByInstance has each Node's name under its instance's ID.
	ByInstance map[string]string
	// Agentless has "Fargate" or "Windows" under the name of each Node on which the Pod Identity agent cannot run.
	Agentless map[string]string
	// Region is empty unless all agree.
	Region string
	// ClusterNames are from eksctl's label.
	ClusterNames []string
	IsComplete   bool
}

// Nodes reads them.
func (c *Cluster) Nodes(ctx context.Context) Nodes {
	return c.nodes.Get(func() Nodes {
		found := Nodes{ByInstance: map[string]string{}, Agentless: map[string]string{}}
		regions, names := sets.New[string](), sets.New[string]()
		err := source.Each(ctx, c.From, source.Query{Type: source.Nodes}, func(node *corev1.Node) {
			if instance := aws.InstanceIn(node.Spec.ProviderID); instance != "" {
				found.ByInstance[instance] = node.Name
			}
			if node.Labels["eks.amazonaws.com/compute-type"] == "fargate" {
				found.Agentless[node.Name] = "Fargate"
			} else if node.Labels[corev1.LabelOSStable] == string(corev1.Windows) {
				found.Agentless[node.Name] = "Windows"
			}
			regions.Insert(aws.RegionOf(node.Spec.ProviderID))
			names.Insert(node.Labels["alpha.eksctl.io/cluster-name"])
		})
		found.IsComplete = !c.Gaps.Add("nodes", err)
		found.Region = sole(sets.List(regions.Delete("")))
		found.ClusterNames = sets.List(names.Delete(""))
		return found
	})
}

// Place leaves the account open: a pod's role may be in another.
func (c *Cluster) Place(ctx context.Context) aws.Place { return aws.Place{Region: c.Nodes(ctx).Region} }

type served struct {
	Issuer string
	err    error
}

// ServedIssuer is the API server's own word. It is empty for the default, which AWS could not reach.
func (c *Cluster) ServedIssuer(ctx context.Context) (string, error) {
	found := c.served.Get(func() (s served) {
		s.err = source.Optional(c.From).Fetch(ctx, discoveryPath, &s)
		return s
	})
	if strings.Contains(found.Issuer, "//kubernetes.default") {
		return "", nil
	}
	return found.Issuer, found.err
}

// Issuer is that of the cluster's tokens. If it is empty, there is a gap.
func (c *Cluster) Issuer(ctx context.Context) string {
	issuer, err := c.ServedIssuer(ctx)
	if issuer != "" {
		return issuer
	}
	if name := cmp.Or(c.GivenName, sole(c.Nodes(ctx).ClusterNames)); name != "" {
		for _, cluster := range c.AWS.Clusters(ctx, c.Place(ctx), name).Value {
			if cluster.Name == name && cluster.Identity.OIDC.Issuer != "" {
				return cluster.Identity.OIDC.Issuer
			}
		}
	}
	reason := v1.GapUndecidable
	if errors.Is(err, source.ErrNotCaptured) {
		reason = v1.GapNotCaptured
	}
	why := "the API server names none that AWS could reach"
	if err != nil {
		why = text.Clip(err.Error())
	}
	c.Gaps.Note(v1.Gap{What: "the cluster's OIDC issuer", Reason: reason, Detail: why + "; with the right --cluster-name, EKS can tell it"})
	return ""
}

// Name is the cluster's in EKS, or empty.
func (c *Cluster) Name(ctx context.Context) string {
	if name := cmp.Or(c.GivenName, sole(c.Nodes(ctx).ClusterNames)); name != "" {
		return name
	}
	issuer, err := c.ServedIssuer(ctx)
	if len(c.AWS.Readers) > 0 && !source.IsAbsent(err) { // without AWS, it tells no name
		c.Gaps.Add("the cluster's OIDC issuer, which tells its name in EKS", err)
	}
	if issuer == "" {
		return ""
	}
	// Each caller says what it lacks without a name, so this read leaves no gap of its own.
	var names []string
	for _, cluster := range c.AWS.Evidence(&source.Gaps{}).Clusters(ctx, c.Place(ctx), "").Value {
		if cluster.Identity.OIDC.Issuer == issuer {
			names = append(names, cluster.Name)
		}
	}
	return sole(lists.Unique(names))
}

func sole(names []string) string {
	if len(names) != 1 {
		return ""
	}
	return names[0]
}
