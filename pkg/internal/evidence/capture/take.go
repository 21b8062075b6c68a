package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/crash"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// taking is the way to the cluster.
type taking struct {
	from     source.Source
	etcd     etcd.Reader
	rehearse func(context.Context, v1.Action) error
	// followsAPIs is set while the only running pods that are asked about serve a failing API.
	followsAPIs bool
}

// Take lists every type in the request's scope, and then runs the diagnoses,
// to learn what else they ask. It returns what it could not read.
func Take(ctx context.Context, from source.Source, request diagnosis.Request, repairs []diagnosis.Repair, withLogs bool) (*Capture, []v1.Gap, error) {
	c := empty(About{Time: from.Now(), Namespace: request.Scope.Namespace, WithLogs: withLogs})
	c.taking = &taking{from: from, etcd: request.Etcd, rehearse: request.Rehearse}
	defer func() { c.taking = nil }()
	gaps := &source.Gaps{}
	if err := c.takeObjects(ctx, gaps); err != nil {
		return nil, nil, err
	}
	request.Etcd, request.Rehearse = c.Etcd(), c.Rehearse
	for _, each := range lists.Filter(repairs, func(each diagnosis.Repair) bool { return each.Triage != nil }) {
		own := each.Triage.Narrow(request)
		own.Scope.Command, c.taking.followsAPIs = each.Name, each.Triage.Layer == diagnosis.LayerAPIs
		_, _ = each.Diagnose(ctx, c, own) // triage meets the same errors
	}
	c.taking.followsAPIs, request.Scope.Command = false, v1.CommandTriage
	result, err := triage.Of(repairs)(ctx, c, request)
	for _, gap := range result.Gaps {
		if slices.Contains([]v1.GapReason{v1.GapForbidden, v1.GapTimedOut, v1.GapUnavailable}, gap.Reason) {
			gaps.Note(gap)
		}
	}
	(&eviction.Gatherer{Source: c, Evidence: eviction.NewEvidence(eviction.Target{Namespace: c.Namespace}), Gaps: gaps}).Gather(ctx)
	return c, gaps.List(), err
}

func (c *Capture) takeObjects(ctx context.Context, gaps *source.Gaps) error {
	types, err := c.Types(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the cluster's types: %w", err)
	}
	for version, err := range types.Failed {
		gaps.Add("the types of "+version.String(), err)
	}
	all := append(lists.Map(types.Deletable(), func(served source.Served) source.Type { return served.Type }), source.Events)
	parallel.AllAtOnce(len(all), func(i int) {
		query := source.Query{Type: all[i]}
		if all[i].Namespaced {
			query.Namespace = c.Namespace
		}
		gaps.Add(query.String(), c.takeList(ctx, query).Failure.err())
	})
	return nil
}

func (c *Capture) takeList(ctx context.Context, query source.Query) *list {
	if query.Form = source.FormJSON; hasOnlyMetadata(query.Type) {
		query.Form = source.FormMetadata
	}
	taken := &list{question: questionOf(query)}
	taken.Failure = failureOf(c.taking.from.List(ctx, query, func(decode source.Decode) error {
		if query.Form == source.FormMetadata {
			decode = throughMetadata(decode)
		}
		content, err := c.redacted(query.Type, decode)
		if err != nil {
			return err
		}
		return taken.add(content)
	}))
	c.keep(taken)
	return taken
}

func throughMetadata(decode source.Decode) source.Decode {
	return func(into any) error {
		var metadata metav1.PartialObjectMetadata
		if err := decode(&metadata); err != nil {
			return err
		}
		content, err := json.Marshal(metadata)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, into)
	}
}

// exact keeps integers as they are.
type exact map[string]any

func (e *exact) UnmarshalJSON(content []byte) error {
	return utiljson.Unmarshal(content, (*map[string]any)(e))
}

// redacted is the only way by which an object gets into a capture.
func (c *Capture) redacted(of source.Type, decode source.Decode) (json.RawMessage, error) {
	object := exact{}
	if err := decode(&object); err != nil {
		return nil, err
	} else if object == nil {
		return nil, errors.New("the answer is not an object")
	}
	object["apiVersion"], object["kind"] = of.GroupVersion().String(), of.Kind
	if redact.Object(of, object); of.Is(source.Pods) && !c.WithLogs {
		redact.LastWords(object)
	}
	return json.Marshal(object)
}

func (c *Capture) takeLog(ctx context.Context, query source.LogQuery) (string, error) {
	pod, err := source.Get[corev1.Pod](ctx, c, source.Pods.Named(query.Namespace, query.Pod))
	if !c.WithLogs || err != nil || (!c.taking.followsAPIs && len(crash.Failing(pod, c.Time, 0)) == 0) {
		return "", source.ErrNotCaptured
	}
	log, err := c.taking.from.Log(ctx, query)
	if err != nil {
		return "", err
	}
	defer log.Close()
	summary, err := logscan.Scan(log)
	return redact.Text(summary.Excerpt()), err
}

// Contents counts the objects, and names the pods that have lines of their logs here.
func (c *Capture) Contents() (objects int, logged []string) {
	for _, ofOneType := range c.lists {
		for _, l := range ofOneType {
			objects += len(l.objects)
		}
	}
	for question, answer := range c.answers {
		if words := strings.Fields(question); words[0] == "log" && answer.Failure == nil {
			logged = append(logged, words[1]+"/"+words[2])
		}
	}
	slices.Sort(logged)
	return objects, slices.Compact(logged)
}
