// Package provider supplies evidence from beyond the API server. Each provider
// owns its flags, and a command gets those of the evidence that it needs.
package provider

import (
	"context"

	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
)

// Provider supplies one kind of evidence.
type Provider interface {
	// Flags are its own. It returns the same set each time.
	Flags() *pflag.FlagSet
	// Provide checks its flags, notes them in the scope, and adds to the evidence.
	Provide(ctx context.Context, order *Order) error
}

// FileReader is a provider that takes the files of --from, other than a capture.
type FileReader interface {
	Provider
	Files() FileKind
}

// Order is what providers work on.
type Order struct {
	Definition *diagnosis.Definition
	// Files are for the FileReaders. One that is followed by another leaves it the files that are not its own.
	Files      []string
	HasCapture bool
	// Planned is set when a saved plan is applied. A file does not get to choose
	// what is read or dialled, so its evidence must be named again.
	Planned *v1.Scope

	Scope    *v1.Scope
	Evidence *diagnosis.Evidence
}

// ReadOnly returns a provider for each kind of evidence that cannot be written to.
func ReadOnly(a *app.App) map[diagnosis.Need]Provider {
	logs := NewLogFiles(a)
	return map[diagnosis.Need]Provider{
		diagnosis.NeedsAWS:           NewAWS(),
		diagnosis.NeedsSavedAWS:      &savedAWS{app: a, flags: NewFlags()},
		diagnosis.NeedsOtherClusters: NewOtherClusters(a),
		diagnosis.NeedsLogLines:      logLines{logs},
		diagnosis.NeedsProgramLogs:   programLogs{logs},
		diagnosis.NeedsSavedObjects:  savedObjects{logs},
	}
}

// NewFlags returns an empty set for a provider.
func NewFlags() *pflag.FlagSet { return pflag.NewFlagSet("", pflag.ContinueOnError) }

// Set is the providers of one command, with its --from.
type Set struct {
	*From
	providers map[diagnosis.Need]Provider
}

// NewSet adds the flags of the needed providers to a command's.
func NewSet(a *app.App, to *pflag.FlagSet, available map[diagnosis.Need]Provider, needs []diagnosis.Need) *Set {
	s := &Set{providers: map[diagnosis.Need]Provider{}}
	var kinds []FileKind
	for _, need := range needs {
		s.providers[need] = available[need]
		to.AddFlagSet(available[need].Flags())
		if reader, readsFiles := available[need].(FileReader); readsFiles {
			kinds = append(kinds, reader.Files())
		}
	}
	s.From = AddFrom(a, to, kinds...)
	return s
}

// Provide gathers the evidence that the definition needs, and notes in the scope where it is from.
func (s *Set) Provide(ctx context.Context, definition *diagnosis.Definition, scope *v1.Scope, planned *v1.Scope) (diagnosis.Evidence, error) {
	evidence := diagnosis.Evidence{Flags: map[diagnosis.Need][]string{}}
	order := &Order{Definition: definition, Planned: planned, Scope: scope, Evidence: &evidence}
	var kind FileKind
	for _, need := range definition.Needs {
		if reader, readsFiles := s.providers[need].(FileReader); readsFiles {
			kind = reader.Files()
		}
	}
	var err error
	if order.Files, err = s.Dispatch(ctx, kind); err != nil {
		return evidence, err
	}
	order.HasCapture = s.Replay != nil
	if len(order.Files) > 0 {
		scope.Files = order.Files
		scope.Offline = scope.Offline || s.Offline
	}
	for _, need := range definition.Needs {
		provider := s.providers[need]
		if err := provider.Provide(ctx, order); err != nil {
			return evidence, err
		}
		evidence.Flags[need] = app.ChangedFlags(provider.Flags(), func(*pflag.Flag) bool { return true })
		if need == diagnosis.NeedsSavedObjects { // no plan is made from those, and the next provider has the same flags
			delete(evidence.Flags, need)
		} else if _, readsFiles := provider.(FileReader); readsFiles {
			for _, path := range order.Files {
				evidence.Flags[need] = append(evidence.Flags[need], "--from", path)
			}
		}
	}
	return evidence, nil
}

// Owns reports whether the flag is --from's or a provider's.
func (s *Set) Owns(flag *pflag.Flag) bool {
	for _, provider := range s.providers {
		if provider.Flags().Lookup(flag.Name) != nil {
			return true
		}
	}
	return s.flags.Lookup(flag.Name) != nil
}

// Unused lists the flags that were given, and that are for none of these needs.
func (s *Set) Unused(needs []diagnosis.Need) []string {
	used := NewFlags()
	for _, need := range needs {
		used.AddFlagSet(s.providers[need].Flags())
		if _, readsFiles := s.providers[need].(FileReader); readsFiles {
			used.AddFlagSet(s.flags)
		}
	}
	all := NewFlags()
	all.AddFlagSet(s.flags)
	for _, provider := range s.providers {
		all.AddFlagSet(provider.Flags())
	}
	var unused []string
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && used.Lookup(flag.Name) == nil {
			unused = append(unused, "--"+flag.Name)
		}
	})
	return unused
}
