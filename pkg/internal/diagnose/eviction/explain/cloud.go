package explain

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/awscluster"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/clusterautoscaler"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Cloud is what a run may read beyond its cluster.
type Cloud struct {
	AWS    aws.Access
	Others []source.Other
}

func (c Cloud) isGiven() bool { return len(c.AWS.Readers)+len(c.Others) > 0 }

// cloudRecords are what was read there. The zero value has nothing.
type cloudRecords struct {
	instances  map[string]*instanceRecord
	neighbours []clusterautoscaler.Neighbour
	// issuer and nodes tell this cluster's callers from others'. Both are empty without a cluster.
	issuer string
	nodes  awscluster.Nodes

	hasActivities, hasTrail bool
}

// instanceRecord is one instance's life. Any part may be missing.
type instanceRecord struct {
	id       string
	launched time.Time
	activity *aws.Activity
	// call is the first one by somebody other than its group, if there was any.
	call *aws.Termination
	// removedBy took it for unregistered, and removal is that autoscaler's own word.
	removedBy *clusterautoscaler.Neighbour
	removal   *facts.Fact
}

// ended is when something first set out to terminate it, or zero.
func (r *instanceRecord) ended() (first time.Time) {
	var moments []time.Time
	if r.activity != nil {
		moments = append(moments, r.activity.StartTime.Time)
	}
	if r.call != nil {
		moments = append(moments, r.call.Time)
	}
	if r.removal != nil && !r.removal.At.IsZero() {
		moments = append(moments, r.removal.At.Time)
	}
	if len(moments) == 0 {
		return first
	}
	return slices.MinFunc(moments, time.Time.Compare)
}

// WithCloud is Pods, carried on past the loss of a node. The source is nil offline.
func WithCloud(ctx context.Context, found *facts.Evidence, setting Setting, from source.Source) (*v1.Explanation, error) {
	inside := Pods(found, setting)
	var during aws.Span
	var region string
	var isOpen bool
	found.View(setting.Now, func(index *facts.Index) {
		a := &analysis{Index: index, Setting: setting}
		during, region, isOpen = a.unexplainedLosses(inside)
	})
	gaps := &source.Gaps{}
	neighbours, err := clusterautoscaler.Visit(ctx,
		cmp.Or[source.Source](from, source.Unreachable{Reason: source.ErrNoCluster}), setting.Cloud.Others, gaps)
	if err != nil || !isOpen {
		return inside, err
	}
	clusterautoscaler.ReadIssuers(ctx, neighbours)
	records, cloud := cloudRecords{instances: map[string]*instanceRecord{}, neighbours: neighbours}, setting.Cloud.AWS.Evidence(gaps)
	if from != nil && setting.Cloud.isGiven() { // a verdict that lacks these says so
		cluster := &awscluster.Cluster{From: from, Gaps: &source.Gaps{}}
		records.nodes = cluster.Nodes(ctx)
		records.issuer, _ = cluster.ServedIssuer(ctx)
	}
	place := aws.Place{Region: cmp.Or(region, records.nodes.Region)}
	var activities aws.Answer[[]aws.Activity]
	var calls aws.Answer[[]aws.Termination]
	var reading sync.WaitGroup
	reading.Go(func() { activities = cloud.Activities(ctx, place, during) })
	reading.Go(func() { calls = cloud.Terminations(ctx, place, during) })
	reading.Wait()
	if !setting.Cloud.isGiven() {
		inside.Gaps = append(inside.Gaps, gaps.List()...)
		return inside, nil
	}
	records.hasActivities, records.hasTrail = activities.IsKnown, calls.IsKnown
	records.addActivities(activities.Value)
	records.addCalls(calls.Value)
	records.addRemovals()
	setting.records, setting.Gaps = records, slices.Concat(setting.Gaps, gaps.List())
	return Pods(found, setting), nil
}

