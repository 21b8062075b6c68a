package shared

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
)

// patience is how long the scan waits for a diagnosis that a slow API holds up.
const patience = 2 * time.Second

const onlyScheduled = "spec.nodeName!="

// podScan is one pass over all pods, which are too many to keep. It starts
// once every reader has asked for it or is done.
type podScan struct {
	expected sync.WaitGroup
	start    memo.Value[error]

	mutex      sync.Mutex
	visitors   []*visitor
	hasStarted bool
}

type visitor struct {
	fields string
	visit  func(source.Decode) error
	err    error
}

// PodReader is the source of a diagnosis that may list all pods.
type PodReader struct {
	*Source
	// Done says that it will not, or not again.
	Done func()
}

// PodReader must be called for all of them before any starts to read.
func (s *Source) PodReader() PodReader {
	s.pods.expected.Add(1)
	return PodReader{s, sync.OnceFunc(s.pods.expected.Done)}
}

// List implements source.Source.
func (r PodReader) List(ctx context.Context, query source.Query, visit func(source.Decode) error) error {
	isWide := query.Type == source.Pods && query.Namespace == "" && query.Labels == "" && query.Limit == 0 &&
		query.Form != source.FormJSON && (query.Fields == "" || query.Fields == onlyScheduled)
	me := &visitor{fields: query.Fields, visit: visit}
	if !isWide || !r.pods.join(me) {
		return r.Source.List(ctx, query, visit)
	}
	r.Done()
	err := r.pods.start.Get(func() error { return r.pods.run(ctx, r.Source.Source) })
	if me.err != nil {
		return me.err
	}
	return err
}

func (p *podScan) join(v *visitor) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.hasStarted {
		p.visitors = append(p.visitors, v)
	}
	return !p.hasStarted
}

func (p *podScan) run(ctx context.Context, from source.Source) error {
	gathered := make(chan struct{})
	go func() {
		p.expected.Wait()
		close(gathered)
	}()
	select {
	case <-gathered:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	p.mutex.Lock()
	p.hasStarted = true
	p.mutex.Unlock()

	return source.Each(ctx, from, source.Query{Type: source.Pods}, func(pod *corev1.Pod) {
		for _, v := range p.visitors {
			if v.err == nil && (v.fields == "" || pod.Spec.NodeName != "") {
				v.err = v.visit(func(into any) error { return copyInto(into, pod) })
			}
		}
	})
}

// copyInto makes a shallow copy: diagnoses change nothing inside a pod.
func copyInto(into any, pod *corev1.Pod) error {
	switch into := into.(type) {
	case *corev1.Pod:
		*into = *pod
	case *metav1.PartialObjectMetadata:
		into.ObjectMeta = pod.ObjectMeta
	default:
		return fmt.Errorf("a pod cannot be decoded into %T", into)
	}
	return nil
}
