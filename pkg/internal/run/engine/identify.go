package engine

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/live"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

func (j *Job) identify(ctx context.Context) error {
	ctx, cancel := j.bounded(ctx)
	defer cancel()
	if j.Capture != nil {
		j.report.Cluster = j.Capture.Cluster
		return j.checkCluster(j.Capture.Cluster)
	}
	if j.Connection == nil {
		j.unreachable = source.ErrNoCluster
		return j.checkCluster(v1.Cluster{})
	}
	// With a short --timeout, one silent API must not use all of it.
	j.Connection.Timeout = min(j.Connection.Timeout, j.Timeout/2)
	j.Progress("Connecting")
	cluster, err := live.New(j.Connection).Identify(ctx)
	cluster.Name = j.Context
	j.report.Cluster = cluster
	switch {
	case err == nil:
	case len(j.Scope.EtcdEndpoints) > 0 && ctx.Err() == nil:
		j.Connection, j.unreachable = nil, err
	case j.IfUnreachable != "" && source.StatusCode(err) != http.StatusUnauthorized:
		return fmt.Errorf("%w. %s", err, j.IfUnreachable)
	default:
		return err
	}
	return j.checkCluster(cluster)
}

func (j *Job) newSource() source.Source {
	if j.Capture != nil {
		return j.Capture
	}
	if j.unreachable != nil {
		return source.Unreachable{Reason: j.unreachable}
	}
	return live.New(j.Connection)
}

func (j *Job) checkCluster(cluster v1.Cluster) error {
	switch {
	case j.ExpectUID != "" && cluster.UID == "":
		return refuse("cannot tell whether this is the expected cluster: the namespace kube-system could not be read")
	case j.ExpectUID != "" && cluster.UID != j.ExpectUID:
		return refuse("wrong cluster: kube-system has the UID %s, and --expect-cluster is %s", cluster.UID, j.ExpectUID)
	case j.ExpectCluster != nil && !isSameCluster(*j.ExpectCluster, cluster):
		return refuse("wrong cluster: this is for %s, and you are connected to %s", describe(*j.ExpectCluster), describe(cluster))
	}
	return nil
}

// isSameCluster falls back on the address only if the first user could not read the UID.
func isSameCluster(expected, actual v1.Cluster) bool {
	if expected.UID != "" {
		return expected.UID == actual.UID
	}
	return expected.Server == actual.Server
}

func describe(cluster v1.Cluster) string {
	return fmt.Sprintf("%s (%s, UID %s)", cmp.Or(cluster.Name, "a cluster"), cluster.Server, cmp.Or(cluster.UID, "not readable"))
}