// unexplainedLosses spans the verdicts that the cloud may know more about.
func (a *analysis) unexplainedLosses(inside *v1.Explanation) (during aws.Span, region string, isOpen bool) {
	if cluster := a.platform(); cluster.Platform == evidence.EKS {
		region = cluster.Location
	}
	var moments []time.Time
	consider := func(node string, cause v1.Cause, actor string, at time.Time) {
		isLoss := cause == v1.CauseInstanceTerminated || (actor == "" && (cause == v1.CauseNodeLost || cause == v1.CauseNodeShutdown))
		mayBeLoss := cause == v1.CauseAPIEviction || cause == v1.CauseDeleted || cause == v1.CauseUnknown
		isWorthAsking := (isLoss && a.isOnAWS(node)) || ((isLoss || mayBeLoss) && a.Cloud.isGiven())
		if node == "" || !isWorthAsking {
			return
		}
		if record := a.Nodes[node]; record != nil {
			region = cmp.Or(aws.RegionOf(record.ProviderID), region)
		}
		isOpen, moments = true, append(moments, at)
		if first := a.Facts[facts.NodeKey(node)].Of(facts.NotReady, facts.InstanceGone, facts.NodeRemoved).First(); first != nil {
			moments = append(moments, first.At.Time)
		}
	}
	for _, pod := range inside.Pods {
		consider(pod.Node, pod.Cause, pod.Actor, pod.Time)
	}
	for _, node := range inside.Nodes {
		consider(node.Name, node.Cause, node.Actor, time.Time{})
	}
	moments = slices.DeleteFunc(moments, time.Time.IsZero)
	if len(moments) == 0 {
		return aws.Span{From: a.Now.Add(-24 * time.Hour), Until: a.Now}, region, isOpen
	}
	first, last := slices.MinFunc(moments, time.Time.Compare), slices.MaxFunc(moments, time.Time.Compare)
	return aws.Span{
		From: first.Add(-facts.RemovalSpan).Truncate(time.Minute), Until: last.Add(facts.RemovalSpan).Truncate(time.Minute),
	}, region, isOpen
}

func (c *cloudRecords) of(instance string) *instanceRecord {
	if c.instances[instance] == nil {
		c.instances[instance] = &instanceRecord{id: instance}
	}
	return c.instances[instance]
}

func (c *cloudRecords) addActivities(activities []aws.Activity) {
	for _, activity := range activities {
		if instance := activity.Launched(); instance != "" {
			c.of(instance).launched = activity.StartTime.Time
		} else if instance := activity.Terminated(); instance != "" {
			if record := c.of(instance); record.activity == nil || activity.StartTime.Before(record.activity.StartTime.Time) {
				record.activity = &activity
			}
		}
	}
}

func isByGroup(call *aws.Termination) bool { return call.Service == "autoscaling.amazonaws.com" }

func (c *cloudRecords) addCalls(calls []aws.Termination) {
	for _, call := range calls {
		record := c.of(call.Instance)
		switch known := record.call; {
		case known == nil, isByGroup(known) && !isByGroup(&call), isByGroup(known) == isByGroup(&call) && call.Time.Before(known.Time):
			record.call = &call
		}
	}
}

// addRemovals puts an event, which has a date and means success, before a line of the log.
func (c *cloudRecords) addRemovals() {
	for i, neighbour := range c.neighbours {
		for _, theirs := range neighbour.Autoscalers {
			for instance := range theirs.Logged {
				if record := c.of(instance); record.removal == nil {
					record.removedBy, record.removal = &c.neighbours[i], &facts.Fact{Source: "log in context " + neighbour.Name}
				}
			}
			for _, event := range theirs.Removals {
				record := c.of(aws.InstanceIn(event.Message))
				record.removedBy, record.removal = &c.neighbours[i], &facts.Fact{Source: "event " + event.Reason + " in context " + neighbour.Name}
				record.removal.At.Time = source.EventTime(event)
			}
		}
	}
	delete(c.instances, "")
}
