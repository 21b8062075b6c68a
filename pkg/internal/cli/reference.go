package cli

import (
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/glossary"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
)

func (a *app) versionCommand(plugin string) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Example: "  kubectl " + plugin + " version", Args: exactly(0, ""),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			version := v1.Version{APIVersion: v1.APIVersion, Kind: v1.KindVersion, Version: installed.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if a.format().IsData() {
				return render.Data(a.streams.Out, version, a.format())
			}
			_, err := fmt.Fprintln(a.streams.Out, command.Root().DisplayName(), version.Version, version.Platform)
			return err
		},
	}
}

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [CODE]",
		Short:   "Say what a finding, a cause or a risk means",
		Example: "  kubectl fix explain controller-gone\n  kubectl fix explain skip-cleanup\n  kubectl fix explain",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return glossary.Codes(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			header := v1.Header{APIVersion: v1.APIVersion, Kind: v1.KindGlossary, Outcome: v1.OutcomeExplained, Gaps: []v1.Gap{}}
			document := v1.Glossary{Header: header, Terms: glossary.All()}
			if document.Scope.Command = command.Name(); len(args) > 0 {
				document.Scope.Name = args[0]
				if document.Terms, err = glossary.Lookup(args[0]); err != nil {
					return err
				}
			}
			return render.Glossary(a.streams.Out, document, a.style(time.Now()))
		},
	}
}
