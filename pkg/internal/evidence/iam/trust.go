package iam

import (
	"fmt"
	"slices"
	"strings"
)

const (
	federated       = "Federated"
	assumeWithToken = "sts:AssumeRoleWithWebIdentity"
)

// Caller is somebody who wants to assume a role.
type Caller interface {
	// requests must all be allowed.
	requests() []Request
	// statement admits this caller alone. It is nil if nothing tells the caller from others.
	statement() map[string]any
}

// Token is a service account's, as IRSA presents it.
type Token struct {
	// Provider stands for the token's issuer in the role's account.
	Provider          ARN
	Subject, Audience string
}

// Subject is a service account's name in its tokens.
func Subject(namespace, account string) string {
	return "system:serviceaccount:" + namespace + ":" + account
}

func (t Token) key(claim string) string {
	return strings.TrimPrefix(t.Provider.Resource, "oidc-provider/") + ":" + claim
}

func (t Token) requests() []Request {
	own := strings.ToLower(t.key(""))
	return []Request{{
		principalType: federated, principal: t.Provider.String(), action: assumeWithToken,
		context: map[string]string{own + "sub": t.Subject, own + "aud": t.Audience},
		isAbsent: func(key string) bool { // another issuer's claims
			return !strings.HasPrefix(key, own) && !strings.HasPrefix(key, "aws:") && !strings.HasPrefix(key, "sts:")
		},
	}}
}

func (t Token) statement() map[string]any {
	return allowing(federated, t.Provider.String(), assumeWithToken, map[string]any{t.key("sub"): t.Subject, t.key("aud"): t.Audience})
}

func allowing(principalType, principal string, action any, equals map[string]any) map[string]any {
	return map[string]any{
		"Effect": "Allow", "Principal": map[string]any{principalType: principal}, "Action": action, "Condition": map[string]any{"StringEquals": equals},
	}
}

// Trusts evaluates a trust policy.
func (p *Policy) Trusts(caller Caller) Decision {
	var decisions []Decision
	for _, request := range caller.requests() {
		decisions = append(decisions, Evaluate(request, p))
	}
	return slices.MinFunc(decisions, func(a, b Decision) int { return int(a.Answer - b.Answer) })
}

// Addition is a trust policy with one more caller.
type Addition struct {
	Policy *Policy
	// Place says where it changes. Before is empty for a new statement.
	Place, Before, After string
}

// Admit returns the smallest addition that lets the caller in, and nobody else.
// There is none if a Deny is, or may be, in the way, or if any addition would let others in.
func (p *Policy) Admit(caller Caller) (Addition, bool) {
	if caller.statement() == nil || strings.ContainsAny(encode(caller.statement()), "*?$") {
		return Addition{}, false
	}
	tree := p.tree()
	key := keyOf(tree, "Statement")
	statements, isList := tree[key].([]any)
	if !isList {
		statements = []any{tree[key]}
	}
	addition, isExtended := p.extendSubjects(caller, statements)
	if !isExtended {
		addition = Addition{Place: "a new statement", After: encode(caller.statement())}
		tree[key] = append(statements, caller.statement())
	}
	var err error
	addition.Policy, err = Parse([]byte(encode(tree)))
	return addition, err == nil && addition.Policy.Trusts(caller).Answer == Allowed
}

// extendSubjects adds the subject to a statement that lacks nothing else, and that grants nothing else.
func (p *Policy) extendSubjects(caller Caller, statements []any) (Addition, bool) {
	token, isToken := caller.(Token)
	if !isToken {
		return Addition{}, false
	}
	for i, s := range p.statements {
		m := s.match(i, token.requests()[0])
		if s.Effect != "Allow" || len(m.doubts) != 1 || len(s.Action) != 1 || !strings.EqualFold(s.Action[0], assumeWithToken) {
			continue
		}
		c := m.doubts[0].condition
		if !strings.EqualFold(c.key, token.key("sub")) || (c.operator != "StringEquals" && c.operator != "StringLike") {
			continue
		}
		keys := member(member(statements[i], "Condition"), c.operator)
		before := encode(keys[c.key])
		keys[c.key] = append(c.values, token.Subject)
		return Addition{Place: fmt.Sprintf("%s, %s %s", s.name(i), c.operator, c.key), Before: before, After: encode(keys[c.key])}, true
	}
	return Addition{}, false
}

// keyOf finds a key as encoding/json did.
func keyOf(object map[string]any, name string) string {
	if _, isExact := object[name]; !isExact {
		for key := range object {
			if strings.EqualFold(key, name) {
				return key
			}
		}
	}
	return name
}

func member(value any, name string) map[string]any {
	object, _ := value.(map[string]any)
	found, _ := object[keyOf(object, name)].(map[string]any)
	return found
}
