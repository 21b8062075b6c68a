package provider

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/capture"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
)

// Replay is a capture that stands in for the cluster.
type Replay struct {
	*capture.Capture
	Path string
}

func openReplay(ctx context.Context, path string, stdin io.Reader) (*Replay, error) {
	content, err := input.Open(ctx, path, stdin)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	defer content.Close()
	read, err := capture.Read(content)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, cmp.Or(context.Cause(ctx), err))
	}
	return &Replay{read, path}, nil
}

// Note says in the scope that the run read this capture.
func (r *Replay) Note(scope *v1.Scope) {
	scope.Files = slices.Concat([]string{r.Path}, scope.Files)
	scope.CapturedAt = r.Time.UTC().Truncate(time.Second)
}

// NamespaceOr is the current namespace, unless the user gave one.
func (r *Replay) NamespaceOr(given string) string {
	return cmp.Or(given, r.Namespace, r.CurrentNamespace, "default")
}
