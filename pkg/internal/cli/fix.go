package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/guide"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/installed"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/repair/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/terminal"
)

// Fix runs `kubectl fix`, and returns its exit code.
func Fix(ctx context.Context, args []string, streams terminal.Streams) int {
	root := &cobra.Command{
		Args:  noUnknownCommand,
		Use:   "fix",
		Short: "Find the root cause of a fault, and repair it",
		Long: `With no command, it checks the whole cluster, ranks the causes, and names the
command for each. That shows the evidence and the smallest safe repair. Nothing
changes without --apply. All of kubectl's connection flags work, after the
plugin's name.`,
		Example: `  # What is wrong with this cluster?
  kubectl fix

  # Why is this namespace still terminating? Then repair it.
  kubectl fix finalizers ns/shop
  kubectl fix finalizers ns/shop --apply`,
	}
	a := newApp(root, streams)
	a.addTriage(root)
	for _, each := range all.Repairs {
		root.AddCommand(a.repairCommand(each))
	}
	root.AddCommand(a.captureCommand(), a.applyCommand(), a.historyCommand(), a.undoCommand(), a.explainCommand())
	return a.execute(ctx, root, args, func(command *cobra.Command, header v1.Header) any {
		if header.Scope.Command = v1.CommandTriage; command != root {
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
	saved, captures := &fileFlags{}, &captureFlags{}
	switch {
	case of.LogKey != nil || of.ReadsAnyLog:
		saved = addFileFlags(command.Flags())
	case of.TakesAWS:
		addImpliedOffline(command.Flags(), &captures.offline)
	default:
		captures = addCaptureFlags(command.Flags())
	}
	cloud := awsFlagsOf(command.Flags(), of)
	_ = command.RegisterFlagCompletionFunc("remedy", completeList(of.Remedies))
	switch {
	case of.Arguments == "":
		command.Args, command.ValidArgsFunction = exactly(0, ""), cobra.NoFileCompletions
	case of.TakesEtcd:
		command.ValidArgsFunction = a.completeNames("nodes", "node-role.kubernetes.io/control-plane")
	case len(of.Subjects) > 0:
		command.ValidArgsFunction = a.completeNames(of.Subjects[0], "")
	default:
		command.ValidArgsFunction = a.completeTarget(of.DefaultType)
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
		if err := a.openOnlyCapture(captures); err != nil {
			return err
		}
		if job.Diagnose = of.Diagnose; of.TakesEtcd {
			job.IfUnreachable = "If etcd has lost its quorum, no API server can answer: ask etcd itself, with --etcd-endpoints, --etcd-cacert, --etcd-cert and --etcd-key"
		}
		return a.run(command, args, job, func(namespace string) error {
			if job.Scope.AllNamespaces || job.Scope.Offline || len(of.Subjects) > 0 {
				return nil
			}
			job.Scope.Namespace = namespace
			return checkNamespace(namespace)
		})
	}
	return command
}

func (a *app) readLogs(ctx context.Context, saved *fileFlags, of repair.Repair, job *engine.Job) error {
	reader, err := a.fileReader(saved)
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

// finished is a job's report, with what printing it needs.
type finished struct {
	*v1.Report
	now              time.Time
	hasShownFindings bool
}

// run does the job and prints its report.
func (a *app) run(command *cobra.Command, args []string, job *engine.Job, useNamespace func(string) error) error {
	report, err := a.do(command, args, job, useNamespace)
	if err != nil {
		return err
	}
	return a.print(report)
}

// do connects, and does the job. If useNamespace is set, it gets the current namespace first.
func (a *app) do(command *cobra.Command, args []string, job *engine.Job, useNamespace func(string) error) (finished, error) {
	s, err := a.connect(job)
	if err == nil {
		job.Etcd, err = a.etcd.client(s.connection)
	}
	if err == nil && useNamespace != nil {
		err = useNamespace(s.namespace)
	}
	if err != nil {
		return finished{}, err
	}
	job.Connection, job.Context, job.User, job.Commands = s.connection, s.context, s.user, a.commands()
	job.Scope.EtcdEndpoints = job.Etcd.Endpoints()
	job.Arguments = slices.Concat([]string{command.Name()}, args, changedFlags(command.Flags(), func(flag *pflag.Flag) bool { return slices.Contains(repeated, flag.Name) }))
	job.Progress = terminal.Progress(a.streams.Err)
	asker := guide.New(a.streams.In, a.streams.Err, func() render.Style { return terminal.Style(a.streams.Err, render.Tree, s.now()) })
	if a.streams.CanAsk() {
		job.Guide = asker
	}

	report := job.Run(command.Context())
	job.Progress("")
	return finished{report, s.now(), asker.HasShownFindings}, nil
}

// connect returns a session without a connection where the run can do without a cluster.
func (a *app) connect(job *engine.Job) (*session, error) {
	if a.replay != nil {
		return a.useReplay(job)
	} else if job.Scope.Offline {
		return &session{}, nil
	}
	s, err := a.cluster.connect()
	if errors.Is(err, errNoKubeconfig) && len(a.etcd.Endpoints) > 0 {
		return &session{}, nil
	}
	return s, err
}

func (a *app) print(job finished) error {
	report, style := job.Report, a.style(job.now)
	a.outcome, report.Message = report.Outcome, installed.Follow(report.Message)
	isOnScreen := terminal.Is(a.streams.Out) && !style.Format.IsData()
	hasNothingToShow := report.Outcome == v1.OutcomeError && len(report.Findings) == 0
	if report.Message != "" && (!isOnScreen || hasNothingToShow) {
		defer a.complain(report.Outcome, report.Message)
	}
	switch {
	case hasNothingToShow && !style.Format.IsData():
		return nil
	case job.hasShownFindings && isOnScreen && style.Format == render.Tree:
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
