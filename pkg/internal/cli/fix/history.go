package fix

import (
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

const historyName = "history"

func (p *plugin) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               historyName + " [ID]",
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
			p.Outcome = history.Outcome
			return render.History(p.Streams.Out, history, p.Style(time.Now()))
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

func completeRuns(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	runs, _, _ := journal.List()
	if len(args) > 0 {
		runs = nil
	}
	return app.Offer(lists.Map(runs, func(run v1.Run) string { return run.ID }), typed)
}
