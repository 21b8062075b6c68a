// Package gather reads from a cluster, or from a capture of one, the evidence of why a target's pods ended.
package gather

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/explain"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Gatherer reads from a source what the evidence needs, and no more.
type Gatherer struct {
	Source   source.Source
	Evidence *facts.Evidence
	Gaps     *source.Gaps
}

// Gather reads the target's pods and events, and then whatever they point to.
func (g *Gatherer) Gather(ctx context.Context) {
	target := g.Evidence.Target()
	events := eventsOf(target)
	listedAt := g.Source.Now()
	listed := map[facts.Key]string{}
	var hasPods, hasEvents bool
	var group sync.WaitGroup
	group.Go(func() { hasPods = g.readPods(ctx, listedAt, listed) })
	group.Go(func() { hasEvents = g.readEvents(ctx, events, events.String()) })
	group.Wait()
	g.Evidence.SetCoverage(facts.Coverage{
		HasEvents:     hasEvents,
		HasNodeEvents: hasEvents && target.CoversNamespace(metav1.NamespaceDefault),
		IsAbsent:      hasPods && len(listed) == 0,
	})
	if hasPods {
		g.noteAbsent(listedAt, listed)
	}
	g.readRelated(ctx, true, func(explain.Pod) bool { return true })
}

// Related reads the owners, nodes and namespaces of the wanted pods. It leaves
// the events about nodes to the caller's Watches.
func (g *Gatherer) Related(ctx context.Context, isWanted func(explain.Pod) bool) {
	g.readRelated(ctx, false, isWanted)
}

// readPods notes each pod's UID in listed, and reports whether all were read.
func (g *Gatherer) readPods(ctx context.Context, at time.Time, listed map[facts.Key]string) bool {
	query := podsOf(g.Evidence.Target())
	err := g.eachPod(ctx, query, func(pod *corev1.Pod) {
		listed[facts.KeyOf(facts.KindPod, pod.Namespace, pod.Name)] = string(pod.UID)
		g.Evidence.Object(evidence.Object{Kind: "Pod", Value: pod, Seen: evidence.At(at)})
	})
	return !g.Gaps.Add(query.String(), err)
}

// eachPod gets one pod by its name, which needs no permission to list.
func (g *Gatherer) eachPod(ctx context.Context, query source.Query, visit func(*corev1.Pod)) error {
	t := g.Evidence.Target()
	if !t.IsPod() || t.Namespace == "" {
		return source.Each(ctx, g.Source, query, visit)
	}
	pod, err := source.Get[corev1.Pod](ctx, g.Source, source.Pods.Named(t.Namespace, t.Name))
	if err == nil {
		visit(pod)
	} else if source.IsAbsent(err) {
		return nil
	}
	return err
}

func (g *Gatherer) readEvents(ctx context.Context, query source.Query, what string) bool {
	err := source.Each(ctx, g.Source, query, func(event *corev1.Event) {
		g.Evidence.Object(evidence.EventOf(event, evidence.Origin{}))
	})
	return !g.Gaps.Add(what, err)
}

// noteAbsent marks the pods that left traces, and are not in the list.
func (g *Gatherer) noteAbsent(at time.Time, listed map[facts.Key]string) {
	var absent []evidence.Object
	now := g.Source.Now()
	g.Evidence.View(now, func(index *facts.Index) {
		for _, pod := range explain.KnownPods(index, now) {
			uid, isListed := listed[pod.Key]
			isThere := isListed && (pod.UID == "" || pod.UID == uid)
			wasCovered := pod.IsAskedAbout() || index.Target.IsWorkload()
			if wasCovered && !isThere && !pod.IsGone() && pod.Start.Before(at) {
				absent = append(absent, evidence.Absent("Pod", metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, at))
			}
		}
	})
	for _, object := range absent {
		g.Evidence.Object(object)
	}
}

