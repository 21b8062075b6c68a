package aws

import (
	"fmt"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
)

// Association is what EKS Pod Identity gives a service account.
type Association struct {
	// Role is assumed first. If there is a Target, Role assumes that, and the pods get it.
	Role, Target iam.ARN
	// Policy, if set, limits the role that the pods get.
	Policy                     *iam.Policy
	ID, ExternalID, ClusterARN string
	DisableSessionTags         bool
}

// DescribedAssociation is an association as EKS describes it.
type DescribedAssociation struct {
	ClusterName, Namespace, ServiceAccount     string
	AssociationARN, AssociationID              string
	RoleARN, TargetRoleARN, ExternalID, Policy string
	DisableSessionTags                         bool
}

// Parse checks its roles and its policy.
func (d DescribedAssociation) Parse() (found Association, err error) {
	found = Association{ID: d.AssociationID, ExternalID: d.ExternalID, DisableSessionTags: d.DisableSessionTags}
	if cluster := iam.ParseARN(d.AssociationARN); cluster.Service == "eks" {
		cluster.Resource = "cluster/" + d.ClusterName
		found.ClusterARN = cluster.String()
	}
	if found.Role, err = iam.ParseRole(d.RoleARN); err != nil {
		return Association{}, fmt.Errorf("its roleArn is wrong: %w", err)
	}
	if d.TargetRoleARN != "" {
		if found.Target, err = iam.ParseRole(d.TargetRoleARN); err != nil {
			return Association{}, fmt.Errorf("its targetRoleArn is wrong: %w", err)
		}
	}
	if strings.TrimSpace(d.Policy) != "" {
		found.Policy, err = iam.Parse([]byte(d.Policy))
	}
	return found, err
}
