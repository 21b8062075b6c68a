package iam

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

const (
	issuer      = "oidc.eks.example/id/ONE"
	otherIssuer = "oidc.eks.example/id/TWO"
)

var (
	role  = ParseARN("arn:aws:iam::111122223333:role/scaler")
	token = Token{role.Provider("https://" + issuer), Subject("kube-system", "scaler"), "sts.amazonaws.com"}
)

type fataler interface{ Fatalf(string, ...any) }

func parse(t fataler, statements ...string) *Policy {
	document := strings.NewReplacer("PROVIDER", token.Provider.String(), "ISSUER", issuer, "OTHER", otherIssuer, "SUBJECT", token.Subject).
		Replace(`{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`)
	policy, err := Parse([]byte(document))
	if err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	return policy
}

func when(effect, condition string) string {
	return `{"Effect":"` + effect + `","Principal":{"Federated":"PROVIDER"},"Action":"sts:AssumeRoleWithWebIdentity","Condition":{` + condition + `}}`
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]Answer{
		``: Allowed,
		`"StringEquals":{"ISSUER:sub":"SUBJECT","ISSUER:aud":"sts.amazonaws.com"}`:    Allowed,
		`"StringEquals":{"ISSUER:sub":"SUBJECT","ISSUER:aud":"other"}`:                Denied,
		`"StringEquals":{"ISSUER:sub":["a","SUBJECT"]}`:                               Allowed,
		`"StringEquals":{"ISSUER:SUB":"SUBJECT"}`:                                     Allowed,
		`"StringEquals":{"ISSUER:aud":"SUBJECT"}`:                                     Denied,
		`"StringEquals":{"ISSUER:aud":"STS.amazonaws.com"}`:                           Denied,
		`"StringEqualsIgnoreCase":{"ISSUER:aud":"STS.amazonaws.com"}`:                 Allowed,
		`"StringEquals":{"ISSUER:sub":"system:serviceaccount:kube-system:*"}`:         Denied,
		`"StringLike":{"ISSUER:sub":"system:serviceaccount:kube-system:*"}`:           Allowed,
		`"StringLike":{"ISSUER:sub":"system:*:scale?"}`:                               Allowed,
		`"StringLike":{"ISSUER:sub":"system:*:scale"}`:                                Denied,
		`"StringNotLike":{"ISSUER:sub":["x","system:*"]}`:                             Denied,
		`"StringEquals":{"https://ISSUER:sub":"SUBJECT"}`:                             Denied,
		`"StringEquals":{"OTHER:sub":"SUBJECT"}`:                                      Denied,
		`"ForAnyValue:StringEquals":{"ISSUER:sub":"SUBJECT"}`:                         Allowed,
		`"ForAnyValue:StringNotEquals":{"OTHER:sub":"x"}`:                             Denied,
		`"ForAllValues:StringEquals":{"OTHER:sub":"x"}`:                               Allowed,
		`"ForAllValues:StringEquals":{"ISSUER:sub":"x"}`:                              Denied,
		`"StringEqualsIfExists":{"OTHER:sub":"x"}`:                                    Allowed,
		`"StringNotEquals":{"OTHER:sub":"x"}`:                                         Allowed,
		`"Null":{"ISSUER:sub":false}`:                                                 Allowed,
		`"Null":{"ISSUER:sub":"true"}`:                                                Denied,
		`"StringEquals":{"aws:SourceVpc":"vpc-1"}`:                                    Undecided,
		`"StringEquals":{"ISSUER:amr":"x"}`:                                           Undecided,
		`"StringEquals":{"ISSUER:sub":"${aws:userid}"}`:                               Undecided,
		`"ArnLike":{"ISSUER:sub":"*"}`:                                                Undecided,
		`"Bool":{"aws:SecureTransport":true},"StringEquals":{"ISSUER:sub":"someone"}`: Denied,
	} {
		if got := parse(t, when("Allow", condition)).Trusts(token); got.Answer != want || got.Reason == "" {
			t.Errorf("%s: got %+v, want %d", condition, got, want)
		}
	}
}

