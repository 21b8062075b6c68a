package diagnosis

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// PodVisitor keeps what a diagnosis needs of each pod. It must not change the pod.
type PodVisitor interface{ Visit(*corev1.Pod) }

// PodScan is how a diagnosis goes through pods, which are too many to keep.
// In triage, all that name theirs in Triage.Pods share one list.
type PodScan[V PodVisitor] struct {
	// NewVisitor may read a few small lists of built-in types first. The others wait for it.
	NewVisitor func(ctx context.Context, env *Env, query source.Query) V
}

// PodScanner is a *PodScan of any visitor.
type PodScanner interface {
	newVisitor(ctx context.Context, env *Env) PodVisitor
}

func (s *PodScan[V]) newVisitor(ctx context.Context, env *Env) PodVisitor {
	return s.NewVisitor(ctx, env, source.Query{})
}

// Start returns the visitor, and a function that returns once it has seen every selected pod.
// The query's fields only make a list cheaper: a shared one has every pod.
func (s *PodScan[V]) Start(ctx context.Context, env *Env, query source.Query) (visitor V, finish func() error) {
	if own := env.pods.memberFor(s); own != nil && query.Namespace == "" && query.Labels == "" {
		visitor, _ = own.visitor(ctx).(V)
		return visitor, func() error { return env.pods.run(ctx) }
	}
	visitor = s.NewVisitor(ctx, env, query)
	query.Type = source.Pods
	return visitor, func() error { return source.Each(ctx, env.Source, query, visitor.Visit) }
}

// podPass is one list of all pods, made for all members when the first needs it.
type podPass struct {
	from    source.Source
	members []*member
	once    sync.Once
	err     error
}

type member struct {
	scanner PodScanner
	env     *Env
	made    memo.Value[PodVisitor]
}

func (m *member) visitor(ctx context.Context) PodVisitor {
	return m.made.Get(func() PodVisitor { return m.scanner.newVisitor(ctx, m.env) })
}

// memberFor is nil if there is no pass, or the scanner has no part in it.
func (p *podPass) memberFor(scanner PodScanner) *member {
	if p == nil {
		return nil
	}
	for _, each := range p.members {
		if each.scanner == scanner {
			return each
		}
	}
	return nil
}

func (p *podPass) run(ctx context.Context) error {
	p.once.Do(func() {
		visitors := make([]PodVisitor, len(p.members))
		parallel.AllAtOnce(len(p.members), func(i int) { visitors[i] = p.members[i].visitor(ctx) })
		p.err = source.Each(ctx, p.from, source.Query{Type: source.Pods}, func(pod *corev1.Pod) {
			for _, visitor := range visitors {
				visitor.Visit(pod)
			}
		})
	})
	return p.err
}
