package eviction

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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Gatherer reads from a source what the evidence needs, and no more.
type Gatherer struct {
	Source   source.Source
	Evidence *Evidence
	Gaps     *source.Gaps
}

// Pods selects the pods that the target may cover.
func (t Target) Pods() source.Query {
	query := source.Query{Type: source.Pods, Namespace: t.Namespace}
	if t.IsPod() {
		query.Fields = "metadata.name=" + t.Name
	} else if t.IsNode() {
		query.Fields = "spec.nodeName=" + t.Name
	}
	return query
}

// Events selects the events in the target's namespace. One list costs the
// server less than a selected one for each object, as it has no index for them.
func (t Target) Events() source.Query {
	return source.Query{Type: source.Events, Namespace: t.Namespace}
}

// NodeEvents selects the events about nodes, unless Events covers them.
func (t Target) NodeEvents() []source.Query {
	var queries []source.Query
	for _, home := range [][2]string{{metav1.NamespaceDefault, "Node"}, {metav1.NamespaceSystem, "Node"}, {metav1.NamespaceSystem, "ConfigMap"}} {
		if t.Namespace != "" && t.Namespace != home[0] {
			queries = append(queries, source.Query{Type: source.Events, Namespace: home[0], Fields: "involvedObject.kind=" + home[1]})
		}
	}
	return queries
}

// Gather reads the target's pods and events, and then whatever they point to.
func (g *Gatherer) Gather(ctx context.Context) {
	e := g.Evidence
	listedAt, listed := g.Source.Now(), map[key]string{}
	var hasPods, hasEvents bool
	var group sync.WaitGroup
	group.Go(func() { hasPods = g.readPods(ctx, listedAt, listed) })
	group.Go(func() { hasEvents = g.readEvents(ctx, e.target.Events(), e.target.Events().String()) })
	group.Wait()
	e.mutex.Lock()
	e.hasEvents, e.hasNodeEvents, e.isAbsent = hasEvents, hasEvents && e.target.spans(metav1.NamespaceDefault), hasPods && len(listed) == 0
	e.mutex.Unlock()
	if hasPods {
		g.noteAbsent(listedAt, listed)
	}
	g.Surroundings(ctx, true, func(string, string, string) bool { return true })
}

func (g *Gatherer) readPods(ctx context.Context, at time.Time, listed map[key]string) bool {
	query := g.Evidence.target.Pods()
	return !g.Gaps.Add(query.String(), g.eachPod(ctx, query, func(pod *corev1.Pod) {
		listed[key{kindPod, pod.Namespace, pod.Name}] = string(pod.UID)
		g.Evidence.Object(evidence.Object{Kind: "Pod", Value: pod, Seen: evidence.At(at)})
	}))
}

// eachPod gets one pod by its name, which needs no permission to list.
func (g *Gatherer) eachPod(ctx context.Context, query source.Query, visit func(*corev1.Pod)) error {
	t := g.Evidence.target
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
	return !g.Gaps.Add(what, source.Each(ctx, g.Source, query, func(event *corev1.Event) { g.Evidence.Object(evidence.EventOf(event, evidence.Origin{})) }))
}

// noteAbsent marks the pods that left traces, and are not in the list.
func (g *Gatherer) noteAbsent(at time.Time, listed map[key]string) {
	var absent []evidence.Object
	g.inspect(func(a *analysis) {
		for _, l := range a.lives {
			uid, isListed := listed[l.key]
			wasCovered := a.isAskedAbout(l) || a.target.isWorkload()
			if wasCovered && !l.isGone() && l.start.Before(at) && (!isListed || (l.uid != "" && l.uid != uid)) {
				absent = append(absent, evidence.Absent("Pod", metav1.ObjectMeta{Namespace: l.namespace, Name: l.name}, at))
			}
		}
	})
	for _, object := range absent {
		g.Evidence.Object(object)
	}
}

func (g *Gatherer) inspect(look func(*analysis)) {
	g.Evidence.mutex.Lock()
	defer g.Evidence.mutex.Unlock()
	look(g.Evidence.analyse(Setting{Now: g.Source.Now()}))
}

