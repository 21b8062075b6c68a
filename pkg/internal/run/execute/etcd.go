package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

const (
	removalAttempts = 4
	// electionTime is how long etcd may take to settle after a change or a failed one.
	electionTime = 30 * time.Second
)

// surveyed is etcd as it is now, in the terms of one step.
type surveyed struct {
	*etcd.Cluster
	// target is nil if it is no longer a member.
	target *etcd.Member
}

// survey finds the routes only once: the API server may falter while membership changes.
func (e *Executor) survey(ctx context.Context, step v1.Action) (surveyed, error) {
	if e.routes == nil {
		var pods []*etcd.Pod
		if len(e.etcd.Endpoints()) == 0 {
			var err error
			if pods, err = etcd.Pods(ctx, e.newSource()); err != nil {
				return surveyed{}, err
			}
		}
		e.routes = etcd.Routes(e.etcd, pods)
	}
	cluster, err := etcd.Survey(ctx, e.etcd, e.routes)
	if err != nil {
		return surveyed{}, err
	}
	if cluster.ID.String() != step.Etcd.ClusterID {
		return surveyed{}, fmt.Errorf("this is the etcd cluster %s, not %s", cluster.ID, step.Etcd.ClusterID)
	}
	now := surveyed{Cluster: cluster}
	for _, member := range cluster.Members {
		if member.ID.String() == step.Target.UID {
			now.target = member
		}
		// The endpoint that the user gave may be the target's own.
		if member.Route != nil && !slices.Contains(e.routes, *member.Route) {
			e.routes = append(e.routes, *member.Route)
		}
	}
	return now, nil
}

// survivor makes every check again, and returns the member to send the request to.
func (s surveyed) survivor(step v1.Action) (*etcd.Member, error) {
	if !slices.Equal(s.IDs(), step.Etcd.Members) {
		return nil, errors.New("etcd's membership has changed since the diagnosis")
	}
	if s.target.Answers() && !step.Etcd.MayAnswer {
		return nil, fmt.Errorf("the member %s answers again", s.target.Label())
	}
	if err := s.CheckRemoval(s.target); err != nil {
		return nil, err
	}
	for _, member := range s.Survivors(s.target) {
		if member.ID.String() == step.Etcd.Through {
			return member, nil
		}
	}
	return nil, fmt.Errorf("the member %s is no longer healthy", step.Etcd.Through)
}

func (e *Executor) performOnEtcd(ctx context.Context, step v1.Action, announce func(json.RawMessage) error) (v1.Result, string, error) {
	now, err := e.survey(ctx, step)
	if err != nil {
		return v1.ResultFailed, "", err
	}
	if now.target == nil {
		return v1.ResultAlreadyDone, "", nil
	}
	through, err := now.survivor(step)
	if err == nil && step.Kind == v1.ActionSnapshot {
		err = etcd.CheckRoom(ctx, e.etcd, through)
	}
	if err != nil {
		return v1.ResultFailed, "", err
	}
	if err := announce(fieldpath.JSON(now.Describe(nil))); err != nil {
		return v1.ResultFailed, "", fmt.Errorf("%w: %w", errUnrecorded, err)
	}
	if step.Kind == v1.ActionRemoveMember {
		result, err := e.remove(ctx, step, through, now.target.ID)
		return result, "", err
	}
	place, err := e.etcd.Snapshot(ctx, *through.Route, through.Status, now.target.ID)
	if err != nil {
		return v1.ResultFailed, "", err
	}
	return v1.ResultDone, "The snapshot is " + place + ". It holds every Secret: delete it once the cluster is whole.", nil
}

// remove looks before it tries again, since a request that timed out may have been committed.
func (e *Executor) remove(ctx context.Context, step v1.Action, through *etcd.Member, target etcd.ID) (v1.Result, error) {
	for attempt := 1; ; attempt++ {
		sendErr := e.etcd.Remove(ctx, *through.Route, target)
		now, err := e.settle(ctx, step, sendErr == nil)
		switch {
		case err != nil && sendErr == nil:
			return v1.ResultDone, fmt.Errorf("the member was removed, but then: %w", err)
		case err != nil:
			return v1.ResultUnknown, errors.Join(sendErr, err)
		case now.target == nil:
			return v1.ResultDone, nil
		case attempt == removalAttempts:
			return v1.ResultFailed, sendErr
		}
		if through, err = now.survivor(step); err != nil {
			return v1.ResultFailed, errors.Join(sendErr, err)
		}
	}
}

// settle waits until etcd has a quorum again and, after a removal, until the list shows it.
func (e *Executor) settle(ctx context.Context, step v1.Action, wasRemoved bool) (surveyed, error) {
	pause := time.Duration(0)
	if !wasRemoved {
		pause = 2 * time.Second // etcd refuses for five seconds after a member has reconnected
	}
	for deadline := time.Now().Add(electionTime); ; pause = pollInterval {
		select {
		case <-ctx.Done():
			return surveyed{}, context.Cause(ctx)
		case <-time.After(pause):
		}
		now, err := e.survey(ctx, step)
		switch {
		case err != nil:
		case !now.HasQuorum():
			err = errors.New("etcd has no quorum")
		case wasRemoved && now.target != nil:
			err = errors.New("etcd still lists it")
		}
		if err == nil || time.Now().After(deadline) {
			return now, err
		}
	}
}
