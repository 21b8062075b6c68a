package clusterautoscaler

import (
	"bufio"
	"context"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/events"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/bounded"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// GroupStatus is what the autoscaler says of a group that it manages.
type GroupStatus struct {
	Name string
	// Overdue counts the instances that have not become Nodes in time.
	Registered, Overdue int
}

// ParseStatus takes both formats of the status ConfigMap: text up to 1.29, and YAML since.
func ParseStatus(status string) (groups []GroupStatus, isKnown bool) {
	if strings.HasPrefix(strings.TrimSpace(status), "Cluster-autoscaler status at") {
		_, rest, _ := strings.Cut(status, "NodeGroups:")
		entry := regexp.MustCompile(`(?m)^\s*Name: +(\S.*?)\s*\n\s*Health:.*\bregistered=(\d+) longUnregistered=(\d+)`)
		for _, match := range entry.FindAllStringSubmatch(rest, -1) {
			registered, _ := strconv.Atoi(match[2]) // they are digits
			overdue, _ := strconv.Atoi(match[3])
			groups = append(groups, GroupStatus{match[1], registered, overdue})
		}
		return groups, len(groups) == strings.Count(rest, " Name: ")
	}
	var parsed struct {
		AutoscalerStatus string
		NodeGroups       []struct {
			Name   string
			Health struct {
				NodeCounts struct {
					Registered       struct{ Total int }
					LongUnregistered int
				}
			}
		}
	}
	err := bounded.UnmarshalYAML([]byte(status), &parsed)
	for _, group := range parsed.NodeGroups {
		groups = append(groups, GroupStatus{group.Name, group.Health.NodeCounts.Registered.Total, group.Health.NodeCounts.LongUnregistered})
	}
	return groups, err == nil && parsed.AutoscalerStatus != ""
}

// Traces are what an autoscaler has left in its own cluster.
type Traces struct {
	Groups []GroupStatus
	// IsStatusUnread means that it may have more groups than these.
	IsStatusUnread bool
	// Removals are its events about instances that it terminated as unregistered.
	Removals []*corev1.Event
	// Logged are the lines of its log about the same, by instance. ReadLog fills them.
	Logged map[string]string
	// marked are the instances that its log says it meant to remove. It spares those of a group at its minimum.
	marked map[string]bool
}

// Traces reads its status, which it may not have written, and its events.
func (i *Installation) Traces(ctx context.Context, from source.Source, index *events.Index, gaps *source.Gaps) (traces Traces) {
	ref := addon.StatusMap(i.Container, i.Ref.Namespace)
	status, err := source.Get[corev1.ConfigMap](ctx, from, ref)
	switch {
	case source.IsAbsent(err):
	case gaps.Add(text.Place(ref), err):
		traces.IsStatusUnread = true
	default:
		groups, isKnown := ParseStatus(status.Data["status"])
		traces.Groups = groups
		if !isKnown && status.Data["status"] != "" {
			gaps.Note(v1.Gap{What: text.Place(ref), Reason: v1.GapUndecidable, Detail: "its status has a format that is not known here"})
		}
	}
	traces.Removals = index.List(ctx, events.Selection{Namespace: ref.Namespace, Reason: "DeleteUnregistered"})
	return traces
}

// ReadLog adds what the running pods have logged. A log is long, so this is for when there is a suspicion.
func (t *Traces) ReadLog(ctx context.Context, from source.Source, gaps *source.Gaps, of *Installation) {
	t.Logged, t.marked = map[string]string{}, map[string]bool{}
	for _, pod := range of.Pods {
		if !workload.IsReady(pod) {
			continue
		}
		query := source.LogQuery{Namespace: pod.Namespace, Pod: pod.Name, Container: of.Container.Name}
		log, err := from.Log(ctx, query)
		if err == nil {
			err = t.scan(log)
			_ = log.Close() // it was only read
		}
		gaps.Add(query.String(), err)
	}
}

// kept is the most groups, and the most instances, that are taken from a log.
const kept = 1000

func (t *Traces) scan(log io.Reader) error {
	// Older releases log nothing after a removal that worked, and a warning at once after one that did not.
	tried := ""
	for lines := bufio.NewReader(log); ; {
		piece, _, err := lines.ReadLine() // a long line comes in pieces, and is none of these
		if err == io.EOF {
			t.noteRemoval(tried)
			return nil
		} else if err != nil {
			return err
		}
		line := string(piece)
		if tried != "" && (strings.Contains(line, "] Failed to ") || strings.Contains(line, "] No node group ")) &&
			strings.Contains(line, aws.InstanceIn(tried)) {
			tried = ""
		}
		if _, name, isIt := strings.Cut(line, "] Registering ASG "); isIt && len(t.Groups) < kept && !t.Lists(name) {
			t.Groups = append(t.Groups, GroupStatus{Name: name})
		}
		switch {
		case strings.Contains(line, "] Removing unregistered node "):
			t.noteRemoval(tried)
			tried = line
			t.noteMark(line)
		case strings.Contains(line, "] Marking unregistered node "):
			t.noteMark(line)
		case strings.Contains(line, "] Terminating EC2 instance: ") && t.marked[aws.InstanceIn(line)],
			strings.Contains(line, " Removed unregistered node "):
			t.noteRemoval(line)
		}
	}
}

func (t *Traces) noteMark(line string) {
	if instance := aws.InstanceIn(line); instance != "" && len(t.marked) < kept {
		t.marked[instance] = true
	}
}

func (t *Traces) noteRemoval(line string) {
	if instance := aws.InstanceIn(line); instance != "" && len(t.Logged) < kept {
		t.Logged[instance] = text.Clip(line)
	}
}

// Lists reports whether the autoscaler says that it manages the group.
func (t Traces) Lists(group string) bool {
	return slices.ContainsFunc(t.Groups, func(status GroupStatus) bool { return status.Name == group })
}

// Removed lists the instances that it terminated as unregistered.
func (t Traces) Removed() (instances []string) {
	for _, event := range t.Removals {
		instances = append(instances, aws.InstanceIn(event.Message))
	}
	instances = slices.AppendSeq(instances, maps.Keys(t.Logged))
	slices.Sort(instances)
	return slices.DeleteFunc(slices.Compact(instances), func(instance string) bool { return instance == "" })
}

// Marked lists the instances that it took for unregistered, and is not seen to have removed.
func (t Traces) Marked() []string {
	removed := t.Removed()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.marked)), func(instance string) bool { return slices.Contains(removed, instance) })
}