// read is one request that the evidence calls for.
type read struct {
	object reference
	// list, if set, replaces the object.
	list source.Query
}

// Surroundings reads the owners, nodes and namespaces of the pods that ended and
// that the caller is curious about. Each answer may point further, so it goes in rounds.
func (g *Gatherer) Surroundings(ctx context.Context, withNodeEvents bool, isCurious func(namespace, name, uid string) bool) {
	done := map[read]bool{}
	const rounds = 6
	for range rounds {
		var wanted []read
		g.inspect(func(a *analysis) {
			for _, each := range a.reads(withNodeEvents, isCurious) {
				if !done[each] {
					done[each], wanted = true, append(wanted, each)
				}
			}
		})
		if len(wanted) == 0 || ctx.Err() != nil {
			return
		}
		parallel.Each(len(wanted), func(i int) { g.read(ctx, wanted[i]) })
	}
}

// ownReads are the target itself, and the Jobs that it may have made.
func (t Target) ownReads() (reads []read) {
	if t.Name != "" && !t.IsPod() && (t.Namespace != "" || !t.Type.Namespaced) {
		reads = append(reads, read{object: reference{key: subjectOf(t.kind(), t.Namespace, t.Name), apiVersion: t.Type.GroupVersion().String()}})
	}
	if t.isWorkload() && (t.kind() == kindCronJob || t.kind() == kindScaledJob) {
		reads = append(reads, read{list: source.Query{Type: source.Jobs, Namespace: t.Namespace}})
	}
	return reads
}

func (a *analysis) reads(withNodeEvents bool, isCurious func(namespace, name, uid string) bool) (reads []read) {
	t, needsNodeEvents, isTraced := a.target, false, false
	reads = t.ownReads()
	for _, l := range a.lives {
		isAsked := a.isAskedAbout(l)
		if !isAsked && !t.isWorkload() || !isCurious(l.namespace, l.name, l.uid) {
			continue
		}
		isTraced = isTraced || isAsked
		isQuiet := a.judge(l).cause == v1.CauseNone
		if !isAsked { // its owners may yet lead to the target
			if len(l.owners) > 0 && (t.Type.IsAddOn() || strings.HasPrefix(l.controller().name, stem(t.Name))) {
				reads = append(reads, read{object: l.owners[len(l.owners)-1]})
			}
			continue
		}
		if l.node != "" && (!isQuiet || t.Name != "" || len(l.facts.of(stranded)) > 0) {
			reads, needsNodeEvents = append(reads, read{object: reference{key: nodeKey(l.node)}}), true
		}
		if !isQuiet {
			reads = append(reads, a.readsFor(l)...)
		}
	}
	if !isTraced && t.Namespace != "" {
		reads = append(reads, read{object: reference{key: namespaceKey(t.Namespace)}})
	}
	if t.Name == "" && withNodeEvents { // a pod on a dead node looks fine
		reads, needsNodeEvents = append(reads, read{list: source.Query{Type: source.Nodes}}), true
	}
	if withNodeEvents && (needsNodeEvents || t.isWorkload() || !isTraced) {
		for _, query := range t.NodeEvents() {
			reads = append(reads, read{list: query})
		}
	}
	return reads
}

func (a *analysis) readsFor(l *life) (reads []read) {
	for _, owner := range l.owners {
		reads = append(reads, read{object: owner})
	}
	wasRemoved := l.isGone() || l.removal() != nil
	if wasRemoved {
		reads = append(reads, read{object: reference{key: namespaceKey(l.namespace)}})
	}
	if len(l.owners) == 0 || !wasRemoved {
		return reads
	}
	controller := l.controller()
	selected := func(of source.Type, owner key) {
		if record := a.objects[owner]; record != nil && !record.isGone {
			reads = append(reads, read{list: source.Query{Type: of, Namespace: l.namespace, Labels: labels.Set(record.selector).String()}})
		}
	}
	switch {
	case controller.kind == kindReplicaSet && len(l.owners) > 1:
		sets, _ := builtInType(kindReplicaSet)
		selected(sets, l.owners[1].key)
	case controller.kind == kindStatefulSet || controller.kind == kindDaemonSet:
		selected(revisions, controller.key)
	}
	if a.target.IsPod() && (controller.kind == kindJob || controller.kind == kindDaemonSet) {
		selected(source.Pods, controller.key) // the pod that failed the Job, or that took this one's place
	}
	for _, f := range a.rescales[l.namespace] {
		if f.about.kind == kindHPA {
			reads = append(reads, read{object: reference{key: f.about}})
		}
	}
	return reads
}

