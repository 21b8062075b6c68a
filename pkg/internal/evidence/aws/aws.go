// Package aws is the read-only view of AWS that diagnoses use. Its types have
// the shape of the AWS CLI's output, so saved files decode straight into them.
package aws

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
)

// Reader reads AWS, or what was saved of it. It is safe for concurrent use.
// An error means "could not be read", unless it is ErrAbsent.
type Reader interface {
	// Role finds a role by its account and name. Its path may differ.
	Role(ctx context.Context, role iam.ARN) (Role, error)
	Provider(ctx context.Context, provider iam.ARN) (Provider, error)
	Permissions(ctx context.Context, role iam.ARN) (Permissions, error)
	Groups(ctx context.Context, in Place) ([]Group, error)
	Clusters(ctx context.Context, in Place) ([]Cluster, error)
	// Association returns what EKS Pod Identity gives the account.
	Association(ctx context.Context, in Place, of iam.Association) (Association, error)
	// Activities and Terminations may return more than the span.
	Activities(ctx context.Context, in Place, during Span) ([]Activity, error)
	Terminations(ctx context.Context, in Place, during Span) ([]Termination, error)
}

// ErrAbsent means that AWS does not have it.
var ErrAbsent = errors.New("it does not exist")

// Unread is an error that knows which kind of gap it is.
type Unread struct {
	Reason v1.GapReason
	error
}

// NewUnread formats one.
func NewUnread(reason v1.GapReason, format string, args ...any) error {
	return Unread{reason, fmt.Errorf(format, args...)}
}

// Place is where something is in AWS. An empty field is not known.
type Place struct{ Partition, Account, Region string }

// PlaceOf is where the named resource is.
func PlaceOf(arn iam.ARN) Place { return Place{arn.Partition, arn.Account, arn.Region} }

// Mismatch says how evidence from this place misses the wanted one, or is nil.
func (p Place) Mismatch(evidence string, wanted Place) error {
	for _, part := range [][3]string{{"partition", p.Partition, wanted.Partition}, {"account", p.Account, wanted.Account}, {"region", p.Region, wanted.Region}} {
		if part[1] != "" && part[2] != "" && part[1] != part[2] {
			return NewUnread(v1.GapElsewhere, "%s for the %s %s, and this is in %s", evidence, part[0], part[1], part[2])
		}
	}
	return nil
}

// Span is a stretch of time.
type Span struct{ From, Until time.Time }

// Role is an IAM role.
type Role struct {
	// ARN is empty for a trust policy that was saved without its role.
	ARN   string
	Trust *iam.Policy `json:"AssumeRolePolicyDocument"`
}

// Provider is an OIDC provider in IAM.
type Provider struct {
	URL       string
	Audiences []string `json:"ClientIDList"`
}

// Permissions are all the policies of a role.
type Permissions struct {
	Policies    []*iam.Policy
	InlineNames []string
	// Boundary and Session limit what the policies allow. Either may be nil.
	Boundary, Session *iam.Policy
}

// Evaluate knows nothing of an organisation's policies.
func (p Permissions) Evaluate(request iam.Request) iam.Decision {
	decision := iam.Evaluate(request, p.Policies...)
	decision = limited(decision, request, p.Boundary, "its permissions boundary")
	return limited(decision, request, p.Session, "the session policy of its Pod Identity association")
}

func limited(decision iam.Decision, request iam.Request, policy *iam.Policy, name string) iam.Decision {
	if policy == nil {
		return decision
	}
	if limit := iam.Evaluate(request, policy); limit.Answer == iam.Denied || limit.Answer < decision.Answer {
		return iam.Decision{Answer: limit.Answer, IsExplicit: limit.Answer == iam.Denied, Reason: "in " + name + ", " + limit.Reason}
	}
	return decision
}

// UnusedName is for a new inline policy: put-role-policy replaces one of the same name.
func (p Permissions) UnusedName(prefix string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s-%d", prefix, n)
		if !slices.ContainsFunc(p.InlineNames, func(other string) bool { return strings.EqualFold(name, other) }) {
			return name
		}
	}
}

// Group is an Auto Scaling group.
type Group struct {
	Name      string `json:"AutoScalingGroupName"`
	ARN       string `json:"AutoScalingGroupARN"`
	Tags      []Tag
	Instances []Instance
}

// Tag is one of a group's.
type Tag struct{ Key, Value string }

// Instance is a member of a group.
type Instance struct{ InstanceID string }

// TagMap has the group's tags by key.
func (g Group) TagMap() map[string]string {
	tags := map[string]string{}
	for _, tag := range g.Tags {
		tags[tag.Key] = tag.Value
	}
	return tags
}

// Cluster is an EKS cluster.
type Cluster struct {
	Name, ARN string
	Identity  struct{ OIDC struct{ Issuer string } }
}

var (
	instancePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bi-[0-9a-f]{8,17}\b`) })
	regionPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`) })
)

// InstanceIn finds the ID of an instance in a provider ID or a message.
func InstanceIn(s string) string { return instancePattern().FindString(s) }

// RegionOf finds the region in a Node's provider ID, such as aws:///eu-west-1a/i-1234abcd.
func RegionOf(providerID string) string {
	return regionPattern().FindString(strings.TrimPrefix(providerID, "aws:///"))
}
