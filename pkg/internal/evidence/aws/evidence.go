package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Access is what a run was given of AWS. The zero value is nothing.
type Access struct {
	// Readers are asked in turn, until one knows.
	Readers []Reader
	// Profile and Region are the user's own flags, which printed commands keep.
	Profile, Region string
}

// Command is a line for the AWS CLI.
func (a Access) Command(args ...shell.Word) string {
	if a.Profile != "" {
		args = append(slices.Clip(args), "--profile", shell.Value(a.Profile))
	}
	return shell.Join(append([]shell.Word{"aws"}, args...)...)
}

// CommandIn is Command for a service that has regions.
func (a Access) CommandIn(in Place, args ...shell.Word) string {
	if region := cmp.Or(in.Region, a.Region); region != "" {
		args = append(slices.Clip(args), "--region", shell.Value(region))
	}
	return a.Command(args...)
}

// Evidence asks each question once. What it cannot read becomes a gap, with the
// command whose output would settle it. It is safe for concurrent use.
type Evidence struct {
	Access
	gaps    *source.Gaps
	answers memo.Map[string, any]
}

// Evidence has read nothing yet.
func (a Access) Evidence(gaps *source.Gaps) *Evidence { return &Evidence{Access: a, gaps: gaps} }

// Answer is what came of a question. If neither flag is set, there is a gap.
type Answer[T any] struct {
	Value             T
	IsKnown, IsAbsent bool
}

func ask[T any](e *Evidence, what, command string, read func(Reader) (T, error)) Answer[T] {
	answer, _ := e.answers.Get(what+command, func() any {
		var failure error
		for _, reader := range e.Readers {
			value, err := read(reader)
			if err == nil || errors.Is(err, ErrAbsent) {
				return Answer[T]{value, err == nil, err != nil}
			}
			failure = cmp.Or(failure, err)
		}
		e.gaps.Note(gapOf(what, command, failure))
		return Answer[T]{}
	}).(Answer[T])
	return answer
}

func gapOf(what, command string, err error) v1.Gap {
	gap := v1.Gap{What: what, Reason: v1.GapNoAWS, Detail: "add --aws, or give saved output with --from", Command: command}
	if err == nil {
		return gap
	}
	gap.Reason, gap.Detail = v1.GapUnavailable, text.Clip(err.Error())
	if unread, ok := errors.AsType[Unread](err); ok {
		gap.Reason = unread.Reason
	} else if errors.Is(err, context.DeadlineExceeded) {
		gap.Reason = v1.GapTimedOut
	}
	return gap
}

func into(file, command string) string {
	return command + " --output json > " + shell.Quote("aws-"+file+".json")
}

// Role is Reader.Role.
func (e *Evidence) Role(ctx context.Context, role iam.ARN) Answer[Role] {
	command := into("role-"+role.Name(), e.Command("iam", "get-role", "--role-name", shell.Value(role.Name())))
	return ask(e, "the role "+role.String(), command, func(r Reader) (Role, error) { return r.Role(ctx, role) })
}

// Provider is Reader.Provider. If there is none, asking for it fails, and only the list is left to show that.
func (e *Evidence) Provider(ctx context.Context, provider iam.ARN) Answer[Provider] {
	get := e.Command("iam", "get-open-id-connect-provider", "--open-id-connect-provider-arn", shell.Value(provider.String()), "--output", "json")
	command := "(" + get + " || " + e.Command("iam", "list-open-id-connect-providers", "--output", "json") + ") > " + shell.Quote("aws-provider-"+provider.Account+".json")
	return ask(e, "the OIDC provider in account "+provider.Account, command, func(r Reader) (Provider, error) { return r.Provider(ctx, provider) })
}

// Permissions is Reader.Permissions.
func (e *Evidence) Permissions(ctx context.Context, role iam.ARN) Answer[Permissions] {
	command := into("permissions", e.Command("iam", "get-account-authorization-details", "--filter", "Role", "LocalManagedPolicy", "AWSManagedPolicy"))
	return ask(e, "the permissions of role "+role.Name(), command, func(r Reader) (Permissions, error) { return r.Permissions(ctx, role) })
}

// Groups is Reader.Groups.
func (e *Evidence) Groups(ctx context.Context, in Place) Answer[[]Group] {
	command := into("groups", e.CommandIn(in, "autoscaling", "describe-auto-scaling-groups"))
	return ask(e, "the Auto Scaling groups", command, func(r Reader) ([]Group, error) { return r.Groups(ctx, in) })
}

// Clusters is Reader.Clusters. The name, if it is known, goes into the command.
func (e *Evidence) Clusters(ctx context.Context, in Place, name string) Answer[[]Cluster] {
	command := into("cluster", e.CommandIn(in, "eks", "describe-cluster", "--name", shell.Value(cmp.Or(name, "CLUSTER"))))
	return ask(e, "the EKS cluster", command, func(r Reader) ([]Cluster, error) { return r.Clusters(ctx, in) })
}

// Association is Reader.Association.
func (e *Evidence) Association(ctx context.Context, in Place, of iam.Association) Answer[Association] {
	cluster := cmp.Or(of.Cluster, "CLUSTER")
	list := e.CommandIn(in, "eks", "list-pod-identity-associations", "--cluster-name", shell.Value(cluster), "--namespace", shell.Value(of.Namespace), "--service-account", shell.Value(of.Account),
		"--query", "associations[0].associationId", "--output", "text")
	command := e.CommandIn(in, "eks", "describe-pod-identity-association", "--cluster-name", shell.Value(cluster)) + ` --association-id "$(` + list + `)"`
	return ask(e, "the Pod Identity association of "+of.Namespace+"/"+of.Account, into("association-"+of.Namespace+"-"+of.Account, command),
		func(r Reader) (Association, error) { return r.Association(ctx, in, of) })
}

// Activities is Reader.Activities.
func (e *Evidence) Activities(ctx context.Context, in Place, during Span) Answer[[]Activity] {
	return ask(e, "the scaling activities", e.ActivitiesCommand(in), func(r Reader) ([]Activity, error) { return r.Activities(ctx, in, during) })
}

// Terminations is Reader.Terminations.
func (e *Evidence) Terminations(ctx context.Context, in Place, during Span) Answer[[]Termination] {
	return ask(e, "CloudTrail's record of terminations", e.TerminationsCommand(in, during), func(r Reader) ([]Termination, error) { return r.Terminations(ctx, in, during) })
}

// ActivitiesCommand saves what Activities reads.
func (a Access) ActivitiesCommand(in Place) string {
	return into("activities", a.CommandIn(in, "autoscaling", "describe-scaling-activities", "--include-deleted-groups"))
}

// TerminationsCommand saves what Terminations reads. CloudTrail takes one name at a time.
func (a Access) TerminationsCommand(in Place, during Span) string {
	args := []shell.Word{"cloudtrail", "lookup-events"}
	if !during.From.IsZero() {
		args = append(args, "--start-time", shell.Value(during.From.UTC().Format(time.RFC3339)), "--end-time", shell.Value(during.Until.UTC().Format(time.RFC3339)))
	}
	return "for name in " + strings.Join(TerminationEvents(), " ") + "; do " + a.CommandIn(in, args...) +
		" --lookup-attributes AttributeKey=EventName,AttributeValue=$name --output json; done > aws-trail.json"
}
