package fix

import (
	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/undo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
)

func (p *plugin) undoCommand() *cobra.Command {
	command := commandFor(undo.Definition)
	command.Args = app.Exactly(1, ", with an ID from `kubectl fix history`")
	command.ValidArgsFunction = completeRuns
	applying := addApplyFlags(command.Flags())
	applying.addPlanning()
	// The journal is all its evidence, so the flags for more go nowhere.
	evidence := p.addEvidenceFlags(&cobra.Command{}, nil)
	command.RunE = func(command *cobra.Command, args []string) error {
		r, err := applying.request(undo.Definition)
		if err != nil {
			return err
		}
		entry, err := journal.Find(args[0])
		if err != nil {
			return err
		}
		r.Definition = undo.Of(entry.Run, entry.Priors)
		r.Scope, r.Expect.Cluster = v1.Scope{Command: undo.Name, Name: entry.ID}, &entry.Cluster
		r.Scope.Offline = entry.Cluster.Server == "" // the run reached etcd without a kubeconfig
		return p.run(command, args, evidence, r)
	}
	return command
}
