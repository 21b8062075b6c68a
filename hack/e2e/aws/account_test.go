package aws_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

const (
	region   = "eu-west-1"
	audience = "sts.amazonaws.com"
)

var accounts atomic.Int64

// account is a test's own in moto.
type account struct {
	*endpoint
	url, region string
	iam         *iam.Client
	scaling     *autoscaling.Client
	hasLaunch   bool
}

func newAccount(t *testing.T, in string) *account {
	a := &account{region: in, endpoint: &endpoint{
		t: t, id: fmt.Sprint(111122220000 + accounts.Add(1)), throttled: map[string]int{}, calls: map[string]int{}, clusters: map[string]string{}, associations: map[string]string{},
	}}
	server := httptest.NewServer(a.endpoint)
	t.Cleanup(server.Close)
	// This configuration is whole, so nothing looks at the environment or the instance's metadata.
	config := aws.Config{Region: in, BaseEndpoint: &server.URL, Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "dummy"}, nil
	})}
	a.url, a.iam, a.scaling = server.URL, iam.NewFromConfig(config), autoscaling.NewFromConfig(config)
	return a
}

// must takes a call's results, and later the test to fail.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (a *account) arn(resource string) string {
	partition := "aws"
	if strings.HasPrefix(a.region, "cn-") {
		partition = "aws-cn"
	}
	return "arn:" + partition + ":iam::" + a.id + ":" + resource
}

func (a *account) addProvider(of *cluster) {
	must(a.iam.CreateOpenIDConnectProvider(a.t.Context(), &iam.CreateOpenIDConnectProviderInput{Url: &of.Issuer, ClientIDList: []string{audience}}))(a.t)
}

func policyOf(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// addRole takes a name, with or without a path, and returns the ARN.
func (a *account) addRole(name string, trust ...string) string {
	cut := strings.LastIndex(name, "/") + 1
	input := &iam.CreateRoleInput{Path: new("/" + name[:cut]), RoleName: new(name[cut:]), AssumeRolePolicyDocument: new(policyOf(trust...))}
	return *must(a.iam.CreateRole(a.t.Context(), input))(a.t).Role.Arn
}

func (a *account) trustOf(role string) string {
	found := must(a.iam.GetRole(a.t.Context(), &iam.GetRoleInput{RoleName: &role}))(a.t)
	return must(url.PathUnescape(*found.Role.AssumeRolePolicyDocument))(a.t)
}

func (a *account) grant(role, name string, statements ...string) {
	must(a.iam.PutRolePolicy(a.t.Context(), &iam.PutRolePolicyInput{RoleName: &role, PolicyName: &name, PolicyDocument: new(policyOf(statements...))}))(a.t)
}

// addGroup takes tags as KEY or KEY=VALUE, and returns the group's instances.
func (a *account) addGroup(name string, size int32, tags ...string) (instances []string) {
	ctx := a.t.Context()
	if !a.hasLaunch {
		must(a.scaling.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{LaunchConfigurationName: new("node"), ImageId: new("ami-12345678"), InstanceType: new("m5.large")}))(a.t)
		a.hasLaunch = true
	}
	input := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, LaunchConfigurationName: new("node"), AvailabilityZones: []string{a.region + "a"}, MinSize: new(int32(0)), MaxSize: new(int32(5)), DesiredCapacity: &size,
	}
	for _, tag := range tags {
		key, value, hasValue := strings.Cut(tag, "=")
		if !hasValue {
			value = "true"
		}
		input.Tags = append(input.Tags, scaling.Tag{Key: &key, Value: &value, PropagateAtLaunch: new(false)})
	}
	if must(a.scaling.CreateAutoScalingGroup(ctx, input))(a.t); size == 0 {
		return nil
	}
	found := must(a.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}}))(a.t)
	for _, instance := range found.AutoScalingGroups[0].Instances {
		instances = append(instances, *instance.InstanceId)
	}
	return instances
}
