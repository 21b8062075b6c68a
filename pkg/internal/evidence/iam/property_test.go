package iam

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	m.Run()
}

func pick(t *rapid.T, from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }

func drawStatements(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		conditions := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) string {
			operator := pick(t, "StringEquals", "StringLike", "StringNotEquals", "StringEqualsIfExists", "ForAllValues:StringLike", "StringEqualsIgnoreCase")
			key := pick(t, "ISSUER:sub", "ISSUER:sub", "ISSUER:aud", "OTHER:sub", "aws:SourceVpc")
			value := pick(t, `"system:serviceaccount:shop:web"`, `["system:serviceaccount:shop:*","x"]`, `"sts.amazonaws.com"`, `"SUBJECT"`, `"*"`)
			return fmt.Sprintf(`%q:{%q:%s}`, operator, key, value)
		}), 0, 2, func(c string) string { return strings.Split(c, `"`)[1] }).Draw(t, "conditions")
		other := `"arn:aws:iam::111122223333:oidc-provider/OTHER"`
		return fmt.Sprintf(`{"Effect":%q,"Principal":%s,"Action":%s,"Condition":{%s}}`, pick(t, "Allow", "Allow", "Allow", "Deny"),
			pick(t, `{"Federated":"PROVIDER"}`, `{"Federated":["PROVIDER",`+other+`]}`, `{"Federated":`+other+`}`, `{"Service":"ec2.amazonaws.com"}`),
			pick(t, `"sts:AssumeRoleWithWebIdentity"`, `["sts:Assume*"]`, `"sts:AssumeRole"`), strings.Join(conditions, ","))
	}), 1, 4).Draw(t, "statements")
}

func everybody() (all []Token) {
	for _, from := range []string{issuer, otherIssuer} {
		for _, subject := range []string{token.Subject, token.Subject + "2", strings.ToUpper(token.Subject), Subject("shop", "web"), Subject("shop", "scaler"), "x"} {
			for _, audience := range []string{token.Audience, "other"} {
				all = append(all, Token{role.Provider(from), subject, audience})
			}
		}
	}
	return all
}

func TestAnAdditionAdmitsThisAccountAndNobodyElse(t *testing.T) {
	extended, appended := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		statements := drawStatements(t)
		before := parse(t, statements...)
		if before.Trusts(token).Answer == Allowed {
			return
		}
		written := before.String()
		addition, ok := before.Admit(token)
		if isInTheWay := parse(t, append(statements, when("Allow", ""))...).Trusts(token).Answer != Allowed; ok == isInTheWay {
			t.Fatalf("there is an addition: %t; a Deny is in the way: %t", ok, isInTheWay)
		}
		if !ok {
			return
		}
		after := addition.Policy
		if before.String() != written || after.Trusts(token).Answer != Allowed || strings.Count(after.String(), "*") != strings.Count(written, "*") {
			t.Fatalf("%s became %s", written, after)
		}
		for _, other := range everybody() {
			was, is := before.Trusts(other).Answer, after.Trusts(other).Answer
			if isThisAccount := other.Provider == token.Provider && other.Subject == token.Subject; is < was || (is != was && !isThisAccount) {
				t.Fatalf("%+v went from %d to %d in %s", other, was, is, after)
			}
		}
		undone := strings.Replace(after.String(), ","+addition.After, "", 1)
		if addition.Before == "" {
			appended++
		} else {
			undone = strings.Replace(after.String(), addition.After, addition.Before, 1)
			extended++
		}
		if undone != written {
			t.Fatalf("the diff %+v is not all that changed in %s", addition, written)
		}
	})
	if extended == 0 || appended == 0 {
		t.Errorf("%d statements were extended and %d appended", extended, appended)
	}
}

func TestOrderDoesNotMatterAndDenyNeverAdmits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		statements := drawStatements(t)
		allows := slices.DeleteFunc(slices.Clone(statements), func(s string) bool { return strings.Contains(s, "Deny") })
		policy, shuffled, lenient := parse(t, statements...), parse(t, rapid.Permutation(statements).Draw(t, "order")...), parse(t, allows...)
		for _, caller := range everybody() {
			if answer := policy.Trusts(caller).Answer; answer != shuffled.Trusts(caller).Answer || answer > lenient.Trusts(caller).Answer {
				t.Fatalf("%+v gets %d", caller, answer)
			}
		}
	})
}

func TestWildcardsMatchAsARegexpDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, s := rapid.StringMatching(`[aé:*?]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[aé:*]{0,7}`).Draw(t, "s")
		if want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(s); isLike(pattern, s) != want {
			t.Fatalf("want %t", want)
		}
	})
}
