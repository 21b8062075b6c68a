package cli

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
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
	"crashloop":  {"pod", "pods", "crashloopbackoff", "deploy", "deployment"},
	"apiservice": {"metrics", "metrics-server"},
	"autoscaler": {"cluster-autoscaler"},
	"irsa":       {"iam", "aws"},
}

func prepareHelp(root *cobra.Command) {
	root.SetHelpTemplate(helpTemplate)
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + installed.Name(root.Name())}
	for _, command := range append(root.Commands(), root) {
		command.Long, command.Example = rewrapped(installed.Follow(command.Long)), installed.Follow(command.Example)
		command.SuggestFor = mistakenFor[command.Name()]
	}
}

// rewrapped fits each paragraph into 80 columns, whatever the plugin's name.
func rewrapped(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = wordwrap.WrapString(strings.Join(strings.Fields(paragraph), " "), 80)
	}
	return strings.Join(paragraphs, "\n\n")
}

// noUnknownCommand says what the user may have meant.
func noUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	root.SuggestionsMinimumDistance = 2
	word, _, isTarget := strings.Cut(args[0], "/")
	alike := root.SuggestionsFor(word)
	switch {
	case len(alike) == 0 || word == "":
		return fmt.Errorf("unknown command %q: `kubectl fix` alone checks everything, and --help lists the commands", args[0])
	case isTarget:
		return fmt.Errorf("unknown command %q. Did you mean `kubectl fix %s %s`?", args[0], alike[0], args[0])
	default:
		return fmt.Errorf("unknown command %q. Did you mean %s?", args[0], strings.Join(alike, " or "))
	}
}
