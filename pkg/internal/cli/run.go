package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/guide"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
)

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
	job.EvidenceFlags = append(job.EvidenceFlags, changedFlags(command.Flags(), isEtcdFlag)...)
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
