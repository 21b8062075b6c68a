package files

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
)

// EachText hands over the plain text of files, folders and "-", whatever it says.
// Of a folder, it skips the files that are empty or not text.
func (r *Reader) EachText(ctx context.Context, paths []string, visit func(name string, text io.Reader) error) error {
	inputs, err := r.expand(paths)
	if err != nil {
		return err
	}
	visited := 0
	for _, in := range inputs {
		switch err := r.visitText(ctx, in.path, visit); {
		case err == nil:
			visited++
		case !errors.Is(err, ErrUnknownKind):
			return err
		case in.argument < 0:
			return fmt.Errorf("%s is empty, or is not text: give a log, plain or in gzip. Save UTF-16 as UTF-8", NameOf(in.path))
		case r.Skipped != nil:
			r.Skipped(in.path)
		}
	}
	if visited == 0 {
		return fmt.Errorf("the folder %s has no text files", paths[0])
	}
	return nil
}

// NameOf is how messages name a path.
func NameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (r *Reader) visitText(ctx context.Context, path string, visit func(string, io.Reader) error) error {
	from, err := input.Open(ctx, path, r.Stdin)
	if err != nil {
		return describe(path, err)
	}
	defer from.Close()
	file := &meter{ctx: ctx, from: from, reader: r}
	defer file.reportCut(path)
	text, err := plainText(file)
	if err != nil {
		return fmt.Errorf("%s: %w", NameOf(path), err)
	}
	if err := visit(NameOf(path), text); err != nil && !isEnd(err) {
		return fmt.Errorf("%s: %w", NameOf(path), err)
	}
	return nil
}
