package sdk

import (
	"context"
	"errors"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	iamapi "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
)

func orAbsent(err error) error {
	if codeOf(err) == "NoSuchEntity" {
		return aws.ErrAbsent
	}
	return err
}

func parse(document *string) (*iam.Policy, error) {
	return iam.Parse([]byte(awssdk.ToString(document)))
}

// Role implements aws.Reader.
func (r *Reader) Role(ctx context.Context, role iam.ARN) (aws.Role, error) {
	return read(ctx, r, aws.PlaceOf(role), func(ctx context.Context) (aws.Role, error) {
		found, err := iamapi.NewFromConfig(r.config).GetRole(ctx, &iamapi.GetRoleInput{RoleName: new(role.Name())})
		if err != nil {
			return aws.Role{}, orAbsent(err)
		}
		trust, err := parse(found.Role.AssumeRolePolicyDocument)
		return aws.Role{ARN: awssdk.ToString(found.Role.Arn), Trust: trust}, err
	})
}

// Provider implements aws.Reader.
func (r *Reader) Provider(ctx context.Context, provider iam.ARN) (aws.Provider, error) {
	return read(ctx, r, aws.PlaceOf(provider), func(ctx context.Context) (aws.Provider, error) {
		found, err := iamapi.NewFromConfig(r.config).GetOpenIDConnectProvider(ctx, &iamapi.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: new(provider.String())})
		if err != nil {
			return aws.Provider{}, orAbsent(err)
		}
		return aws.Provider{URL: awssdk.ToString(found.Url), Audiences: found.ClientIDList}, nil
	})
}

// Permissions implements aws.Reader.
func (r *Reader) Permissions(ctx context.Context, role iam.ARN) (aws.Permissions, error) {
	return read(ctx, r, aws.PlaceOf(role), func(ctx context.Context) (all aws.Permissions, err error) {
		client, name := iamapi.NewFromConfig(r.config), new(role.Name())
		found, err := client.GetRole(ctx, &iamapi.GetRoleInput{RoleName: name})
		if err != nil {
			return all, err
		}
		if boundary := found.Role.PermissionsBoundary; boundary != nil && boundary.PermissionsBoundaryArn != nil {
			if all.Boundary, err = managedPolicy(ctx, client, boundary.PermissionsBoundaryArn); err != nil {
				return all, err
			}
		}
		var failures []error
		keep := func(policy *iam.Policy, err error) {
			all.Policies, failures = append(all.Policies, policy), append(failures, err)
		}
		inlineErr := eachPage(ctx, iamapi.NewListRolePoliciesPaginator(client, &iamapi.ListRolePoliciesInput{RoleName: name}), func(page *iamapi.ListRolePoliciesOutput) bool {
			all.InlineNames = append(all.InlineNames, page.PolicyNames...)
			for _, policy := range page.PolicyNames {
				keep(inlinePolicy(ctx, client, name, policy))
			}
			return true
		})
		attached := iamapi.NewListAttachedRolePoliciesPaginator(client, &iamapi.ListAttachedRolePoliciesInput{RoleName: name})
		attachedErr := eachPage(ctx, attached, func(page *iamapi.ListAttachedRolePoliciesOutput) bool {
			for _, policy := range page.AttachedPolicies {
				keep(managedPolicy(ctx, client, policy.PolicyArn))
			}
			return true
		})
		return all, errors.Join(append(failures, inlineErr, attachedErr)...)
	})
}

func inlinePolicy(ctx context.Context, client *iamapi.Client, role *string, name string) (*iam.Policy, error) {
	found, err := client.GetRolePolicy(ctx, &iamapi.GetRolePolicyInput{RoleName: role, PolicyName: &name})
	if err != nil {
		return nil, err
	}
	return parse(found.PolicyDocument)
}

func managedPolicy(ctx context.Context, client *iamapi.Client, arn *string) (*iam.Policy, error) {
	found, err := client.GetPolicy(ctx, &iamapi.GetPolicyInput{PolicyArn: arn})
	if err != nil {
		return nil, err
	}
	version, err := client.GetPolicyVersion(ctx, &iamapi.GetPolicyVersionInput{PolicyArn: arn, VersionId: found.Policy.DefaultVersionId})
	if err != nil {
		return nil, err
	}
	return parse(version.PolicyVersion.Document)
}
