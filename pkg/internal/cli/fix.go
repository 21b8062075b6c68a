package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/guide"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/terminal"
)

// Fix runs `kubectl fix`, and returns its exit code.
func Fix(ctx context.Context, args []string, streams terminal.Streams) int {
	root := &cobra.Command{
		Use:         "fix",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl fix"},
		Short:       "Find the root cause of a fault, and repair it",
		Long: `Finds the root cause of a fault, shows the evidence, and proposes the smallest
safe repair. Nothing changes without --apply. All of kubectl's connection flags
work here, after the word "fix".`,
		Example: "  kubectl fix finalizers ns/shop\n  kubectl fix finalizers ns/shop --apply\n  kubectl fix history",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a command: `kubectl fix --help` lists them")
		},
	}
	a := newApp(root, streams)
	for _, each := range all.Repairs {
		root.AddCommand(a.repairCommand(each))
	}
	root.AddCommand(a.applyCommand(), a.historyCommand(), a.undoCommand())
	return a.execute(ctx, root, args, func(command *cobra.Command, header v1.Header) any {
		if command != root {
			header.Scope.Command = command.Name()
		}
		if header.Kind = v1.KindReport; command.Name() == "history" {
			header.Kind = v1.KindHistory
			return v1.History{Header: header, Runs: []v1.Run{}}
		}
		return v1.Report{Header: header, Findings: []v1.Finding{}}
	})
}

func (a *app) repairCommand(of repair.Repair) *cobra.Command {
	command := &cobra.Command{Use: of.Name + " " + of.Arguments, Short: of.Short, Long: of.Long, Example: of.Example}
	scoping, applying := addScopeFlags(command.Flags(), of), addApplyFlags(command.Flags())
	applying.addPlanning()
	if of.TakesEtcd {
		a.etcd.add(command.Flags())
	}
	saved := &fileFlags{}
	if of.LogKey != nil || of.ReadsAnyLog {
		saved = addFileFlags(command.Flags())
	}
	cloud := awsFlagsOf(command.Flags(), of)
	if of.Arguments == "" {
		command.Args = exactly(0, "")
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		job, err := applying.job(of.Remedies)
		if err != nil {
			return err
		}
		if job.Scope, err = scoping.scope(of, args); err != nil {
			return err
		}
		if err := a.readLogs(command.Context(), saved, of, job); err != nil {
			return err
		}
		if err := a.equipAWS(command.Context(), cloud, job); err != nil {
			return err
		}
		if job.Diagnose = of.Diagnose; of.TakesEtcd {
			job.IfUnreachable = "If etcd has lost its quorum, no API server can answer: ask etcd itself, with --etcd-endpoints, --etcd-cacert, --etcd-cert and --etcd-key"
		}
		return a.run(command, args, job, func(namespace string) error {
			if job.Scope.AllNamespaces || len(of.Subjects) > 0 {
				return nil
			}
			job.Scope.Namespace = namespace
			return checkNamespace(namespace)
		})
	}
	return command
}

func (a *app) readLogs(ctx context.Context, saved *fileFlags, of repair.Repair, job *engine.Job) error {
	reader, err := saved.reader(a.streams)
	if err != nil || len(saved.paths) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, job.Timeout)
	defer cancel()
	job.Scope.Files, job.Scope.Offline = saved.paths, saved.offline
	if of.ReadsAnyLog {
		return reader.EachText(ctx, saved.paths, func(name string, log io.Reader) error {
			summary, err := logscan.Scan(log)
			summary.Name = name
			job.Scanned = append(job.Scanned, summary)
			return err
		})
	}
	digest := &evidence.Digest{Key: of.LogKey}
	reader.Sink = digest
	_, err = a.readFiles(ctx, reader, saved.paths)
	job.Logs = digest.Lines()
	return err
}

// repeated are the flags that a printed command keeps, besides those that chose the cluster.
var repeated = []string{
	"namespace", "all-namespaces", "selector", "min-age", "exclude-type", "remedy", "expect-cluster", "timeout",
	"etcd-endpoints", "etcd-cacert", "etcd-cert", "etcd-key", "from", "offline", "log-timezone",
	"aws", "aws-profile", "aws-region", "other-context", "cluster-name", "role-arn",
}

// run connects, does the job and prints its report. If useNamespace is set, it gets the current namespace first.
func (a *app) run(command *cobra.Command, args []string, job *engine.Job, useNamespace func(string) error) error {
	s, err := a.connect(job.Scope)
	if err == nil {
		job.Etcd, err = a.etcd.client(s.connection)
	}
	if err == nil && useNamespace != nil {
		err = useNamespace(s.namespace)
	}
	if err != nil {
		return err
	}
	job.Connection, job.Context, job.User, job.Commands = s.connection, s.context, s.user, a.cluster.commands()
	job.Scope.EtcdEndpoints = job.Etcd.Endpoints()
	job.Arguments = slices.Concat([]string{command.Name()}, args, changedFlags(command.Flags(), func(flag *pflag.Flag) bool { return slices.Contains(repeated, flag.Name) }))
	job.Progress = terminal.Progress(a.streams.Err)
	asker := guide.New(a.streams.In, a.streams.Err, func() render.Style { return terminal.Style(a.streams.Err, render.Tree, s.now()) })
	if a.streams.CanAsk() {
		job.Guide = asker
	}

	report := job.Run(command.Context())
	job.Progress("")
	a.outcome = report.Outcome
	return a.print(report, a.style(s.now()), asker.HasShownFindings)
}

// connect returns a session without a connection where the run can do without a cluster.
func (a *app) connect(scope v1.Scope) (*session, error) {
	if scope.Offline {
		return &session{}, nil
	}
	s, err := a.cluster.connect()
	if errors.Is(err, errNoKubeconfig) && len(a.etcd.Endpoints) > 0 {
		return &session{}, nil
	}
	return s, err
}

func (a *app) print(report *v1.Report, style render.Style, hasShownFindings bool) error {
	isOnScreen := terminal.Is(a.streams.Out) && !style.Format.IsData()
	hasNothingToShow := report.Outcome == v1.OutcomeError && len(report.Findings) == 0
	if report.Message != "" && (!isOnScreen || hasNothingToShow) {
		defer a.complain(report.Outcome, report.Message)
	}
	switch {
	case hasNothingToShow && !style.Format.IsData():
		return nil
	case hasShownFindings && isOnScreen && style.Format == render.Tree:
		if _, err := a.streams.Out.Write([]byte("\n")); err != nil {
			return err
		}
		return render.Conclusion(a.streams.Out, report, style)
	default:
		return render.Report(a.streams.Out, report, style)
	}
}

func exactly(count int, usage string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != count || slices.Contains(args, "") {
			return errors.New("usage: " + strings.TrimSuffix(command.UseLine(), " [flags]") + usage)
		}
		return nil
	}
}
