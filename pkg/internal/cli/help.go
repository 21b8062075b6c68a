package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/installed"
)

// helpTemplate opens with the examples, which are what people copy.
const helpTemplate = `{{.Short}}
{{with .Example}}
Examples:
{{.}}
{{end}}{{with .Long}}
{{.}}
{{end}}
Usage:
  {{.UseLine}}
{{if .HasAvailableSubCommands}}
Commands:
{{range .Commands}}{{if .IsAvailableCommand}}  {{rpad .Name .NamePadding}} {{.Short}}
{{end}}{{end}}{{end}}
Flags:
{{.LocalFlags.FlagUsagesWrapped 80}}{{if .HasAvailableInheritedFlags}}
Common flags:
{{.InheritedFlags.FlagUsagesWrapped 80}}{{end}}`

// mistakenFor are the words that people try in place of a subcommand's name.
var mistakenFor = map[string][]string{
	"finalizers": {"namespace", "ns", "stuck", "terminating"},
	"crashloop":  {"pod", "pods", "crashloopbackoff", "deployment"},
	"apiservice": {"metrics", "metrics-server"},
	"autoscaler": {"cluster-autoscaler"},
	"irsa":       {"iam", "aws"},
}

func prepareHelp(root *cobra.Command) {
	root.SetHelpTemplate(helpTemplate)
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + installed.Name(root.Name())}
	for _, command := range append(root.Commands(), root) {
		command.Long, command.Example = installed.Follow(command.Long), installed.Follow(command.Example)
		command.SuggestFor = mistakenFor[command.Name()]
	}
}
