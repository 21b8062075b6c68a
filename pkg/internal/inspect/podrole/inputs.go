package podrole

import (
	"fmt"
	"regexp"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
)

// Flags are those of a command that checks a pod's role.
var Flags = []diagnosis.Flag{
	{
		Name: "cluster-name", Usage: "The cluster's `name` in AWS, where it cannot be found",
		Value: func(scope *v1.Scope) *string { return &scope.ClusterName },
		Check: checkClusterName,
	},
	{
		Name: "role-arn", Usage: "The `ARN` of the role that the service account should have",
		Value: func(scope *v1.Scope) *string { return &scope.RoleARN },
		Check: checkRoleARN,
	},
}

func checkClusterName(name string) error {
	if !regexp.MustCompile(`^[\w.-]+$`).MatchString(name) {
		return fmt.Errorf("--cluster-name: %q is not a name that a cluster can have", name)
	}
	return nil
}

func checkRoleARN(arn string) error {
	if _, err := iam.ParseRole(arn); err != nil {
		return fmt.Errorf("--role-arn is not the ARN of a role: %w", err)
	}
	return nil
}

// Keep is what the checks read of what a capture otherwise takes out.
var Keep = redact.Keep{
	Annotations: []string{annotationPrefix},
	// A role's ARN under a misspelt key is a finding.
	AnnotationValues: []*regexp.Regexp{regexp.MustCompile(`^\s*["']?arn:[\w-]+:iam::\d*:role/[\w+=,.@/-]+["']?\s*$`)},
	Variables: []string{
		"AWS_ROLE_ARN", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	},
}
