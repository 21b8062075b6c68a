package sdk

import (
	"context"
	"errors"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Clusters implements aws.Reader.
func (r *Reader) Clusters(ctx context.Context, in aws.Place) ([]aws.Cluster, error) {
	return read(ctx, r, in, func(ctx context.Context) ([]aws.Cluster, error) {
		client := eks.NewFromConfig(r.config)
		var names []string
		if err := eachPage(ctx, eks.NewListClustersPaginator(client, nil), func(page *eks.ListClustersOutput) bool {
			names = append(names, page.Clusters...)
			return true
		}); err != nil {
			return nil, err
		}
		clusters, failures := make([]aws.Cluster, len(names)), make([]error, len(names))
		parallel.Each(len(names), func(i int) {
			found, err := client.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &names[i]})
			if failures[i] = err; err != nil {
				return
			}
			clusters[i] = aws.Cluster{Name: names[i], ARN: awssdk.ToString(found.Cluster.Arn)}
			if identity := found.Cluster.Identity; identity != nil && identity.Oidc != nil {
				clusters[i].Identity.OIDC.Issuer = awssdk.ToString(identity.Oidc.Issuer)
			}
		})
		return clusters, errors.Join(failures...)
	})
}

// Association implements aws.Reader.
func (r *Reader) Association(ctx context.Context, in aws.Place, of iam.Association) (aws.Association, error) {
	return read(ctx, r, in, func(ctx context.Context) (aws.Association, error) {
		if of.Cluster == "" {
			return aws.Association{}, errors.New("the cluster's name is not known: give --cluster-name")
		}
		client := eks.NewFromConfig(r.config)
		pages := eks.NewListPodIdentityAssociationsPaginator(client, &eks.ListPodIdentityAssociationsInput{ClusterName: &of.Cluster, Namespace: &of.Namespace, ServiceAccount: &of.Account})
		var id *string
		if err := eachPage(ctx, pages, func(page *eks.ListPodIdentityAssociationsOutput) bool {
			if len(page.Associations) > 0 {
				id = page.Associations[0].AssociationId
			}
			return id == nil
		}); err != nil {
			return aws.Association{}, err
		}
		if id == nil {
			return aws.Association{}, aws.ErrAbsent
		}
		found, err := client.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: &of.Cluster, AssociationId: id})
		if err != nil {
			return aws.Association{}, err
		}
		described := found.Association
		return aws.DescribedAssociation{
			ClusterName: of.Cluster, AssociationID: *id, AssociationARN: awssdk.ToString(described.AssociationArn),
			RoleARN: awssdk.ToString(described.RoleArn), TargetRoleARN: awssdk.ToString(described.TargetRoleArn),
			ExternalID: awssdk.ToString(described.ExternalId), Policy: awssdk.ToString(described.Policy),
			DisableSessionTags: awssdk.ToBool(described.DisableSessionTags),
		}.Parse()
	})
}
