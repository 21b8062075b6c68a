package clusterautoscaler

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/awscluster"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Neighbour is another cluster, which may share this one's AWS account.
type Neighbour struct {
	source.Other
	Nodes awscluster.Nodes
	// Issuer may be empty.
	Issuer      string
	Autoscalers []Traced
}

// Traced is an autoscaler on AWS, with its traces.
type Traced struct {
	*Installation
	Traces
	Place aws.Place
}

// Visit reads the other clusters. It fails if one of them is this one, whose own autoscaler would pass for foreign.
func Visit(ctx context.Context, own source.Source, others []source.Other, gaps *source.Gaps) ([]Neighbour, error) {
	neighbours, failures := make([]Neighbour, len(others)), make([]error, len(others))
	parallel.Each(len(others), func(i int) {
		if uid := uidOf(ctx, own); uid != "" && uid == uidOf(ctx, others[i].Source) {
			failures[i] = fmt.Errorf("--other-context %s is this same cluster", others[i].Name)
			return
		}
		theirs := &source.Gaps{}
		neighbours[i] = visit(ctx, others[i], theirs)
		for _, gap := range theirs.List() {
			gap.What = fmt.Sprintf("context %s: %s", others[i].Name, gap.What)
			gaps.Note(gap)
		}
	})
	return neighbours, errors.Join(failures...)
}

func uidOf(ctx context.Context, from source.Source) string {
	namespace, err := source.Get[metav1.PartialObjectMetadata](ctx, source.Optional(from), source.Namespaces.Named("", metav1.NamespaceSystem))
	if err != nil {
		return ""
	}
	return string(namespace.UID)
}

func visit(ctx context.Context, other source.Other, gaps *source.Gaps) Neighbour {
	cluster := &awscluster.Cluster{From: other.Source, Gaps: gaps}
	n := Neighbour{Other: other, Nodes: cluster.Nodes(ctx)}
	n.Issuer, _ = cluster.ServedIssuer(ctx) // it only puts a name to a caller
	for _, installation := range Find(ctx, other.Source, workload.NewInventory(other.Source, gaps), gaps, "") {
		if !installation.IsOnAWS() {
			continue
		}
		traces := installation.Traces(ctx, other.Source, gaps)
		if installation.Discovery().IsUnscoped() {
			traces.ReadLog(ctx, other.Source, gaps, installation)
		}
		n.Autoscalers = append(n.Autoscalers, Traced{installation, traces, installation.Place(n.Nodes.Region)})
	}
	return n
}
