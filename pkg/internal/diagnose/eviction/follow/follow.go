// Package follow keeps a target's evidence up to date, and reports each death as it happens.
package follow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

const (
	tick = 500 * time.Millisecond
	// memory is how long a pod that is gone stays in the evidence.
	memory = 3 * time.Hour
)

// Follower follows one target.
type Follower struct {
	Source   source.Watcher
	Target   eviction.Target
	Evidence *eviction.Evidence
	Setting  eviction.Setting
	// Report gets what had happened before the start, and then each new death.
	Report func(*v1.Explanation) error
	// Warn is told when the connection goes, and when it is back.
	Warn func(message string)
	// Check, if it fails, ends the watch.
	Check func() error

	gaps   source.Gaps
	deaths ledger

	mutex   sync.Mutex
	cutOff  map[source.Query]bool
	newPods map[string]bool
	oldPods map[string]bool
}

// Run returns when the context ends. The outcome is inconclusive if any death stayed unexplained.
func (f *Follower) Run(ctx context.Context) (v1.Outcome, error) {
	f.cutOff, f.newPods, f.oldPods, f.deaths = map[source.Query]bool{}, map[string]bool{}, map[string]bool{}, ledger{}
	watching, stop := context.WithCancelCause(ctx)
	var watches sync.WaitGroup
	defer watches.Wait()
	defer stop(nil)
	f.startWatches(watching, stop, &watches)
	(&eviction.Gatherer{Source: f.Source, Evidence: f.Evidence, Gaps: &f.gaps}).Gather(watching)
	if err := context.Cause(watching); err != nil {
		return v1.OutcomeError, err
	}
	past := f.explain(nil, nil)
	f.deaths.open(past.Pods)
	if err := f.Report(past); err != nil {
		return v1.OutcomeError, err
	}
	if err := f.loop(watching); err != nil {
		return v1.OutcomeError, err
	}
	if ctx.Err() == nil {
		return v1.OutcomeError, context.Cause(watching)
	}
	return f.deaths.outcome(), nil
}

func (f *Follower) loop(ctx context.Context) error {
	changes, tidied := -1, time.Now()
	for {
		select {
		case <-ctx.Done():
			f.deaths.note(f.explain(nil, nil).Pods, time.Now())
			return f.reportDue(ctx, time.Now().Add(time.Hour))
		case <-time.After(tick):
		}
		f.meetNewPods(ctx)
		if now := f.Evidence.Changes(); now != changes {
			changes = now
			f.deaths.note(f.explain(nil, nil).Pods, time.Now())
		}
		if err := f.reportDue(ctx, time.Now()); err != nil {
			return err
		}
		if err := f.Check(); err != nil {
			return err
		}
		if time.Since(tidied) > memory/10 {
			tidied = time.Now()
			f.Evidence.Forget(f.Source.Now().Add(-memory))
		}
	}
}

func (f *Follower) explain(gaps []v1.Gap, only func(v1.ExplainedPod) bool) *v1.Explanation {
	setting := f.Setting
	setting.Now, setting.Gaps, setting.Only = f.Source.Now(), slices.Concat(f.gaps.List(), gaps), only
	return f.Evidence.Explain(setting)
}

// meetNewPods reads the owners of new pods while they exist, which tell whether a pod belongs to the target.
func (f *Follower) meetNewPods(ctx context.Context) {
	f.mutex.Lock()
	fresh := f.newPods
	f.newPods = map[string]bool{}
	f.mutex.Unlock()
	if len(fresh) > 0 && f.Target.Type.IsAddOn() {
		(&eviction.Gatherer{Source: f.Source, Evidence: f.Evidence, Gaps: new(source.Gaps)}).Surroundings(ctx, false, func(_, _, uid string) bool { return fresh[uid] })
	}
}

func (f *Follower) reportDue(ctx context.Context, now time.Time) error {
	due := f.deaths.due(now)
	if len(due) == 0 {
		return nil
	}
	var gaps source.Gaps
	(&eviction.Gatherer{Source: f.Source, Evidence: f.Evidence, Gaps: &gaps}).Surroundings(ctx, false, func(namespace, name, uid string) bool {
		return due[podID{namespace, name, uid}]
	})
	out := f.explain(gaps.List(), func(pod v1.ExplainedPod) bool { return due[idOf(pod)] && f.deaths.claim(pod, now) })
	if len(out.Pods) == 0 {
		return nil
	}
	return f.Report(out)
}

// startWatches returns once each watch has caught up, or has failed.
func (f *Follower) startWatches(ctx context.Context, stop context.CancelCauseFunc, watches *sync.WaitGroup) {
	nodes := source.Query{Type: source.Nodes}
	if f.Target.IsNode() {
		nodes.Fields = "metadata.name=" + f.Target.Name
	}
	var starting sync.WaitGroup
	for _, query := range append([]source.Query{f.Target.Pods(), f.Target.Events(), nodes}, f.Target.NodeEvents()...) {
		starting.Add(1)
		o := &observer{Follower: f, query: query, started: sync.OnceFunc(starting.Done)}
		watches.Go(func() {
			defer o.started()
			if err := f.Source.Watch(ctx, query, o); err != nil && query.Type == source.Pods {
				stop(fmt.Errorf("cannot watch %s: %w", query, err))
			} else {
				f.gaps.Add("changes to "+query.String(), err)
			}
		})
	}
	starting.Wait()
}

type observer struct {
	*Follower
	query   source.Query
	started func()
}

func (o *observer) Changed(content []byte, isGone bool) {
	object, err := evidence.Decode(o.query.Type.Kind, content)
	if err != nil || (isGone && o.query.Type == source.Events) {
		return
	}
	object.Seen, object.Gone = evidence.At(o.Source.Now()), isGone
	o.Evidence.Object(object)
	if uid := string(object.Value.GetUID()); o.query.Type == source.Pods {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if !o.oldPods[uid] {
			o.oldPods[uid], o.newPods[uid] = true, true
		}
		if isGone {
			delete(o.oldPods, uid)
		}
	}
}

func (o *observer) Connected(err error) {
	defer o.started()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	wasCutOff := len(o.cutOff) > 0
	if delete(o.cutOff, o.query); err != nil {
		o.cutOff[o.query] = true
	}
	if isCutOff := len(o.cutOff) > 0; isCutOff && !wasCutOff {
		o.Warn("lost the connection, and will keep trying: " + err.Error())
	} else if wasCutOff && !isCutOff {
		o.Warn("connected again")
	}
}
