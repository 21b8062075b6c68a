// Package cli turns command lines into jobs, and reports into output and exit codes.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// app is what every command of a plugin shares.
type app struct {
	streams terminal.Streams
	cluster *clusterFlags
	etcd    etcdFlags
	output  string
	// replay is set once a capture has been read.
	replay *replay
	// outcome stays empty after help.
	outcome v1.Outcome
}

func newApp(root *cobra.Command, streams terminal.Streams) *app {
	a := &app{streams: streams, cluster: addClusterFlags(root.PersistentFlags())}
	root.PersistentFlags().StringVarP(&a.output, "output", "o", string(render.Tree), "Output format: "+strings.Join(render.Formats, ", "))
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		_, err := render.ParseFormat(a.output)
		return err
	}
	return a
}

// execute runs the command line. If it fails, fail makes the document that says so.
func (a *app) execute(ctx context.Context, root *cobra.Command, args []string, fail func(*cobra.Command, v1.Header) any) int {
	klog.SetLogger(logr.Discard()) // client-go logs what we report as gaps
	root.AddCommand(a.versionCommand(root.Name()), a.completionCommand(root.Name()))
	a.completeFlags(root)
	prepareHelp(root)
	root.SetArgs(append([]string{}, args...))
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		if a.outcome == "" {
			return 0
		}
		return a.outcome.ExitCode()
	}
	if a.outcome != "" { // only the printing failed, and the outcome may tell of writes
		a.complain(v1.OutcomeError, err.Error())
		return max(a.outcome.ExitCode(), 1)
	}
	header := v1.Header{APIVersion: v1.APIVersion, Outcome: outcomeOf(err), Message: installed.Follow(err.Error()), Gaps: []v1.Gap{}}
	if format := formatIn(args); format.IsData() {
		_ = render.Data(a.streams.Out, fail(command, header), format) // the message goes to standard error too
	}
	a.complain(header.Outcome, header.Message)
	return header.Outcome.ExitCode()
}

// formatIn finds -o also in a command line that does not parse.
func formatIn(args []string) render.Format {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	output := flags.StringP("output", "o", "", "")
	_ = flags.Parse(args)
	return render.Format(*output)
}

func (a *app) complain(outcome v1.Outcome, message string) {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	for i := range lines {
		lines[i] = text.Escape(strings.ReplaceAll(lines[i], "\t", "  "))
	}
	fmt.Fprintf(a.streams.Err, "%s: %s\n", outcome, strings.Join(lines, "\n  "))
}

func (a *app) format() render.Format { return render.Format(a.output) }

func (a *app) style(now time.Time) render.Style {
	return terminal.Style(a.streams.Out, a.format(), now)
}
