package source

import (
	"context"
	"errors"
	"io"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Watch returns a source whose failed reads are gaps, whatever its caller does
// with their errors. A failed probe is evidence, and no gap.
func (g *Gaps) Watch(from Source) Source { return watched{from, g} }

// Optional returns the source without its watch, for a read that only adds
// detail, or whose failure the caller works around.
func Optional(from Source) Source {
	if w, isWatched := from.(watched); isWatched {
		return w.Source
	}
	return from
}

type watched struct {
	Source
	gaps *Gaps
}

// failedRead lets Gaps.Add tell which read an error came from.
type failedRead struct {
	error
	what string
}

func (f *failedRead) Unwrap() error { return f.error }

func (w watched) note(what func() string, err error) error {
	if err == nil || IsAbsent(err) || errors.Is(err, ErrBadName) || errors.Is(err, ErrNoCluster) {
		return err
	}
	read := &failedRead{err, what()}
	w.gaps.mutex.Lock()
	defer w.gaps.mutex.Unlock()
	if w.gaps.unnamed == nil {
		w.gaps.unnamed = map[*failedRead]bool{}
	}
	w.gaps.unnamed[read] = true
	return read
}

func (w watched) Types(ctx context.Context) (*Types, error) {
	types, err := w.Source.Types(ctx)
	return types, w.note(func() string { return "the cluster's types" }, err)
}

func (w watched) Get(ctx context.Context, ref v1.ObjectRef, into any) error {
	return w.note(func() string { return text.Place(ref) }, w.Source.Get(ctx, ref, into))
}

func (w watched) List(ctx context.Context, query Query, visit func(Decode) error) error {
	return w.note(query.String, w.Source.List(ctx, query, visit))
}

func (w watched) Fetch(ctx context.Context, path string, into any) error {
	return w.note(func() string { return path }, w.Source.Fetch(ctx, path, into))
}

func (w watched) Log(ctx context.Context, query LogQuery) (io.ReadCloser, error) {
	log, err := w.Source.Log(ctx, query)
	return log, w.note(query.String, err)
}

func (w watched) Allows(ctx context.Context, permission Permission) (bool, error) {
	isAllowed, err := w.Source.Allows(ctx, permission)
	return isAllowed, w.note(func() string { return "access reviews for " + permission.User }, err)
}
