package fix

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/undo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

func (p *plugin) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply PLAN-FILE",
		Short: "Carry out a saved plan",
		Long: `Carries out a plan from --save-plan, or with - from standard input. It diagnoses
again, skips the steps that are done, and refuses if the cluster, the remaining
steps or their risks differ from what was reviewed.`,
		Example: `  kubectl fix finalizers ns/shop --save-plan plan.json
  kubectl fix apply plan.json --yes --accept-risk skip-cleanup`,
		Args: app.Exactly(1, ""),
	}
	applying := addApplyFlags(command.Flags())
	command.Flags().Lookup("apply").Hidden = true // implied
	// What is needed is known only once the plan has been read.
	evidence := p.addEvidenceFlags(command, everyNeed())
	command.RunE = func(command *cobra.Command, args []string) error {
		r, err := applying.request(&diagnosis.Definition{})
		if err != nil {
			return err
		}
		reviewed, err := p.readPlan(command.Context(), args[0], r.Timeout)
		if err != nil {
			return fmt.Errorf("cannot use the plan %s: %w", args[0], err)
		}
		r.options.Reviewed, r.options.Apply = reviewed, applying.dryRun == ""
		r.Scope, r.Expect.Cluster = reviewed.Scope, &reviewed.Cluster
		if r.Definition, err = definitionOf(reviewed.Scope); err != nil {
			return err
		}
		// Any diagnosis may ask etcd.
		if unused := evidence.Unused(append(slices.Clone(r.Definition.Needs), diagnosis.NeedsEtcd)); len(unused) > 0 {
			return fmt.Errorf("a plan of `fix %s` takes no %s", r.Definition.Name, strings.Join(unused, " or "))
		}
		if err := checkOwnFlags(r.Definition, r.Scope); err != nil {
			return fmt.Errorf("cannot use the plan %s: %w", args[0], err)
		}
		return p.run(command, args, evidence, r)
	}
	return command
}

func everyNeed() []diagnosis.Need {
	var needs []diagnosis.Need
	for _, definition := range all.Definitions {
		needs = append(needs, definition.Needs...)
	}
	return lists.Unique(needs)
}

func (p *plugin) readPlan(ctx context.Context, path string, timeout time.Duration) (*v1.Plan, error) {
	ctx, cancel := app.WithTimeout(ctx, timeout)
	defer cancel()
	file, err := input.Open(ctx, path, p.Streams.In)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, pathErr.Err // the caller names the path
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return plan.Read(file)
}

func definitionOf(scope v1.Scope) (*diagnosis.Definition, error) {
	if scope.Command == undo.Name {
		entry, err := journal.Find(scope.Name)
		if err != nil {
			return nil, err
		}
		return undo.Of(entry.Run, entry.Priors), nil
	}
	for _, definition := range append(slices.Clone(all.Definitions), triage.OfObject(all.Definitions)) {
		if definition.Name == scope.Command {
			return definition, nil
		}
	}
	return nil, fmt.Errorf("the plan is for the command %q, which this version lacks: upgrade the plugin", scope.Command)
}
