package diagnosis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/stored"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

var errCut = errors.New("cut")

// twoPods lists two pods and then fails. It refuses to get anything.
type twoPods struct {
	source.Unreachable
	lists atomic.Int32
}

func newTwoPods() *twoPods {
	return &twoPods{Unreachable: source.Unreachable{Reason: errors.New("refused")}}
}

func (s *twoPods) List(_ context.Context, _ source.Query, visit func(source.Decode) error) error {
	s.lists.Add(1)
	pod := json.RawMessage(`{"metadata": {"name": "web"}}`)
	return errors.Join(stored.Visit([]json.RawMessage{pod, pod}, visit), errCut)
}

func TestNoDiagnosisCanForgetAGap(t *testing.T) {
	get := func(ctx context.Context, from source.Source) error {
		_, err := source.Get[corev1.Pod](ctx, from, source.Pods.Named("shop", "web"))
		return err
	}
	for name, c := range map[string]struct {
		diagnose func(context.Context, *Env)
		want     []string
	}{
		"a dropped error": {func(ctx context.Context, env *Env) { _ = get(ctx, env.Source) }, []string{"pod/web in shop"}},
		"a named one": {func(ctx context.Context, env *Env) {
			env.Gaps.Add("the server", fmt.Errorf("wrapped: %w", get(ctx, env.Source)))
		}, []string{"the server"}},
		"one named, one dropped": {func(ctx context.Context, env *Env) {
			env.Gaps.Add("the server", get(ctx, env.Source))
			_, _ = env.Source.Types(ctx)
		}, []string{"the cluster's types", "the server"}},
		"an optional read": {func(ctx context.Context, env *Env) { _ = get(ctx, source.Optional(env.Source)) }, nil},
		"a search aside":   {func(ctx context.Context, env *Env) { _ = get(ctx, env.Aside().Source) }, nil},
		"a probe":          {func(ctx context.Context, env *Env) { _ = env.Source.Probe(ctx, "/apis", "") }, nil},
		"in triage": {func(ctx context.Context, env *Env) {
			_ = get(ctx, env.ForTriage([]*Definition{{Triage: &Triage{}}})[0].Source)
		}, []string{"pod/web in shop"}},
	} {
		definition := &Definition{Diagnose: func(ctx context.Context, env *Env) (Result, error) {
			c.diagnose(ctx, env)
			return Result{}, nil
		}}
		_, gaps, err := definition.Run(t.Context(), newTwoPods(), Request{})
		if got := lists.Map(gaps, func(gap v1.Gap) string { return gap.What }); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

type counter struct{ pods int }

func (c *counter) Visit(*corev1.Pod) { c.pods++ }

// The members ask one after another, so none can have waited for the others.
func TestTriageListsAllPodsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		namespace string
		query     source.Query
		wantLists int32
	}{
		"all pods":      {wantLists: 1},
		"by a field":    {query: source.Query{Fields: "spec.nodeName!="}, wantLists: 1},
		"one namespace": {namespace: "shop", query: source.Query{Namespace: "shop"}, wantLists: 3},
	} {
		from := newTwoPods()
		env, err := NewEnv(from, Request{Scope: v1.Scope{Namespace: c.namespace}})
		if err != nil {
			t.Fatal(err)
		}
		var scans []*PodScan[*counter]
		var members []*Definition
		for range 3 {
			scan := &PodScan[*counter]{NewVisitor: func(context.Context, *Env, source.Query) *counter { return &counter{} }}
			scans, members = append(scans, scan), append(members, &Definition{Triage: &Triage{Pods: scan}})
		}
		for i, own := range env.ForTriage(members) {
			seen, finish := scans[i].Start(t.Context(), own, c.query)
			if err := finish(); seen.pods != 2 || !errors.Is(err, errCut) {
				t.Errorf("%s: member %d saw %d pods, and %v", name, i, seen.pods, err)
			}
		}
		if got := from.lists.Load(); got != c.wantLists {
			t.Errorf("%s: %d lists", name, got)
		}
	}
}
