package live

import (
	"context"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Cluster is a source.Cluster that runs.
type Cluster struct{ Connection *kube.Connection }

// Identify implements source.Cluster.
func (c Cluster) Identify(ctx context.Context) (v1.Cluster, error) {
	return New(c.Connection).Identify(ctx)
}

// NewSource implements source.Cluster.
func (c Cluster) NewSource() source.Source { return New(c.Connection) }

// Now implements source.Cluster.
func (c Cluster) Now() time.Time { return c.Connection.Now() }
