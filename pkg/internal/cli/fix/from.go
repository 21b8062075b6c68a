package fix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/provider"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// addFileDispatch makes the root command pass any file but a capture on to the subcommand that explains it.
func (p *plugin) addFileDispatch(root *cobra.Command) {
	root.Flags().Lookup("from").Usage = "Find the diagnosis for this `file`, or - for standard input: a capture, a log, a described pod, or AWS's output"
	triage := root.RunE
	root.RunE = func(command *cobra.Command, args []string) error {
		paths, _ := command.Flags().GetStringArray("from") // the flag is of that type
		timeout, _ := command.Flags().GetDuration("timeout")
		if len(paths) == 0 || len(args) > 0 || slices.Contains(paths, "") || timeout <= 0 {
			return triage(command, args)
		}
		ctx, cancel := app.WithTimeout(command.Context(), timeout)
		defer cancel()
		d := &dispatch{plugin: p, flags: command.Flags(), paths: paths}
		d.samples = lists.Map(paths, func(path string) provider.Sample { return provider.SampleOf(ctx, p.App, path) })
		if ctx.Err() != nil {
			return fmt.Errorf("--from: %w", context.Cause(ctx))
		} else if d.isForTriage() {
			return triage(command, args)
		}
		line, err := d.choose(ctx)
		if err != nil {
			return err
		}
		d.announce(line)
		p.Outcome = d.runAgain(command.Context(), line, p.Streams)
		return nil
	}
}

// dispatch is the search for the subcommand.
type dispatch struct {
	*plugin
	flags   *pflag.FlagSet
	paths   []string
	samples []provider.Sample
	// stdin is kept, as each subcommand that is tried reads it.
	stdin []byte
}

// isForTriage is true of captures, and of what triage refuses with the reason: a missing file, or one that is empty or damaged.
func (d *dispatch) isForTriage() bool {
	for i, sample := range d.samples {
		isRead := len(sample.Text) > 0 || errors.As(sample.Unknown, new(files.LookalikeError)) || provider.IsFolder(d.paths[i])
		if isRead && !sample.IsCapture {
			return false
		}
	}
	return true
}

func (d *dispatch) has(kind string) bool {
	return slices.ContainsFunc(d.samples, func(sample provider.Sample) bool { return sample.Is(kind) })
}

// choose returns the subcommand's command line.
func (d *dispatch) choose(ctx context.Context) ([]string, error) {
	if d.has(files.KindAudit) || d.has(files.KindCloud) {
		return nil, d.forWhyEvicted()
	}
	if err := d.keepStdin(ctx); err != nil {
		return nil, err
	}
	isOffline := d.isOffline(ctx)
	for _, definition := range all.Definitions {
		readsThem := slices.Contains(definition.Needs, diagnosis.NeedsSavedAWS)
		if !d.callsFor(definition) || readsThem != d.has(files.KindAWS) {
			continue
		}
		if readsThem {
			return d.line(definition, func(string) bool { return true }), nil
		} else if !isOffline {
			return append(d.line(definition, func(flag string) bool { return flag != "from" }), d.fromFlags(true)...), nil
		}
	}
	definition := d.bestReader(ctx)
	if definition == nil {
		return nil, cmp.Or(context.Cause(ctx), d.unexplained())
	}
	line := d.line(definition, func(string) bool { return true })
	if isOffline && !d.flags.Changed("offline") {
		line = append(line, "--offline")
	}
	return line, nil
}

func (d *dispatch) keepStdin(ctx context.Context) (err error) {
	const limit = 64 << 20
	if !slices.Contains(d.paths, "-") {
		return nil
	}
	if d.stdin, err = io.ReadAll(io.LimitReader(input.Interruptible(ctx, d.Streams.In), limit+1)); len(d.stdin) > limit {
		return fmt.Errorf("standard input is larger than %d MiB: save it as a file, or name the subcommand", limit>>20)
	}
	return err
}

// isOffline is true if there is no cluster to check the files against. It is false for one that the user has named.
func (d *dispatch) isOffline(ctx context.Context) bool {
	hasCapture := slices.ContainsFunc(d.samples, func(sample provider.Sample) bool { return sample.IsCapture })
	hasPods := slices.ContainsFunc(d.samples, func(sample provider.Sample) bool { return sample.HasPods })
	if isAsked, _ := d.flags.GetBool("offline"); isAsked || hasCapture || hasPods || len(d.Commands().Connection) > 0 || d.flags.Changed("expect-cluster") {
		return isAsked
	}
	session, err := d.Connect()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_, err = session.Cluster.Identify(ctx)
	}
	if err != nil && !errors.Is(err, app.ErrNoKubeconfig) {
		d.Warn("the files are not checked against the cluster: " + err.Error())
	}
	return err != nil
}

