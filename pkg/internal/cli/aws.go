package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/saved"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/sdk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/live"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// awsFlags add AWS, and other clusters that share its account, to the evidence.
type awsFlags struct {
	isLive               bool
	profile, region      string
	contexts, paths      []string
	clusterName, roleARN string
	set                  *pflag.FlagSet
}

func addAWSFlags(set *pflag.FlagSet) *awsFlags {
	f := &awsFlags{set: set}
	set.BoolVar(&f.isLive, "aws", false, "Also read from AWS, with the SDK's usual credentials; nothing is changed there")
	set.StringVar(&f.profile, "aws-profile", "", "The AWS `profile` to use")
	set.StringVar(&f.region, "aws-region", "", "The cluster's AWS `region`")
	return f
}

func (f *awsFlags) addOthers() *awsFlags {
	f.set.StringArrayVar(&f.contexts, "other-context", nil, "Also read the cluster of this `context`, and never write there; repeatable")
	return f
}

func (f *awsFlags) addFiles() *awsFlags {
	f.set.StringArrayVar(&f.paths, "from", nil, "Also read saved output of the AWS CLI from this `file` or folder, or - for standard input; repeatable")
	return f
}

// awsFlagsOf is nil for a repair that has nothing to do with AWS.
func awsFlagsOf(set *pflag.FlagSet, of diagnosis.Repair) *awsFlags {
	if !of.TakesAWS {
		return nil
	}
	f := addAWSFlags(set).addFiles()
	set.StringVar(&f.clusterName, "cluster-name", "", "The cluster's `name` in AWS, where it cannot be found")
	set.StringVar(&f.roleARN, "role-arn", "", "The `ARN` of the role that the service account should have")
	if set.Lookup("min-age").Hidden = true; of.TakesOthers {
		f.addOthers()
	}
	return f
}

// note checks the flags, and puts them into the scope.
func (f *awsFlags) note(scope *v1.Scope) error {
	for _, name := range []string{"aws-profile", "aws-region", "cluster-name", "role-arn"} {
		if flag := f.set.Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name) // an unset variable must not mean the default
		}
	}
	_, roleErr := iam.ParseRole(f.roleARN)
	switch {
	case slices.Contains(f.contexts, ""):
		return errors.New("--other-context is empty")
	case slices.Contains(f.paths, ""):
		return errors.New("--from is empty: give a file, a folder or -")
	case f.roleARN != "" && roleErr != nil:
		return fmt.Errorf("--role-arn is not the ARN of a role: %w", roleErr)
	case f.region != "" && aws.RegionOf(f.region) != f.region:
		return fmt.Errorf("--aws-region: %q is no region, such as eu-west-1", f.region)
	case f.clusterName != "" && !regexp.MustCompile(`^[\w.-]+$`).MatchString(f.clusterName):
		return fmt.Errorf("--cluster-name: %q is not a name that a cluster can have", f.clusterName)
	}
	scope.AWS, scope.OtherContexts, scope.ClusterName, scope.RoleARN = f.isLive, lists.Unique(f.contexts), f.clusterName, f.roleARN
	return nil
}

// access asks AWS itself before any files, which may be older.
func (f *awsFlags) access(ctx context.Context, kept *saved.Files) (aws.Access, error) {
	access := aws.Access{Profile: f.profile, Region: f.region}
	if f.isLive {
		reader, err := sdk.New(ctx, f.profile, f.region)
		if err != nil {
			return access, err
		}
		access.Readers = append(access.Readers, reader)
	}
	if kept != nil {
		access.Readers = append(access.Readers, kept)
	}
	return access, nil
}

// others connects to nothing yet. Flags such as --token and --server are for this cluster alone.
func (a *app) others(contexts []string) (others []source.Other, err error) {
	for _, name := range contexts {
		flags := &clusterFlags{ConfigFlags: genericclioptions.NewConfigFlags(true)}
		flags.KubeConfig, flags.Timeout, flags.Context = a.cluster.KubeConfig, a.cluster.Timeout, &name
		s, err := flags.connect()
		if err != nil {
			return nil, fmt.Errorf("--other-context %s: %w", name, err)
		}
		commands := shell.Commands{Connection: []string{"--context", name}}
		if path := *flags.KubeConfig; path != "" {
			commands.Connection = append(commands.Connection, "--kubeconfig", path)
		}
		others = append(others, source.Other{Name: name, Source: live.New(s.connection), Commands: commands})
	}
	return others, nil
}

// equipAWS gives the job what the flags name.
func (a *app) equipAWS(ctx context.Context, f *awsFlags, job *engine.Job) (err error) {
	if f == nil {
		return nil
	}
	if err := f.note(&job.Scope); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, job.Timeout)
	defer cancel()
	if f.paths, err = a.openCaptureAmong(f.paths); err != nil {
		return err
	}
	var kept *saved.Files
	if job.Scope.Files = f.paths; len(f.paths) > 0 {
		if kept, err = a.readAWSFiles(ctx, f.paths); err != nil {
			return err
		}
	}
	if job.AWS, err = f.access(ctx, kept); err != nil {
		return err
	}
	job.EvidenceFlags = changedFlags(f.set, func(flag *pflag.Flag) bool {
		return strings.HasPrefix(flag.Name, "aws") || flag.Name == "other-context" || flag.Name == "from"
	})
	job.Others, err = a.others(job.Scope.OtherContexts)
	return err
}

// equipAWSAgain is for a saved plan, which does not get to choose what is read or dialled.
func (a *app) equipAWSAgain(ctx context.Context, f *awsFlags, of diagnosis.Repair, job *engine.Job) error {
	planned := job.Scope
	switch {
	case !of.TakesAWS && (f.isLive || len(f.paths)+len(f.contexts) > 0):
		return fmt.Errorf("a plan of `fix %s` takes no --aws, --from or --other-context", planned.Command)
	case !of.TakesAWS:
		return nil
	case (planned.AWS || len(planned.Files) > 0) && !f.isLive && len(f.paths) == 0:
		return errors.New("the plan was made with evidence from AWS: give --aws or --from again")
	case len(lists.Unique(f.contexts)) < len(planned.OtherContexts):
		return fmt.Errorf("the plan was made with --other-context %s: give that again", strings.Join(planned.OtherContexts, ", "))
	}
	f.clusterName, f.roleARN = planned.ClusterName, planned.RoleARN
	return a.equipAWS(ctx, f, job)
}

func (a *app) readAWSFiles(ctx context.Context, paths []string) (*saved.Files, error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			return nil, fmt.Errorf("%s is empty: the command that wrote it may have failed", path)
		}
	}
	kept, reader, outputs := &saved.Files{}, &files.Reader{Stdin: a.streams.In}, 0
	err := reader.EachText(ctx, paths, func(name string, content io.Reader) error {
		count, err := kept.Read(name, content)
		if isInFolder := !slices.Contains(paths, name) && name != "standard input"; isInFolder && errors.Is(err, saved.ErrUnknown) {
			a.warn("skipped " + name + ": it is no output of the AWS CLI that is known here")
			return nil
		}
		outputs += count
		return err
	})
	if err == nil && outputs == 0 {
		err = fmt.Errorf("the folder %s: %w", paths[0], saved.ErrUnknown)
	}
	return kept, err
}
