package aws_test

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestIRSA_EveryFormOfATrustPolicyGivesTheSameRemedy(t *testing.T) {
	s, role := web(t)
	s.create(annotated("api", role))
	want := s.fix(v1.OutcomeProblems, "irsa --aws").commands("edit-trust")
	s.sh("aws iam get-role --role-name web > wrapped; aws iam get-role --role-name web --output yaml | gzip > yaml")
	s.write("bare", s.trustOf("web"))
	s.write("encoded", url.PathEscape(s.trustOf("web"))+"\r\n")
	for _, file := range []string{"wrapped", "yaml", "bare", "encoded", "- < wrapped"} {
		r := s.fix(v1.OutcomeProblems, "irsa --from "+file).finds(v1.CodeIRSANotTrusted)
		r.holds(len(want) == 1 && reflect.DeepEqual(r.commands("edit-trust"), want), "want the commands %q", want)
	}
}

func TestIRSA_EvidenceFromElsewhereIsAGap(t *testing.T) {
	s, role := web(t)
	s.create(annotated("api", s.arn("role/api")), annotated("abroad", strings.Replace(role, s.id, "999999999999", 1)))
	s.sh("aws iam get-role --role-name web > web.json")
	s.fix(v1.OutcomeInconclusive, "irsa sa/api --from web.json").finds().says("the files are about " + role + " instead")
	s.fix(v1.OutcomeInconclusive, "irsa sa/abroad --aws").lacks(v1.GapElsewhere).says("for the account " + s.id + ", and this is in 999999999999")
	s.write("bare", s.trustOf("web"))
	s.fix(v1.OutcomeError, "irsa --from bare").says("names no role cannot stand for")
}

func TestIRSA_TheCallersOwnTroubleIsAGap(t *testing.T) {
	s, role := web(t)
	s.create(annotated("web", role))
	s.change(func() { s.throttled["iam:GetRole"] = 2 })
	s.fix(v1.OutcomeHealthy, "irsa --aws")
	s.change(func() { s.denied = []string{"iam:GetRole"} })
	s.fix(v1.OutcomeInconclusive, "irsa --aws").finds().lacks(v1.GapForbidden).fillGaps()
	s.fix(v1.OutcomeHealthy, "irsa --aws --from saved")
	s.fix(v1.OutcomeInconclusive, "irsa --aws --context prod-guest").finds().lacks(v1.GapForbidden)
}

func TestIRSA_AnotherPartition(t *testing.T) {
	t.Parallel()
	s := newAccount(t, "cn-north-1").in(prod)
	s.addProvider(prod)
	s.create(annotated("api", s.addRole("web", s.trusting("web"))), annotated("west", "arn:aws:iam::"+s.id+":role/web"))
	s.fix(v1.OutcomeProblems, "irsa sa/api --aws").finds(v1.CodeIRSANotTrusted).says("[ok] provider", "arn:aws-cn:iam", "!arn:aws:")
	s.fix(v1.OutcomeInconclusive, "irsa sa/west --aws").says("for the partition aws-cn, and this is in aws")
}

func TestIRSA_Autoscaler_BadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("empty", "")
	s.write("failed", "\nAn error occurred (NoSuchEntity) when calling the GetRole operation: The role with name web cannot be found.\n")
	s.write("cut", `{"Role": {"Arn": "`)
	s.write("permissions", policyOf(`{"Effect":"Allow","Action":"s3:*","Resource":"*"}`))
	for line, want := range map[string]string{
		"irsa --from empty":                    "is empty",
		"irsa --from failed":                   "the AWS CLI's error",
		"irsa --from cut":                      "cut off",
		"irsa --from permissions":              "not a trust policy",
		"irsa --from nowhere":                  "no such file",
		"irsa --aws --aws-region Ireland":      "is no region",
		"irsa --aws --aws-profile nobody":      "nobody",
		"irsa sa/web --role-arn web":           "not the ARN of a role",
		"irsa --role-arn " + s.arn("role/web"): "needs a target",
		"autoscaler --other-context prod":      "is this same cluster",
		"autoscaler --other-context nowhere":   "--other-context nowhere",
		"autoscaler --cluster-name=":           "--cluster-name is empty",
	} {
		s.fix(v1.OutcomeError, line).says(want)
	}
	s.region = ""
	s.fix(v1.OutcomeError, "irsa --aws").says("--aws has no region")
}
