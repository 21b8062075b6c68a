package source

import "github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"

// Other is a further cluster, which is only read.
type Other struct {
	// Name is its context.
	Name     string
	Source   Source
	Commands shell.Commands
}
