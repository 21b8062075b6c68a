// Package saved answers questions about AWS from saved output of its CLI.
package saved

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Files implements aws.Reader, once every file has been read. The zero value has none.
type Files struct {
	caller       aws.Place
	roles        []aws.Role
	bareTrust    *iam.Policy
	details      []roleDetail
	policies     []managedPolicy
	providers    []aws.Provider
	providerList []iam.ARN
	groups       []aws.Group
	clusters     []aws.Cluster
	associations []aws.DescribedAssociation
	activities   []aws.Activity
	terminations []aws.Termination

	hasProviderList, hasGroups, lacksGroups, hasActivities, hasTrail bool
}

const theFiles = "the files are"

// missing names what the files have instead.
func missing(instead ...string) error {
	if len(instead) == 0 {
		return aws.NewUnread(v1.GapNotCaptured, "no file has it")
	}
	return aws.NewUnread(v1.GapElsewhere, "the files are about %s instead", text.Some(lists.Unique(instead)))
}

func isRole(wanted iam.ARN, arn string) bool {
	found := iam.ParseARN(arn)
	return aws.PlaceOf(found) == aws.PlaceOf(wanted) && strings.EqualFold(found.Name(), wanted.Name())
}

// Role implements aws.Reader.
func (f *Files) Role(_ context.Context, role iam.ARN) (aws.Role, error) {
	if index := slices.IndexFunc(f.roles, func(found aws.Role) bool { return isRole(role, found.ARN) }); index >= 0 {
		return f.roles[index], nil
	}
	if f.bareTrust != nil {
		return aws.Role{Trust: f.bareTrust}, f.caller.Mismatch(theFiles, aws.PlaceOf(role))
	}
	return aws.Role{}, missing(lists.Map(f.roles, func(found aws.Role) string { return found.ARN })...)
}

// Provider implements aws.Reader. Only a list shows that there is none.
func (f *Files) Provider(_ context.Context, provider iam.ARN) (aws.Provider, error) {
	place := f.caller
	if len(f.providerList) > 0 {
		place = aws.PlaceOf(f.providerList[0])
	}
	if err := place.Mismatch(theFiles, aws.PlaceOf(provider)); err != nil {
		return aws.Provider{}, err
	}
	if index := slices.IndexFunc(f.providers, func(found aws.Provider) bool { return provider.Provider(found.URL) == provider }); index >= 0 {
		return f.providers[index], nil
	}
	if f.hasProviderList && place.Account != "" && !slices.Contains(f.providerList, provider) {
		return aws.Provider{}, aws.ErrAbsent
	}
	return aws.Provider{}, missing(lists.Map(f.providers, func(found aws.Provider) string { return found.URL })...)
}

// Permissions implements aws.Reader.
func (f *Files) Permissions(_ context.Context, role iam.ARN) (all aws.Permissions, err error) {
	index := slices.IndexFunc(f.details, func(found roleDetail) bool { return isRole(role, found.ARN) })
	if index < 0 {
		return all, missing()
	}
	detail := f.details[index]
	for _, inline := range detail.RolePolicyList {
		if inline.PolicyDocument == nil {
			return all, aws.NewUnread(v1.GapNotCaptured, "the files lack the document of the policy %s", inline.PolicyName)
		}
		all.Policies, all.InlineNames = append(all.Policies, inline.PolicyDocument), append(all.InlineNames, inline.PolicyName)
	}
	for _, attached := range detail.AttachedManagedPolicies {
		policy, err := f.managed(attached.PolicyArn)
		if err != nil {
			return all, err
		}
		all.Policies = append(all.Policies, policy)
	}
	if arn := detail.PermissionsBoundary.PermissionsBoundaryArn; arn != "" {
		all.Boundary, err = f.managed(arn)
	}
	return all, err
}

func (f *Files) managed(arn string) (*iam.Policy, error) {
	for _, policy := range f.policies {
		for _, version := range policy.PolicyVersionList {
			if policy.Arn == arn && version.IsDefaultVersion {
				return iam.Parse(version.Document)
			}
		}
	}
	return nil, aws.NewUnread(v1.GapNotCaptured, "the files lack the policy %s", arn)
}

// within keeps what is in that place. It fails if the files are only about others.
func within[T any](f *Files, in aws.Place, isGiven bool, items []T, placeOf func(T) aws.Place) ([]T, error) {
	kept := lists.Filter(items, func(item T) bool { return placeOf(item).Mismatch("", in) == nil })
	switch {
	case !isGiven:
		return nil, missing()
	case len(items) == 0:
		return nil, f.caller.Mismatch(theFiles, in)
	case len(kept) == 0:
		return nil, placeOf(items[0]).Mismatch(theFiles, in)
	}
	return kept, nil
}

func placeOf(arn string) aws.Place { return aws.PlaceOf(iam.ParseARN(arn)) }

// Groups implements aws.Reader.
func (f *Files) Groups(_ context.Context, in aws.Place) ([]aws.Group, error) {
	if f.lacksGroups {
		return nil, aws.NewUnread(v1.GapNotCaptured, "the file has a NextToken, so it is only one page: save it without --max-items and --no-paginate")
	}
	return within(f, in, f.hasGroups, f.groups, func(group aws.Group) aws.Place { return placeOf(group.ARN) })
}

// Clusters implements aws.Reader.
func (f *Files) Clusters(_ context.Context, in aws.Place) ([]aws.Cluster, error) {
	return within(f, in, len(f.clusters) > 0, f.clusters, func(cluster aws.Cluster) aws.Place { return placeOf(cluster.ARN) })
}

// Association implements aws.Reader.
func (f *Files) Association(_ context.Context, _ aws.Place, of iam.Association) (aws.Association, error) {
	for _, found := range f.associations {
		if found.ClusterName == cmp.Or(of.Cluster, found.ClusterName) && found.Namespace == of.Namespace && found.ServiceAccount == of.Account {
			return found.Parse()
		}
	}
	return aws.Association{}, missing(lists.Map(f.associations, func(found aws.DescribedAssociation) string {
		return found.Namespace + "/" + found.ServiceAccount + " in cluster " + found.ClusterName
	})...)
}

// Activities implements aws.Reader.
func (f *Files) Activities(_ context.Context, in aws.Place, _ aws.Span) ([]aws.Activity, error) {
	return within(f, in, f.hasActivities, f.activities, func(activity aws.Activity) aws.Place { return placeOf(activity.GroupARN) })
}

// Terminations implements aws.Reader. It leaves out a stop at another time, as the instance may have started again.
func (f *Files) Terminations(_ context.Context, in aws.Place, during aws.Span) ([]aws.Termination, error) {
	all, err := within(f, in, f.hasTrail, f.terminations, func(found aws.Termination) aws.Place { return aws.Place{Region: found.Region} })
	return slices.DeleteFunc(all, func(found aws.Termination) bool {
		return found.Event == aws.EventStop && (found.Time.Before(during.From) || found.Time.After(during.Until))
	}), err
}
