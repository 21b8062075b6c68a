package irsa_test

import (
	"context"
	"os"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/casetest"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/irsa"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
)

// completeMarker is a file in a case whose saved output is all that AWS has.
// Saved output alone cannot show that a role or an association is missing.
const completeMarker = "aws-has-nothing-else"

func TestCases(t *testing.T) {
	diagnose := irsa.Definition.Diagnose
	t.Cleanup(func() { irsa.Definition.Diagnose = diagnose })
	irsa.Definition.Diagnose = func(ctx context.Context, env *diagnosis.Env) (diagnosis.Result, error) {
		if _, err := os.Stat(completeMarker); err == nil && len(env.AWS.Readers) > 0 {
			env.AWS.Readers = []aws.Reader{wholeAccount{env.AWS.Readers[0]}}
		}
		return diagnose(ctx, env)
	}
	casetest.Run(t, irsa.Definition)
}

// wholeAccount answers as AWS does for a role or an association that the saved output lacks.
type wholeAccount struct{ aws.Reader }

func (w wholeAccount) Role(ctx context.Context, arn iam.ARN) (aws.Role, error) {
	role, err := w.Reader.Role(ctx, arn)
	if err != nil {
		return aws.Role{}, aws.ErrAbsent
	}
	return role, nil
}

func (w wholeAccount) Association(ctx context.Context, in aws.Place, of iam.Association) (aws.Association, error) {
	found, err := w.Reader.Association(ctx, in, of)
	if err != nil {
		return aws.Association{}, aws.ErrAbsent
	}
	return found, nil
}