func TestStatements(t *testing.T) {
	open := when("Allow", "")
	for _, c := range []struct {
		statements []string
		want       Answer
		says       string
	}{
		{[]string{strings.Replace(open, "sts:AssumeRoleWithWebIdentity", "STS:assume*", 1)}, Allowed, "statement 1"},
		{[]string{strings.Replace(open, "sts:AssumeRoleWithWebIdentity", "sts:AssumeRole", 1)}, Denied, "the action"},
		{[]string{strings.Replace(open, `"Action"`, `"NotAction"`, 1)}, Denied, "the action"},
		{[]string{strings.Replace(open, "PROVIDER", "arn:aws-cn:iam::111122223333:oidc-provider/ISSUER", 1)}, Denied, "the principal"},
		{[]string{strings.Replace(open, "Federated", "AWS", 1)}, Denied, "the principal"},
		{[]string{strings.Replace(open, `{"Federated":"PROVIDER"}`, `"*"`, 1)}, Undecided, "wildcard"},
		{[]string{open, when("Deny", `"StringLike":{"ISSUER:sub":"*"}`)}, Denied, "statement 2 denies"},
		{[]string{open, when("Deny", `"StringEquals":{"ISSUER:sub":"x"}`)}, Allowed, "statement 1"},
		{[]string{open, when("Deny", `"NotIpAddress":{"aws:SourceIp":"192.0.2.0/24"}`)}, Undecided, "may deny"},
		{[]string{strings.Replace(open, "Federated", "Service", 1), when("Allow", `"StringEquals":{"ISSUER:sub":"x"}`)}, Denied, `statement 2 wants sub StringEquals ["x"]`},
	} {
		if got := parse(t, c.statements...).Trusts(token); got.Answer != c.want || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s: got %+v, want %d and %q", c.statements, got, c.want, c.says)
		}
	}
}

func TestPodIdentityNeedsBothActions(t *testing.T) {
	caller := Association{Cluster: "blue", Namespace: "shop", Account: "web"}
	policy := parse(t, `{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":"sts:AssumeRole"}`)
	if got := policy.Trusts(caller); got.Answer != Denied || !strings.Contains(got.Reason, "sts:TagSession") {
		t.Fatalf("got %+v", got)
	}
	addition, ok := policy.Admit(caller)
	if !ok || addition.Policy.Trusts(Association{Cluster: "blue", Namespace: "shop", Account: "other"}).Answer != Denied {
		t.Errorf("got %+v, %t", addition, ok)
	}
}

func TestPermissions(t *testing.T) {
	const action = "autoscaling:SetDesiredCapacity"
	tagged := Resource{"arn:aws:autoscaling:r:1:g", map[string]string{"Team": "a"}}
	policy, err := Parse([]byte(Granting(Grant{[]string{"autoscaling:Set*"}, []string{"arn:aws:autoscaling:*"}, "Team"})))
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		on   Resource
		want Answer
	}{{tagged, Allowed}, {Resource{ARN: tagged.ARN}, Denied}, {Resource{}, Undecided}, {Everything(), Denied}} {
		if got := Evaluate(Call(action, c.on, ""), policy); got.Answer != c.want {
			t.Errorf("%d: got %+v, want %d", i, got, c.want)
		}
	}
}

func TestEveryFormOfAPolicyIsTheSame(t *testing.T) {
	bare := parse(t, when("Allow", `"StringEquals":{"ISSUER:sub":"a+b c"}`)).String()
	encoded := url.PathEscape(bare)
	for _, form := range []string{bare, "\n " + bare + "\r\n", encoded, strconv.Quote(bare), strconv.Quote(encoded)} {
		if policy, err := Parse([]byte(form)); err != nil || policy.String() != bare {
			t.Errorf("%s: got %v, %v", form, policy, err)
		}
	}
	for form, says := range map[string]string{
		`{}`: "no Statement", `%7B%2`: "URL encoding", `{"Statement":{"Effect":"allow"}}`: "Effect", `{"Statement":{"Effect":"Allow"}}`: "Action", bare[:40]: "not valid",
	} {
		if _, err := Parse([]byte(form)); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: got %v, want %q", form, err, says)
		}
	}
}

func TestRoleARNs(t *testing.T) {
	for written, c := range map[string]struct {
		says       string
		isMendable bool
	}{
		"arn:aws:iam::111122223333:role/scaler\n":              {"white space", true},
		`"arn:aws:iam::111122223333:role/scaler"`:              {"quotes", true},
		"arn:aws:iam:111122223333:role/scaler":                 {"the form", true},
		"arn:aws:iam:eu-west-1:111122223333:role/scaler":       {"region", true},
		"arn:aws:iam:444455556666:111122223333:role/scaler":    {"region", false},
		"arn:aws:iam::11112222333:role/scaler":                 {"12 digits", false},
		"arn:aws:iam::111122223333:policy/scaler":              {"iam:policy", false},
		"arn:aws:sts::111122223333:assumed-role/scaler/a":      {"sts:assumed-role", false},
		"arn:amz:iam::111122223333:role/scaler":                {"partition", false},
		"arn:aws:iam::111122223333:role/${ROLE}":               {"name", false},
		"scaler":                                               {"the form", false},
		"arn:aws-us-gov:iam::111122223333:role/a/path/scaler+": {"<nil>", true},
	} {
		_, err := ParseRole(written)
		mended, ok := MendRole(written)
		if !strings.Contains(fmt.Sprint(err), c.says) || ok != c.isMendable || (ok && err != nil && mended != role) {
			t.Errorf("%s: got %v, and mended %v, %t", written, err, mended, ok)
		}
	}
}
