package cli

import (
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/undo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
)

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "history [ID]",
		Short:             "List this machine's past repairs, or show one",
		ValidArgsFunction: completeRuns,
		Example:           "  kubectl fix history\n  kubectl fix history 20260101-120000-abcd",
		Args:              cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			history := &v1.History{Header: v1.Header{
				APIVersion: v1.APIVersion, Kind: v1.KindHistory, Outcome: v1.OutcomeHealthy, Scope: v1.Scope{Command: command.Name()}, Gaps: []v1.Gap{},
			}}
			if err := readHistory(history, args); err != nil {
				return err
			}
			if len(history.Gaps) > 0 {
				history.Outcome = v1.OutcomeInconclusive
			}
			a.outcome = history.Outcome
			return render.History(a.streams.Out, history, a.style(time.Now()))
		},
	}
}

func readHistory(into *v1.History, ids []string) (err error) {
	if len(ids) == 0 {
		into.Runs, into.Gaps, err = journal.List()
		return err
	}
	entry, err := journal.Find(ids[0])
	if err == nil {
		into.Scope.Name, into.Runs = ids[0], []v1.Run{entry.Run}
	}
	return err
}

func (a *app) undoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   undo.Name + " ID",
		Short: "Take a past repair back, as far as that is possible",
		Long: `Takes back the writes of one run in the history, and says which cannot be taken
back. Like any repair, it is a dry run unless --apply is given.`,
		ValidArgsFunction: completeRuns,
		Example:           "  kubectl fix undo 20260101-120000-abcd\n  kubectl fix undo 20260101-120000-abcd --apply",
		Args:              exactly(1, ", with an ID from `kubectl fix history`"),
	}
	applying := addApplyFlags(command.Flags())
	applying.addPlanning()
	command.RunE = func(command *cobra.Command, args []string) error {
		job, err := applying.job([]string{undo.Name})
		if err != nil {
			return err
		}
		entry, err := journal.Find(args[0])
		if err != nil {
			return err
		}
		job.Scope, job.ExpectCluster = v1.Scope{Command: undo.Name, Name: entry.ID}, &entry.Cluster
		job.Scope.Offline = entry.Cluster.Server == "" // the run reached etcd without a kubeconfig
		job.Diagnose = undo.Diagnosis(entry.Run, entry.Priors)
		return a.run(command, args, job, nil)
	}
	return command
}
