package fix

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
)

// wholeFlags are those of the commands that cover every namespace unless -n is given.
type wholeFlags struct {
	*runFlags
	allNamespaces bool
}

func addWholeFlags(set *pflag.FlagSet) *wholeFlags {
	f := &wholeFlags{runFlags: addRunFlags(set, "Bound the whole run")}
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Cover every namespace, which is the default")
	return f
}

func (f *wholeFlags) request(definition *diagnosis.Definition, namespace string) (request, error) {
	question, err := f.question(definition)
	if err != nil {
		return request{}, err
	}
	r := request{Question: question}
	r.Scope.Command = definition.Name
	if f.allNamespaces || !f.set.Changed("namespace") {
		r.Scope.AllNamespaces = true
		r.followsCapture = !f.allNamespaces
		return r, nil
	}
	r.Scope.Namespace = namespace
	return r, app.CheckNamespace(namespace)
}

// addTriage makes the root command run every diagnosis.
func (p *plugin) addTriage(root *cobra.Command) {
	definition := triage.Of(all.Definitions)
	whole := addWholeFlags(root.Flags())
	evidence := p.addEvidenceFlags(root, definition.Needs)
	minAge := root.Flags().Duration("min-age", defaultMinAge, "Pass over what is younger than this")
	excludedTypes := root.Flags().StringSlice("exclude-type", nil, "Leave these `types` out of the scan for stuck deletions on purpose")
	root.RunE = func(command *cobra.Command, _ []string) error {
		r, err := whole.request(definition, p.Namespace())
		if err != nil {
			return err
		}
		if *minAge < 0 {
			return errNegativeAge
		}
		r.Scope.MinAge, r.Scope.ExcludedTypes = minAge.String(), *excludedTypes
		return p.run(command, nil, evidence, r)
	}
}