func (d *dispatch) callsFor(definition *diagnosis.Definition) bool {
	return definition.FileSign != "" && slices.ContainsFunc(d.samples, func(sample provider.Sample) bool {
		return regexp.MustCompile(definition.FileSign).Match(sample.Text)
	})
}

// line repeats the user's flags.
func (d *dispatch) line(definition *diagnosis.Definition, isKept func(flag string) bool) []string {
	return append([]string{definition.Name}, app.ChangedFlags(d.flags, func(flag *pflag.Flag) bool { return isKept(flag.Name) })...)
}

// fromFlags give either the captures or the other files.
func (d *dispatch) fromFlags(areCaptures bool) (flags []string) {
	for i, path := range d.paths {
		if d.samples[i].IsCapture == areCaptures {
			flags = append(flags, "--from", path)
		}
	}
	return flags
}

// bestReader tries each diagnosis that can do with files alone. It prefers a cause to a mere symptom, and is nil if there is neither.
func (d *dispatch) bestReader(ctx context.Context) (best *diagnosis.Definition) {
	// A reader of any program's log finds something in most files, so it comes last.
	var tried []*diagnosis.Definition
	for _, need := range []diagnosis.Need{diagnosis.NeedsLogLines, diagnosis.NeedsSavedObjects, diagnosis.NeedsProgramLogs} {
		tried = append(tried, lists.Filter(all.Definitions, func(each *diagnosis.Definition) bool { return slices.Contains(each.Needs, need) })...)
	}
	for _, definition := range lists.Unique(tried) {
		var out bytes.Buffer
		var report v1.Report
		line := append([]string{definition.Name, "--offline", "-o", "json"}, d.fromFlags(false)...)
		outcome := d.runAgain(ctx, line, terminal.Streams{Out: &out, Err: io.Discard})
		if outcome == v1.OutcomeProblems {
			return definition
		}
		_ = json.Unmarshal(out.Bytes(), &report) // one that cannot read the files has no findings
		if best == nil && len(report.Findings) > 0 && d.mayBeSymptom() {
			best = definition
		}
	}
	return best
}

// mayBeSymptom is true of pods, of folders, and of what looks like the log of a program that failed.
func (d *dispatch) mayBeSymptom() bool {
	return slices.ContainsFunc(d.samples, func(sample provider.Sample) bool {
		lookalike, isKnown := errors.AsType[files.LookalikeError](sample.Unknown)
		if isKnown {
			return lookalike.IsLog
		}
		return sample.HasPods || sample.Is(files.KindLog) || sample.Text == nil
	})
}

func (d *dispatch) unexplained() error {
	for i, sample := range d.samples {
		if lookalike, isKnown := errors.AsType[files.LookalikeError](sample.Unknown); isKnown {
			return fmt.Errorf("%s is %w", files.NameOf(d.paths[i]), lookalike)
		} else if sample.Unknown != nil {
			return fmt.Errorf("cannot use %s: it is not a capture, a pod, or a log that shows an error. If a program wrote it before it failed, run:\n%s",
				files.NameOf(d.paths[i]), shell.Commands{}.Fix("crashloop", "--offline", "--from", shell.Value(d.paths[i])))
		}
	}
	return d.forWhyEvicted()
}

func (d *dispatch) forWhyEvicted() error {
	return fmt.Errorf("no command of `kubectl fix` finds a fault in %s. To see why pods or Nodes ended, run:\n%s", text.Some(lists.Map(d.paths, files.NameOf)), shell.WhyEvicted(d.paths))
}

// announce leaves out the flags that may hold credentials.
func (d *dispatch) announce(line []string) {
	shown := []shell.Word{shell.Value(line[0])}
	for i, word := range line {
		if word == "--offline" {
			shown = append(shown, "--offline")
		} else if word == "--from" && i+1 < len(line) {
			shown = append(shown, "--from", shell.Value(line[i+1]))
		}
	}
	fmt.Fprintln(d.Streams.Err, "Running: "+text.Escape(d.Commands().Fix(shown...)))
}

func (d *dispatch) runAgain(ctx context.Context, line []string, streams terminal.Streams) v1.Outcome {
	if d.stdin != nil || streams.In == nil {
		streams.In = bytes.NewReader(d.stdin)
	}
	again := Plugin{StandIn: d.standIn}.build(streams)
	again.Execute(ctx, line, failure)
	return cmp.Or(again.Outcome, v1.OutcomeError)
}
