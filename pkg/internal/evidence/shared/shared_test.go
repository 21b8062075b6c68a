package shared

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

var errCut = errors.New("cut")

// twoPods lists a scheduled and an unscheduled one, and then fails.
type twoPods struct {
	source.Source
	lists atomic.Int32
}

func (s *twoPods) List(_ context.Context, _ source.Query, visit func(source.Decode) error) error {
	s.lists.Add(1)
	for _, node := range []string{"node", ""} {
		content, _ := (&corev1.Pod{Spec: corev1.PodSpec{NodeName: node}}).Marshal()
		if err := visit(func(into any) error { return into.(source.Protobuf).Unmarshal(content) }); err != nil { //nolint:forcetypeassert // all here are typed
			return err
		}
	}
	return errCut
}

func TestReadersShareOneListAndItsFailure(t *testing.T) {
	from := &twoPods{}
	cluster := New(from)
	parallel.AllAtOnce(3, func(i int) {
		seen := 0
		err := source.Each(t.Context(), cluster, source.Query{Type: source.Pods, Labels: "a"}, func(*corev1.Pod) { seen++ })
		if seen != 2 || !errors.Is(err, errCut) {
			t.Errorf("reader %d saw %d pods, and %v", i, seen, err)
		}
	})
	if got := from.lists.Load(); got != 1 {
		t.Errorf("%d lists", got)
	}
}
