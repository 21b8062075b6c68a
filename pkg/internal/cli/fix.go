package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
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

func (a *app) repairCommand(of diagnosis.Repair) *cobra.Command {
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

func (a *app) readLogs(ctx context.Context, saved *fileFlags, of diagnosis.Repair, job *engine.Job) error {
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

func exactly(count int, usage string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != count || slices.Contains(args, "") {
			return errors.New("usage: " + strings.TrimSuffix(command.UseLine(), " [flags]") + usage)
		}
		return nil
	}
}
