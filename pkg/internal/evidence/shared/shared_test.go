package shared

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	for name, queries := range map[string][]source.Query{
		"all pods":  {{Type: source.Pods}, {Type: source.Pods, Fields: onlyScheduled}, {Type: source.Pods, Form: source.FormMetadata}},
		"some pods": slices.Repeat([]source.Query{{Type: source.Pods, Labels: "a"}}, 3),
	} {
		from := &twoPods{}
		cluster := New(from)
		readers := []PodReader{cluster.PodReader(), cluster.PodReader(), cluster.PodReader()}
		parallel.AllAtOnce(len(queries), func(i int) {
			seen, want := 0, map[string]int{"": 2, onlyScheduled: 1}[queries[i].Fields]
			var err error
			if queries[i].Form == source.FormMetadata {
				err = source.EachMetadata(t.Context(), readers[i], queries[i], func(*metav1.ObjectMeta) { seen++ })
			} else {
				err = source.Each(t.Context(), readers[i], queries[i], func(*corev1.Pod) { seen++ })
			}
			if seen != want || !errors.Is(err, errCut) {
				t.Errorf("%s: reader %d saw %d pods, and %v", name, i, seen, err)
			}
		})
		if got := from.lists.Load(); got != 1 {
			t.Errorf("%s: %d lists", name, got)
		}
	}
}
