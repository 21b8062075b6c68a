// Package input reads what a user names, and gives up when the context ends:
// a terminal or a pipe can stay silent for ever.
package input

import (
	"context"
	"io"
	"os"
)

// Open opens a file, or standard input for "-". Closing leaves standard input open.
func Open(ctx context.Context, path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(Interruptible(ctx, stdin)), nil
	}
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return os.Open(path)
	}
	// Opening a named pipe waits for its writer.
	file, err := await(ctx, func() (*os.File, error) { return os.Open(path) })
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{Interruptible(ctx, file), file}, nil
}

// Interruptible returns a reader that fails with the context's cause. It never reads ahead.
func Interruptible(ctx context.Context, from io.Reader) io.Reader {
	return &reader{ctx: ctx, from: from, buffer: make([]byte, 64<<10)}
}

type reader struct {
	ctx  context.Context
	from io.Reader
	// buffer is not the caller's, because a read that was given up may still fill it.
	buffer []byte
}

func (r *reader) Read(into []byte) (int, error) {
	buffer := r.buffer[:min(len(into), len(r.buffer))]
	n, err := await(r.ctx, func() (int, error) { return r.from.Read(buffer) })
	return copy(into, buffer[:n]), err
}

// await leaves the call behind if the context ends first.
func await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var none, value T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
