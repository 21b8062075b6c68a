package iam

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Request is a call to AWS, as far as it is known.
type Request struct {
	// principalType and principal are set for a trust policy.
	principalType, principal string
	// aliases are other ways to name the principal, such as its account.
	aliases []string
	action  string
	// resource is empty if it is not known.
	resource string
	// context has its keys in lower case.
	context map[string]string
	// isAbsent is true of keys outside context that the request is sure to lack.
	isAbsent func(key string) bool
}

func (r Request) lookup(key string) (value string, isPresent truth) {
	key = strings.ToLower(key)
	if value, isKnown := r.context[key]; isKnown {
		return value, yes
	}
	if r.isAbsent(key) {
		return "", no
	}
	return "", maybe
}

// Resource is what a call acts on. The zero value is an unknown one.
type Resource struct {
	ARN  string
	Tags map[string]string
}

// Everything is the resource of actions that have none of their own.
func Everything() Resource { return Resource{ARN: "*"} }

// Call is a request that a role makes. The region may be empty.
func Call(action string, on Resource, region string) Request {
	service, _, _ := strings.Cut(action, ":")
	prefixes := []string{"aws:resourcetag/", service + ":resourcetag/"}
	context := map[string]string{}
	for key, value := range on.Tags {
		for _, prefix := range prefixes {
			context[prefix+strings.ToLower(key)] = value
		}
	}
	if region != "" {
		context["aws:requestedregion"] = region
	}
	return Request{action: action, resource: on.ARN, context: context, isAbsent: func(key string) bool {
		return on.ARN != "" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}}
}

// Action is what the request asks to do.
func (r Request) Action() string { return r.action }

// Answer is IAM's.
type Answer int

// The answers, the worst first.
const (
	Denied Answer = iota
	Undecided
	Allowed
)

// Decision is an answer with its reasons.
type Decision struct {
	Answer Answer
	// IsExplicit means that a Deny statement applies, so that no addition helps.
	IsExplicit bool
	// Reason tells of the statement that decided, or that came closest to allowing.
	Reason string
}

// element is a part of a statement.
type element int

const (
	elementPrincipal element = iota
	elementAction
	elementResource
	elementCondition
)

// doubt is a part of a statement that does not clearly match.
type doubt struct {
	element   element
	truth     truth
	condition condition
}

type match struct {
	statement
	index  int
	truth  truth
	doubts []doubt
}

func (s statement) match(index int, request Request) match {
	m := match{statement: s, index: index, truth: yes}
	note := func(d doubt) {
		if m.truth = min(m.truth, d.truth); d.truth != yes {
			m.doubts = append(m.doubts, d)
		}
	}
	if request.principal != "" {
		note(doubt{element: elementPrincipal, truth: s.namesPrincipal(request)})
	}
	note(doubt{element: elementAction, truth: either(s.Action, s.NotAction, func(pattern string) truth {
		return truthOf(isLike(strings.ToLower(pattern), strings.ToLower(request.action)))
	})})
	if request.principal == "" {
		note(doubt{element: elementResource, truth: either(s.Resource, s.NotResource, func(pattern string) truth {
			if pattern != "*" && (request.resource == "" || hasVariable(pattern)) {
				return maybe
			}
			return truthOf(isLike(pattern, request.resource))
		})})
	}
	for _, c := range s.conditions() {
		note(doubt{elementCondition, c.holds(request), c})
	}
	return m
}

func either(listed, excepted []string, test func(string) truth) truth {
	if len(excepted) > 0 {
		return anyOf(excepted, test).not()
	}
	return anyOf(listed, test)
}

func (s statement) namesPrincipal(request Request) truth {
	switch named := s.Principal[request.principalType]; {
	case slices.Contains(named, request.principal),
		slices.ContainsFunc(request.aliases, func(alias string) bool { return slices.Contains(named, alias) }):
		return yes
	case slices.Contains(s.Principal["AWS"], "*") && s.Effect == "Deny":
		return yes
	case s.NotPrincipal != nil || slices.Contains(s.Principal["AWS"], "*") || slices.Contains(named, "*"):
		return maybe
	}
	return no
}

// Evaluate follows IAM: any Deny wins, and otherwise any Allow suffices.
func Evaluate(request Request, policies ...*Policy) Decision {
	var allows, denies []match
	for _, policy := range policies {
		for i, s := range policy.statements {
			if m := s.match(i, request); s.Effect == "Deny" {
				denies = append(denies, m)
			} else {
				allows = append(allows, m)
			}
		}
	}
	allow, deny := closest(allows), closest(denies)
	switch {
	case deny.truth == yes:
		return Decision{Denied, true, deny.name(deny.index) + " denies it"}
	case len(allows) == 0:
		return Decision{Denied, false, "no statement allows anything"}
	case allow.truth == no:
		return Decision{Denied, false, allow.explain(request, no)}
	case deny.truth == maybe:
		return Decision{Undecided, false, deny.explain(request, maybe) + ", and may deny it"}
	case allow.truth == maybe:
		return Decision{Undecided, false, allow.explain(request, maybe)}
	}
	return Decision{Allowed, false, allow.name(allow.index) + " allows it"}
}

// closest prefers a statement about the right principal and action to one with the right conditions.
func closest(matches []match) match {
	if len(matches) == 0 {
		return match{}
	}
	distance := func(m match) int {
		sum := int(m.truth.not()) << 16
		for _, d := range m.doubts {
			sum += 1 << (3 * (elementCondition - d.element))
		}
		return sum
	}
	return slices.MinFunc(matches, func(a, b match) int { return distance(a) - distance(b) })
}

func (m match) explain(request Request, of truth) string {
	d := m.doubts[slices.IndexFunc(m.doubts, func(d doubt) bool { return d.truth == of })]
	name := m.name(m.index)
	if of == maybe {
		about := map[element]string{elementPrincipal: "a wildcard or negated principal", elementResource: "which resource is meant"}[d.element]
		if d.element == elementCondition {
			about = "the condition " + d.condition.String()
		}
		return name + " depends on " + about
	}
	switch d.element {
	case elementPrincipal:
		var named []string
		for _, kind := range slices.Sorted(maps.Keys(m.Principal)) {
			named = append(named, kind+" "+strings.Join(m.Principal[kind], ", "))
		}
		return fmt.Sprintf("%s is for the principal %s, not %s %s", name, strings.Join(named, " and "), request.principalType, request.principal)
	case elementAction:
		return fmt.Sprintf("%s does not allow the action %s", name, request.action)
	case elementResource:
		return fmt.Sprintf("%s is for other resources", name)
	}
	return name + " " + d.condition.explain(request)
}

func (c condition) explain(request Request) string {
	actual, isPresent := request.lookup(c.key)
	if isPresent == no {
		return fmt.Sprintf("tests the key %s, which the request lacks", c.key)
	}
	key := c.key
	if request.principalType == federated {
		key = key[strings.LastIndex(key, ":")+1:] // the issuer is long, and right
	}
	reason := fmt.Sprintf("wants %s %s %s, and it is %q", key, c.operator, encode(c.values), actual)
	if !strings.Contains(c.operator, "Like") && !strings.Contains(c.operator, "Arn") && strings.ContainsAny(strings.Join(c.values, ""), "*?") {
		reason += " (only StringLike knows wildcards)"
	}
	return reason
}