// readRelated goes in rounds, as each answer may point further.
func (g *Gatherer) readRelated(ctx context.Context, withNodeEvents bool, isWanted func(explain.Pod) bool) {
	const rounds = 6
	done := map[read]bool{}
	for range rounds {
		var pending []read
		now := g.Source.Now()
		g.Evidence.View(now, func(index *facts.Index) {
			pods := lists.Filter(explain.KnownPods(index, now), isWanted)
			for _, each := range relatedReads(index, pods, withNodeEvents) {
				if !done[each] {
					done[each] = true
					pending = append(pending, each)
				}
			}
		})
		if len(pending) == 0 || ctx.Err() != nil {
			return
		}
		parallel.Each(len(pending), func(i int) { g.read(ctx, pending[i]) })
	}
}

func (g *Gatherer) read(ctx context.Context, wanted read) {
	at := evidence.At(g.Source.Now())
	query := wanted.list
	keep := func(value metav1.Object) {
		g.Evidence.Object(evidence.Object{Kind: query.Type.Kind, Value: value, Seen: at})
	}
	switch query.Type {
	case source.Type{}:
		g.get(ctx, wanted.object, at)
	case source.Events:
		_, kind, _ := strings.Cut(query.Fields, "=")
		isRead := g.readEvents(ctx, query, "events about "+strings.ToLower(kind)+"s in "+query.Namespace)
		if isRead && query.Namespace == metav1.NamespaceDefault {
			g.Evidence.SetHasNodeEvents()
		}
	case source.Pods:
		g.Gaps.Add("other "+query.String(), source.Each(ctx, g.Source, query, func(pod *corev1.Pod) { keep(pod) }))
	case source.Nodes:
		g.Gaps.Add(query.String(), source.Each(ctx, g.Source, query, func(node *corev1.Node) { keep(node) }))
	default:
		err := source.Each(ctx, g.Source, query, func(content *json.RawMessage) {
			object, err := evidence.Decode(query.Type.Kind, *content)
			if !g.Gaps.Add(query.String(), err) {
				keep(object.Value)
			}
		})
		g.Gaps.Add(query.String(), err)
	}
}

func (g *Gatherer) get(ctx context.Context, object facts.Reference, at evidence.Time) {
	of, err := g.typeOf(ctx, object)
	if g.Gaps.Add(object.String(), err) || of.Resource == "" {
		return
	}
	var value metav1.Object = new(unstructured.Unstructured)
	if of == source.Nodes {
		value = new(corev1.Node)
	}
	switch err := g.Source.Get(ctx, of.Named(object.Namespace, object.Name), value); {
	case err == nil:
		g.Evidence.Object(evidence.Object{Kind: of.Kind, Value: value, Seen: at})
	case source.IsAbsent(err):
		g.Evidence.Object(evidence.Absent(of.Kind, metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name}, at.Time))
	default:
		g.Gaps.Add(source.Query{Type: of, Namespace: object.Namespace}.String(), err)
	}
}

// typeOf is zero if the cluster has no such type.
func (g *Gatherer) typeOf(ctx context.Context, object facts.Reference) (source.Type, error) {
	group := schema.FromAPIVersionAndKind(object.APIVersion, "").Group
	of, isBuiltIn := facts.BuiltInType(object.Kind)
	mayBeBeta := object.Kind == facts.KindCronJob // up to 1.20
	if isBuiltIn && !mayBeBeta && (object.APIVersion == "" || group == of.Group) {
		return of, nil
	}
	if object.Kind == facts.KindHPA {
		return source.PodAutoscalers, nil
	}
	types, err := g.Source.Types(ctx)
	if err != nil {
		return source.Type{}, err
	}
	index := slices.IndexFunc(types.Served, func(served source.Served) bool {
		return strings.EqualFold(served.Kind, object.Kind) && (object.APIVersion == "" || served.Group == group)
	})
	if index < 0 {
		return source.Type{}, nil
	}
	return types.Served[index].Type, nil
}
