package iam

import (
	"fmt"
	"slices"
	"strings"
)

const (
	podIdentityDomain = "pods.eks.amazonaws.com"
	assumeRole        = "sts:AssumeRole"
	tagSession        = "sts:TagSession"
	requestTag        = "aws:RequestTag/"
	principalTag      = "aws:PrincipalTag/"
)

// Association is a service account that EKS Pod Identity gives a role.
type Association struct {
	Cluster, Namespace, Account string
	// ClusterARN may be empty.
	ClusterARN string
	// IsUntagged means that its session tags are disabled.
	IsUntagged bool
}

// String is part of a finding's ID, so it has only what names the association.
func (a Association) String() string {
	return fmt.Sprintf("{%s %s %s}", a.Cluster, a.Namespace, a.Account)
}

func (a Association) actions() []string {
	if a.IsUntagged {
		return []string{assumeRole}
	}
	return []string{assumeRole, tagSession}
}

// tags are the session tags that name it, as condition keys.
func (a Association) tags(prefix string) map[string]any {
	return map[string]any{
		prefix + "eks-cluster-name": a.Cluster, prefix + "kubernetes-namespace": a.Namespace, prefix + "kubernetes-service-account": a.Account,
	}
}

// context has the session tags under each prefix.
func (a Association) context(prefixes ...string) map[string]string {
	context := map[string]string{}
	if a.IsUntagged {
		return context
	}
	for _, prefix := range prefixes {
		for key, value := range a.tags(prefix) {
			context[strings.ToLower(key)] = fmt.Sprint(value)
		}
		if a.ClusterARN != "" {
			context[strings.ToLower(prefix)+"eks-cluster-arn"] = a.ClusterARN
		}
	}
	return context
}

// lacks leaves out the principal's tags, as a role may have its own.
func (a Association) lacks(key string) bool {
	return a.IsUntagged && (strings.HasPrefix(key, strings.ToLower(requestTag)) || key == "aws:tagkeys")
}

func (a Association) requests() (all []Request) {
	for _, action := range a.actions() {
		all = append(all, Request{principalType: "Service", principal: podIdentityDomain, action: action, context: a.context(requestTag), isAbsent: a.lacks})
	}
	return all
}

func (a Association) statement() map[string]any {
	if a.IsUntagged {
		return nil
	}
	return allowing("Service", podIdentityDomain, a.actions(), a.tags(requestTag))
}

// Chained is an association's role, as it assumes the target role.
type Chained struct {
	Association
	From, Target ARN
	// ExternalID may be empty.
	ExternalID string
}

// Calls are what the permissions of the first role must allow.
func (c Chained) Calls() (all []Request) {
	context := c.context(requestTag, principalTag)
	context["aws:principalarn"], context["aws:principalaccount"] = c.From.String(), c.From.Account
	if c.ExternalID != "" {
		context["sts:externalid"] = c.ExternalID
	}
	for _, action := range c.actions() {
		all = append(all, Request{action: action, resource: c.Target.String(), context: context, isAbsent: c.lacks})
	}
	return all
}

// Grant allows those calls.
func (c Chained) Grant() Grant {
	return Grant{Actions: []string{assumeRole, tagSession}, Resources: []string{c.Target.String()}}
}

func (c Chained) requests() []Request {
	root := ARN{Partition: c.From.Partition, Service: "iam", Account: c.From.Account, Resource: "root"}
	return c.requestsAs("*", root.String(), root.Account)
}

func (c Chained) requestsAs(aliases ...string) []Request {
	all := c.Calls()
	for i := range all {
		all[i].principalType, all[i].principal, all[i].aliases = "AWS", c.From.String(), aliases
	}
	return all
}

func (c Chained) statement() map[string]any {
	switch {
	case !c.IsUntagged:
		return allowing("AWS", c.From.String(), c.actions(), c.tags(requestTag))
	case c.ExternalID != "":
		return allowing("AWS", c.From.String(), c.Grant().Actions, map[string]any{"sts:ExternalId": c.ExternalID})
	}
	return nil
}

// NeedsGrant is false where the target's trust policy is enough: it names the role itself, in the same account.
func (c Chained) NeedsGrant(trust *Policy) bool {
	return c.From.Account != c.Target.Account ||
		slices.ContainsFunc(c.requestsAs("*"), func(request Request) bool { return Evaluate(request, trust).Answer != Allowed })
}

// MayTag reports whether the target's trust policy allows sts:TagSession, whatever the association's tags.
func (c Chained) MayTag(trust *Policy) bool {
	request := c.requests()[0]
	request.action = tagSession
	return Evaluate(request, trust).Answer == Allowed
}
