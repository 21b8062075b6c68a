// Package capture saves what diagnoses read of a cluster, and answers them from that later.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
)

// About describes a capture.
type About struct {
	// Time is when the reading began.
	Time    time.Time  `json:"time"`
	Cluster v1.Cluster `json:"cluster"`
	// Namespace is empty if it covers all.
	Namespace string `json:"namespace,omitempty"`
	// CurrentNamespace is that of the context.
	CurrentNamespace string `json:"currentNamespace"`
	WithLogs         bool   `json:"withLogs"`
}

// Capture is a source.Source. While it is being taken, it asks the cluster for
// what it lacks, so diagnoses see the same then as they will later.
type Capture struct {
	About
	// origin is nil once it has been taken.
	origin *Origin

	mutex     sync.RWMutex
	lists     map[schema.GroupVersionResource][]*list
	answers   map[string]answer
	discovery memo.Value[discovered]
}

// answer is to a question that is not a list.
type answer struct {
	Question string          `json:"question"`
	Value    json.RawMessage `json:"value,omitempty"`
	Failure  *failure        `json:"failure,omitempty"`
}

func empty(about About) *Capture {
	return &Capture{About: about, lists: map[schema.GroupVersionResource][]*list{}, answers: map[string]answer{}}
}

// ask decodes the answer into a pointer, or nil. It calls read only while the capture is being taken.
func (c *Capture) ask(into any, read func(*Origin) (any, error), question ...string) error {
	key := strings.Join(question, " ")
	c.mutex.RLock()
	found, isKnown := c.answers[key]
	c.mutex.RUnlock()
	if !isKnown && c.origin == nil {
		return source.ErrNotCaptured
	} else if !isKnown {
		value, err := read(c.origin)
		if errors.Is(err, source.ErrNotCaptured) {
			return err
		}
		if found.Question = key; err == nil && value != nil {
			redact.Document(&value)
			found.Value, err = json.Marshal(value)
		}
		found.Failure = failureOf(err)
		c.mutex.Lock()
		c.answers[key] = found
		c.mutex.Unlock()
	}
	if found.Failure != nil || into == nil {
		return found.Failure.err()
	}
	return json.Unmarshal(found.Value, into)
}

// Now implements source.Source.
func (c *Capture) Now() time.Time { return c.Time }

// Probe implements source.Source.
func (c *Capture) Probe(ctx context.Context, path, asUser string) error {
	return c.ask(nil, func(origin *Origin) (any, error) { return nil, origin.Source.Probe(ctx, path, asUser) }, "probe", path, asUser)
}

// Fetch implements source.Source. It keeps only the fields that into has.
func (c *Capture) Fetch(ctx context.Context, path string, into any) error {
	return c.ask(into, func(origin *Origin) (any, error) { return into, origin.Source.Fetch(ctx, path, into) }, "fetch", path)
}

// Allows implements source.Source.
func (c *Capture) Allows(ctx context.Context, p source.Permission) (isAllowed bool, err error) {
	err = c.ask(&isAllowed, func(origin *Origin) (any, error) { return origin.Source.Allows(ctx, p) }, "review", p.User, p.Verb, p.Group, p.Resource, p.Namespace, p.Name)
	return isAllowed, err
}

// Log implements source.Source. It has only the lines that a diagnosis rests on.
func (c *Capture) Log(ctx context.Context, query source.LogQuery) (io.ReadCloser, error) {
	var excerpt string
	run := "current"
	if query.Previous {
		run = "previous"
	}
	err := c.ask(&excerpt, func(*Origin) (any, error) { return c.takeLog(ctx, query) }, "log", query.Namespace, query.Pod, query.Container, run)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(excerpt)), nil
}

// Rehearse gives the answer that the server gave to a dry run of this kind on this object.
func (c *Capture) Rehearse(ctx context.Context, action v1.Action) error {
	target := action.Target
	question := []string{"rehearse", string(action.Kind), source.TypeOf(target).String(), target.Namespace, target.Name, action.Finalizer, action.Field}
	return c.ask(nil, func(origin *Origin) (any, error) { return nil, origin.Rehearse(ctx, action) }, question...)
}
