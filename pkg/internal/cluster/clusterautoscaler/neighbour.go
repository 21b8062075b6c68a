package clusterautoscaler

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/awscluster"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/events"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Neighbour is another cluster, which may share this one's AWS account.
type Neighbour struct {
	source.Other
	Nodes awscluster.Nodes
	// Issuer is filled in by ReadIssuers, and may stay empty.
	Issuer      string
	Autoscalers []Traced
	// IdentityErr is why it could not be told apart from this cluster, or nil.
	IdentityErr error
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
		isSame, err := isSameCluster(ctx, own, others[i].Source)
		if isSame {
			failures[i] = fmt.Errorf("--other-context %s is this same cluster", others[i].Name)
			return
		}
		theirs := &source.Gaps{}
		neighbours[i] = visit(ctx, others[i], theirs)
		neighbours[i].IdentityErr = err
		for _, gap := range theirs.List() {
			gap.What = fmt.Sprintf("context %s: %s", others[i].Name, gap.What)
			gaps.Note(gap)
		}
	})
	return neighbours, errors.Join(failures...)
}

// ReadIssuers fills in each neighbour's issuer. That only puts a name to a caller, so a failure is no gap.
func ReadIssuers(ctx context.Context, neighbours []Neighbour) {
	parallel.Each(len(neighbours), func(i int) {
		cluster := &awscluster.Cluster{From: neighbours[i].Source}
		neighbours[i].Issuer, _ = cluster.ServedIssuer(ctx)
	})
}

func isSameCluster(ctx context.Context, own, other source.Source) (bool, error) {
	ownUID, err := uidOf(ctx, own)
	if ownUID == "" {
		return false, err
	}
	otherUID, err := uidOf(ctx, other)
	return ownUID == otherUID, err
}

func uidOf(ctx context.Context, from source.Source) (string, error) {
	ref := source.Namespaces.Named("", metav1.NamespaceSystem)
	namespace, err := source.Get[metav1.PartialObjectMetadata](ctx, source.Optional(from), ref)
	if err != nil {
		return "", err
	}
	return string(namespace.UID), nil
}

func visit(ctx context.Context, other source.Other, gaps *source.Gaps) Neighbour {
	cluster := &awscluster.Cluster{From: other.Source, Gaps: gaps}
	n := Neighbour{Other: other, Nodes: cluster.Nodes(ctx)}
	for _, installation := range Find(ctx, other.Source, workload.NewInventory(other.Source, gaps), gaps, "") {
		if !installation.IsOnAWS() {
			continue
		}
		traces := installation.Traces(ctx, other.Source, events.NewIndex(other.Source, gaps), gaps)
		if installation.Discovery().IsUnscoped() {
			traces.ReadLog(ctx, other.Source, gaps, installation)
		}
		n.Autoscalers = append(n.Autoscalers, Traced{installation, traces, installation.Place(n.Nodes.Region)})
	}
	return n
}
