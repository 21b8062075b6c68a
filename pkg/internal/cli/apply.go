package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/undo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
)

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply PLAN-FILE",
		Short: "Carry out a saved plan",
		Long: `Carries out a plan from --save-plan, or with - from standard input. It diagnoses
again, skips the steps that are done, and refuses if the cluster, the remaining
steps or their risks differ from what was reviewed.`,
		Example: `  kubectl fix finalizers ns/shop --save-plan plan.json
  kubectl fix apply plan.json --yes --accept-risk skip-cleanup`,
		Args: exactly(1, ""),
	}
	applying := addApplyFlags(command.Flags())
	command.Flags().Lookup("apply").Hidden = true // implied
	a.etcd.add(command.Flags())
	cloud := addAWSFlags(command.Flags()).addFiles().addOthers()
	command.RunE = func(command *cobra.Command, args []string) error {
		job, err := applying.job(nil)
		if err != nil {
			return err
		}
		if job.Reviewed, err = a.readPlan(args[0]); err != nil {
			return fmt.Errorf("cannot use the plan %s: %w", args[0], err)
		}
		job.Apply, job.Scope, job.ExpectCluster = applying.dryRun == "", job.Reviewed.Scope, &job.Reviewed.Cluster
		if endpoints := job.Scope.EtcdEndpoints; len(endpoints) > 0 && len(a.etcd.Endpoints) == 0 {
			// A file does not get to choose which addresses are dialled.
			return fmt.Errorf("the plan was made with --etcd-endpoints %s: give the --etcd flags again", strings.Join(endpoints, ","))
		}
		of, err := repairOf(job.Scope)
		if err == nil {
			err = a.equipAWSAgain(command.Context(), cloud, of, job)
		}
		if job.Diagnose = of.Diagnose; err != nil {
			return err
		}
		return a.run(command, args, job, nil)
	}
	return command
}

func (a *app) readPlan(path string) (*v1.Plan, error) {
	if path == "-" {
		return plan.Read(a.streams.In)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return plan.Read(file)
}

func repairOf(scope v1.Scope) (diagnosis.Repair, error) {
	if scope.Command == undo.Name {
		entry, err := journal.Find(scope.Name)
		if err != nil {
			return diagnosis.Repair{}, err
		}
		return diagnosis.Repair{Diagnose: undo.Diagnosis(entry.Run, entry.Priors)}, nil
	}
	for _, each := range all.Repairs {
		if each.Name == scope.Command {
			return each, nil
		}
	}
	return diagnosis.Repair{}, fmt.Errorf("the plan is for the command %q, which this version lacks: upgrade the plugin", scope.Command)
}

// outcomeOf classes an error from before any contact with the cluster.
func outcomeOf(err error) v1.Outcome {
	if errors.Is(err, plan.ErrEdited) {
		return v1.OutcomeRefused
	}
	return v1.OutcomeError
}