func (g *Gatherer) read(ctx context.Context, wanted read) {
	at := evidence.At(g.Source.Now())
	keep := func(kind string) func(value metav1.Object) {
		return func(value metav1.Object) { g.Evidence.Object(evidence.Object{Kind: kind, Value: value, Seen: at}) }
	}
	switch query := wanted.list; query.Type {
	case source.Type{}:
		g.get(ctx, wanted.object, at)
	case source.Events:
		isRead := g.readEvents(ctx, query, "events about "+strings.ToLower(strings.TrimPrefix(query.Fields, "involvedObject.kind="))+"s in "+query.Namespace)
		g.Evidence.mutex.Lock()
		defer g.Evidence.mutex.Unlock()
		g.Evidence.hasNodeEvents = g.Evidence.hasNodeEvents || (isRead && query.Namespace == metav1.NamespaceDefault)
	case source.Pods:
		g.Gaps.Add("other "+query.String(), source.Each(ctx, g.Source, query, func(pod *corev1.Pod) { keep("Pod")(pod) }))
	case source.Nodes:
		g.Gaps.Add(query.String(), source.Each(ctx, g.Source, query, func(node *corev1.Node) { keep("Node")(node) }))
	default:
		g.Gaps.Add(query.String(), source.Each(ctx, g.Source, query, func(content *json.RawMessage) {
			if object, err := evidence.Decode(query.Type.Kind, *content); !g.Gaps.Add(query.String(), err) {
				keep(query.Type.Kind)(object.Value)
			}
		}))
	}
}

func (g *Gatherer) get(ctx context.Context, object reference, at evidence.Time) {
	of, err := g.typeOf(ctx, object)
	if g.Gaps.Add(object.String(), err) || of.Resource == "" {
		return
	}
	var value metav1.Object = new(unstructured.Unstructured)
	if of == source.Nodes {
		value = new(corev1.Node)
	}
	switch err := g.Source.Get(ctx, of.Named(object.namespace, object.name), value); {
	case err == nil:
		g.Evidence.Object(evidence.Object{Kind: of.Kind, Value: value, Seen: at})
	case source.IsAbsent(err):
		g.Evidence.Object(evidence.Absent(of.Kind, metav1.ObjectMeta{Namespace: object.namespace, Name: object.name}, at.Time))
	default:
		g.Gaps.Add(source.Query{Type: of, Namespace: object.namespace}.String(), err)
	}
}

// typeOf is zero if the cluster has no such type.
func (g *Gatherer) typeOf(ctx context.Context, object reference) (source.Type, error) {
	group := schema.FromAPIVersionAndKind(object.apiVersion, "").Group
	if of, isBuiltIn := builtInType(object.kind); isBuiltIn && (object.apiVersion == "" || group == of.Group) && object.kind != kindCronJob { // CronJobs were in beta up to 1.20
		return of, nil
	}
	if object.kind == kindHPA {
		return autoscalers, nil
	}
	types, err := g.Source.Types(ctx)
	if err != nil {
		return source.Type{}, err
	}
	index := slices.IndexFunc(types.Served, func(served source.Served) bool {
		return strings.EqualFold(served.Kind, object.kind) && (object.apiVersion == "" || served.Group == group)
	})
	if index < 0 {
		return source.Type{}, nil
	}
	return types.Served[index].Type, nil
}
