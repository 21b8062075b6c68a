package source

import (
	"context"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// Cluster is what a run reads: a running cluster, or a stored one.
type Cluster interface {
	// Identify says which cluster it is, and fails if it cannot be read at all.
	Identify(ctx context.Context) (v1.Cluster, error)
	// NewSource returns a source that remembers nothing of earlier reads.
	NewSource() Source
	// Now is the time by the cluster's clock.
	Now() time.Time
}
