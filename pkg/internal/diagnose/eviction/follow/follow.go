// Package follow keeps a target's evidence up to date, and reports each death as it happens.
package follow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/explain"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/gather"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

const (
	tick = 500 * time.Millisecond
	// retention is how long a pod that is gone stays in the evidence.
	retention = 3 * time.Hour
)

// Follower follows one target.
type Follower struct {
	Source   source.Watcher
	Evidence *facts.Evidence
	Setting  explain.Setting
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
	f.cutOff = map[source.Query]bool{}
	f.newPods = map[string]bool{}
	f.oldPods = map[string]bool{}
	f.deaths = ledger{}
	watching, stop := context.WithCancelCause(ctx)
	var watches sync.WaitGroup
	defer watches.Wait()
	defer stop(nil)
	f.startWatches(watching, stop, &watches)
	f.gatherer(&f.gaps).Gather(watching)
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

// loop reports deaths until the context ends, and then those that had not settled yet.
func (f *Follower) loop(ctx context.Context) error {
	changes, tidied := -1, time.Now()
	var failure error
	// The pause starts after the work, so that a large analysis does not run back to back.
	pause := wait.DelayFunc(func() time.Duration { return tick })
	_ = pause.Until(ctx, false, true, func(ctx context.Context) (bool, error) { // its only error is the end of the context
		f.readOwnersOfNewPods(ctx)
		if now := f.Evidence.Changes(); now != changes {
			changes = now
			f.deaths.note(f.explain(nil, nil).Pods, time.Now())
		}
		failure = f.reportDue(ctx, time.Now())
		if failure == nil {
			failure = f.Check()
		}
		if time.Since(tidied) > retention/10 {
			tidied = time.Now()
			f.Evidence.Forget(f.Source.Now().Add(-retention))
		}
		return failure != nil, nil
	})
	if failure != nil {
		return failure
	}
	f.deaths.note(f.explain(nil, nil).Pods, time.Now())
	return f.reportDue(ctx, time.Now().Add(time.Hour))
}

func (f *Follower) gatherer(gaps *source.Gaps) *gather.Gatherer {
	return &gather.Gatherer{Source: f.Source, Evidence: f.Evidence, Gaps: gaps}
}

func (f *Follower) explain(gaps []v1.Gap, only func(v1.ExplainedPod) bool) *v1.Explanation {
	setting := f.Setting
	setting.Now, setting.Gaps, setting.Only = f.Source.Now(), slices.Concat(f.gaps.List(), gaps), only
	return explain.Pods(f.Evidence, setting)
}

// readOwnersOfNewPods reads the owners of new pods while they exist, which tell whether a pod belongs to the target.
func (f *Follower) readOwnersOfNewPods(ctx context.Context) {
	f.mutex.Lock()
	fresh := f.newPods
	f.newPods = map[string]bool{}
	f.mutex.Unlock()
	if len(fresh) > 0 && f.Evidence.Target().Type.IsAddOn() {
		f.gatherer(new(source.Gaps)).Related(ctx, func(pod explain.Pod) bool { return fresh[pod.UID] })
	}
}

func (f *Follower) reportDue(ctx context.Context, now time.Time) error {
	due := f.deaths.due(now)
	if len(due) == 0 {
		return nil
	}
	var gaps source.Gaps
	f.gatherer(&gaps).Related(ctx, func(pod explain.Pod) bool { return due[podID{pod.Namespace, pod.Name, pod.UID}] })
	out := f.explain(gaps.List(), func(pod v1.ExplainedPod) bool { return due[idOf(pod)] && f.deaths.claim(pod, now) })
	if len(out.Pods) == 0 {
		return nil
	}
	return f.Report(out)
}

// startWatches returns once each watch has caught up, or has failed.
func (f *Follower) startWatches(ctx context.Context, stop context.CancelCauseFunc, watches *sync.WaitGroup) {
	var starting sync.WaitGroup
	for _, query := range gather.Watches(f.Evidence.Target()) {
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
	delete(o.cutOff, o.query)
	if err != nil {
		o.cutOff[o.query] = true
	}
	if isCutOff := len(o.cutOff) > 0; isCutOff && !wasCutOff {
		o.Warn("lost the connection, and will keep trying: " + err.Error())
	} else if wasCutOff && !isCutOff {
		o.Warn("connected again")
	}
}
