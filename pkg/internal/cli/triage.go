package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/triage"
)

// wholeFlags are those of the commands that cover every namespace unless -n is given.
type wholeFlags struct {
	allNamespaces bool
	timeout       time.Duration
	expectCluster string
	set           *pflag.FlagSet
}

func addWholeFlags(set *pflag.FlagSet) *wholeFlags {
	f := &wholeFlags{set: set}
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Cover every namespace, which is the default")
	set.DurationVar(&f.timeout, "timeout", 5*time.Minute, "Bound the whole run")
	set.StringVar(&f.expectCluster, "expect-cluster", "", "Refuse unless kube-system has this `UID`")
	return f
}

func (f *wholeFlags) job(command, namespace string) (*engine.Job, error) {
	job, err := (&applyFlags{set: f.set, timeout: f.timeout, expectCluster: f.expectCluster}).job(nil)
	if err != nil {
		return nil, err
	}
	job.OnlyLooks, job.Scope = true, v1.Scope{Command: command, AllNamespaces: true}
	if f.allNamespaces || !f.set.Changed("namespace") {
		return job, nil
	}
	job.Scope.Namespace, job.Scope.AllNamespaces = namespace, false
	return job, checkNamespace(namespace)
}

// addTriage makes the root command run every diagnosis.
func (a *app) addTriage(root *cobra.Command) {
	whole, cloud, captures := addWholeFlags(root.Flags()), addAWSFlags(root.Flags()), addCaptureFlags(root.Flags())
	minAge := root.Flags().Duration("min-age", 2*time.Minute, "Pass over what is younger than this")
	root.RunE = func(command *cobra.Command, _ []string) error {
		job, err := whole.job(v1.CommandTriage, *a.cluster.Namespace)
		if err != nil {
			return err
		}
		if *minAge < 0 {
			return errors.New("--min-age must not be negative")
		}
		job.Scope.MinAge, job.Diagnose = minAge.String(), triage.Of(all.Repairs)
		if err := a.openOnlyCapture(captures); err != nil {
			return err
		}
		if a.replay != nil && a.replay.Namespace != "" && job.Scope.AllNamespaces && !whole.allNamespaces {
			job.Scope.Namespace, job.Scope.AllNamespaces = a.replay.Namespace, false
		}
		if err := a.equipAWS(command.Context(), cloud, job); err != nil {
			return err
		}
		job.IfUnreachable = "If etcd has lost its quorum, no API server can answer: `kubectl fix etcd-member --help` shows how to ask etcd itself"
		return a.run(command, nil, job, nil)
	}
}
