// Package sdk reads AWS itself. It makes no call that changes anything.
package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
)

const (
	requestTimeout = 12 * time.Second
	// questionTimeout covers all the pages of one question, and their retries.
	questionTimeout = 90 * time.Second
	// attempts outlast CloudTrail's limit of two calls a second, which the whole account shares.
	attempts   = 6
	maxBackoff = 2 * time.Second
)

// Reader implements aws.Reader.
type Reader struct {
	config awssdk.Config
	caller memo.Value[caller]
}

type caller struct {
	place aws.Place
	err   error
}

// New reads the SDK's usual configuration, and contacts nothing yet.
func New(ctx context.Context, profile, region string) (*Reader, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(profile), config.WithRegion(region), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)),
		config.WithRetryer(func() awssdk.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = attempts, maxBackoff, ratelimit.None
			})
		}))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot use the AWS configuration: %w", err)
	case loaded.Region == "":
		return nil, errors.New("--aws has no region: give --aws-region, set AWS_REGION, or put one in the profile")
	}
	return &Reader{config: loaded}, nil
}

// read first makes sure that the credentials are for that place: in another
// account, AWS would say that the thing does not exist, or describe a namesake.
func read[T any](ctx context.Context, r *Reader, in aws.Place, do func(context.Context) (T, error)) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	who := r.caller.Get(func() caller {
		ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
		defer cancel()
		identity, err := sts.NewFromConfig(r.config).GetCallerIdentity(ctx, nil)
		if err != nil {
			return caller{err: fmt.Errorf("cannot sign in to AWS: %w", err)}
		}
		return caller{place: aws.Place{Partition: iam.ParseARN(awssdk.ToString(identity.Arn)).Partition, Account: awssdk.ToString(identity.Account), Region: r.config.Region}}
	})
	if who.err != nil {
		return value, who.err
	}
	if err := who.place.Mismatch("the AWS credentials are set up", in); err != nil {
		return value, err
	}
	value, err = do(ctx)
	if code := codeOf(err); strings.HasPrefix(code, "AccessDenied") || code == "UnauthorizedOperation" {
		err = aws.NewUnread(v1.GapForbidden, "%w", err)
	}
	return value, err
}

func codeOf(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// eachPage stops early if visit returns false.
func eachPage[Page, Options any](ctx context.Context, pages pager[Page, Options], visit func(Page) bool) error {
	for pages.HasMorePages() {
		if page, err := pages.NextPage(ctx); err != nil || !visit(page) {
			return err
		}
	}
	return nil
}
