package fix

import (
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/glossary"
)

func (p *plugin) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [CODE]",
		Short:   "Say what a finding, a cause or a risk means",
		Example: "  kubectl fix explain controller-gone\n  kubectl fix explain skip-cleanup\n  kubectl fix explain",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return glossary.All().Codes(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			header := v1.Header{APIVersion: v1.APIVersion, Kind: v1.KindGlossary, Outcome: v1.OutcomeExplained, Gaps: []v1.Gap{}}
			header.Scope.Command = command.Name()
			document := v1.Glossary{Header: header, Terms: glossary.All()}
			if len(args) > 0 {
				document.Scope.Name = args[0]
				if document.Terms, err = glossary.All().Lookup(args[0]); err != nil {
					return err
				}
			}
			return render.Glossary(p.Streams.Out, document, p.Style(time.Now()))
		},
	}
}
