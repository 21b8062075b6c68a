package sdk

import (
	"cmp"
	"context"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trail "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
)

const (
	largestPage = 100
	// launchSpan is how far before a span its instances' launches are still of use.
	launchSpan = 24 * time.Hour
)

// Groups implements aws.Reader.
func (r *Reader) Groups(ctx context.Context, in aws.Place) ([]aws.Group, error) {
	return read(ctx, r, in, func(ctx context.Context) (groups []aws.Group, err error) {
		input := &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: new(int32(largestPage))}
		err = eachPage(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(autoscaling.NewFromConfig(r.config), input), func(page *autoscaling.DescribeAutoScalingGroupsOutput) bool {
			for _, found := range page.AutoScalingGroups {
				group := aws.Group{Name: awssdk.ToString(found.AutoScalingGroupName), ARN: awssdk.ToString(found.AutoScalingGroupARN)}
				for _, tag := range found.Tags {
					group.Tags = append(group.Tags, aws.Tag{Key: awssdk.ToString(tag.Key), Value: awssdk.ToString(tag.Value)})
				}
				for _, instance := range found.Instances {
					group.Instances = append(group.Instances, aws.Instance{InstanceID: awssdk.ToString(instance.InstanceId)})
				}
				groups = append(groups, group)
			}
			return true
		})
		return groups, err
	})
}

// Activities implements aws.Reader.
func (r *Reader) Activities(ctx context.Context, in aws.Place, during aws.Span) ([]aws.Activity, error) {
	return read(ctx, r, in, func(ctx context.Context) (activities []aws.Activity, err error) {
		input := &autoscaling.DescribeScalingActivitiesInput{MaxRecords: new(int32(largestPage)), IncludeDeletedGroups: new(true)}
		input.Filters = []scaling.Filter{
			{Name: new("StartTimeLowerBound"), Values: []string{during.From.Add(-launchSpan).UTC().Format(time.RFC3339)}},
			{Name: new("StartTimeUpperBound"), Values: []string{during.Until.UTC().Format(time.RFC3339)}},
		}
		err = eachPage(ctx, autoscaling.NewDescribeScalingActivitiesPaginator(autoscaling.NewFromConfig(r.config), input), func(page *autoscaling.DescribeScalingActivitiesOutput) bool {
			isPast := false
			for _, found := range page.Activities {
				start := awssdk.ToTime(found.StartTime)
				activities = append(activities, aws.Activity{
					Group: awssdk.ToString(found.AutoScalingGroupName), Description: awssdk.ToString(found.Description), Cause: awssdk.ToString(found.Cause),
					StatusCode: string(found.StatusCode), StartTime: aws.Time{Time: start},
				})
				isPast = found.EndTime != nil && start.Before(during.From) // the newest come first, after those still under way
			}
			return !isPast
		})
		return activities, err
	})
}

// Terminations implements aws.Reader.
func (r *Reader) Terminations(ctx context.Context, in aws.Place, during aws.Span) ([]aws.Termination, error) {
	return read(ctx, r, in, func(ctx context.Context) (all []aws.Termination, err error) {
		client := cloudtrail.NewFromConfig(r.config)
		for _, name := range aws.TerminationEvents() {
			input := &cloudtrail.LookupEventsInput{
				StartTime: &during.From, EndTime: &during.Until, MaxResults: new(int32(largestPage / 2)),
				LookupAttributes: []trail.LookupAttribute{{AttributeKey: trail.LookupAttributeKeyEventName, AttributeValue: &name}},
			}
			var damage error
			err = eachPage(ctx, cloudtrail.NewLookupEventsPaginator(client, input), func(page *cloudtrail.LookupEventsOutput) bool {
				for _, event := range page.Events {
					found, err := aws.ParseTerminations([]byte(awssdk.ToString(event.CloudTrailEvent)))
					all, damage = append(all, found...), cmp.Or(damage, err)
				}
				return true
			})
			if err = cmp.Or(err, damage); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}
