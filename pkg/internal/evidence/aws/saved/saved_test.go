package saved

import (
	"strings"
	"testing"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/iam"
)

const (
	trust  = `{"Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
	role   = `{"Role":{"Arn":"arn:aws:iam::111122223333:role/web","AssumeRolePolicyDocument":` + trust + `}}`
	groups = `{"AutoScalingGroups":[{"AutoScalingGroupName":"a","AutoScalingGroupARN":"arn:aws:autoscaling:eu-west-1:111122223333:a","Instances":[],"Tags":[{"Key":"k"}]}]}`
)

func read(contents ...string) (*Files, error) {
	f := &Files{}
	for _, content := range contents {
		if _, err := f.Read("file", strings.NewReader(content)); err != nil {
			return f, err
		}
	}
	return f, nil
}

func TestFilesThatWouldMisleadAreRefused(t *testing.T) {
	for want, contents := range map[string][]string{
		"another trust policy":    {role, strings.Replace(role, "ec2", "eks", 1)},
		"a second trust policy":   {trust, strings.Replace(trust, "ec2", "eks", 1)},
		"other tags":              {groups, strings.Replace(groups, `"k"`, `"other"`, 1)},
		"save it without --query": {strings.Replace(groups, `"Instances":[],`, "", 1)},
		"in line 3":               {role + "\n{\n,}"},
		"as JSON or YAML":         {"AUTOSCALINGGROUPS\tarn:aws:autoscaling\ta\n"},
	} {
		if _, err := read(contents[0], contents[0]); err != nil && len(contents) > 1 {
			t.Errorf("the same file twice: %v", err)
		}
		if _, err := read(contents...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyAllTheGroupsOfThePlaceCount(t *testing.T) {
	here := aws.Place{Account: "111122223333", Region: "eu-west-1"}
	for content, want := range map[string]string{
		groups: "",
		strings.Replace(groups, "{", `{"NextToken":"2",`, 1): "only one page",
		strings.Replace(groups, "eu-west-1", "us-east-2", 1): "for the region us-east-2",
		strings.Replace(groups, "111122223333", "999900", 1): "for the account 999900",
	} {
		f, err := read(content)
		if err != nil {
			t.Fatal(err)
		}
		found, err := f.Groups(t.Context(), here)
		if (want == "" && len(found) != 1) || (want != "" && (err == nil || !strings.Contains(err.Error(), want))) {
			t.Errorf("got %v and %v, want %q", found, err, want)
		}
	}
}

func TestAWSOutputIsToldFromOtherEvidence(t *testing.T) {
	for start, want := range map[string]bool{
		"{\n    \"Events\": []": true, "---\nEvents:\n- EventId: a": true, `{"Records":[`: true, "Activities: []": true, role: true,
		"Events:\n  Type  Reason  Age": false, "Events:  <none>": false, `{"events":[`: false, `{"cluster":"prod","msg":"x"}`: false,
	} {
		if new(Files).Recognises([]byte(start)) != want {
			t.Errorf("%q: want %t", start, want)
		}
	}
}

func TestAPastedActivity(t *testing.T) {
	f, err := read("```yaml\nActivities:\n- Description: 'Terminating\u00a0EC2 instance: i-0123abcd'\n  StartTime: '2025-03-04 11:09:30+0100'\n```\n")
	if err != nil {
		t.Fatal(err)
	}
	found, err := f.Activities(t.Context(), aws.Place{}, aws.Span{})
	if err != nil || found[0].Terminated() != "i-0123abcd" || found[0].StartTime.UTC().Format(time.RFC3339) != "2025-03-04T10:09:30Z" {
		t.Errorf("got %+v and %v", found, err)
	}
}

// FuzzRead checks that a file which was accepted gives a policy that can be read again.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{trust, role, groups, `{"Events":[{"CloudTrailEvent":"{}"}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		files, err := read(content)
		if err != nil {
			return
		}
		if found, err := files.Role(t.Context(), iam.ParseARN("arn:aws:iam::111122223333:role/web")); err == nil {
			if _, err := iam.Parse([]byte(found.Trust.String())); err != nil {
				t.Errorf("%s: %v", found.Trust, err)
			}
		}
	})
}
