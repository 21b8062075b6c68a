package source

import "strings"

// AccountPrefix opens the user name of a service account.
const AccountPrefix = "system:serviceaccount:"

// Permission is one thing that a user may or may not do.
type Permission struct {
	User, Verb, Group string
	// Resource may end in a subresource, as "pods/log" does.
	Resource string
	// Namespace and Name are empty for all of them.
	Namespace, Name string
}

// Groups are those that the user is sure to be in.
func (p Permission) Groups() []string {
	groups := []string{"system:authenticated"}
	if account, isAccount := strings.CutPrefix(p.User, AccountPrefix); isAccount {
		namespace, _, _ := strings.Cut(account, ":")
		groups = append(groups, "system:serviceaccounts", "system:serviceaccounts:"+namespace)
	}
	return groups
}

// OrdinaryUser is a name with no rights of its own. An API that answers
// system:masters may still fail everybody else.
const OrdinaryUser = "kubectl-fix:ordinary-user"

// Object is the permission's resource as kubectl spells it: RESOURCE.GROUP/SUBRESOURCE.
func (p Permission) Object() string {
	resource, subresource, _ := strings.Cut(p.Resource, "/")
	return strings.TrimSuffix(strings.TrimSuffix(resource+"."+p.Group, ".")+"/"+subresource, "/")
}

// String completes "may" or "may not".
func (p Permission) String() string {
	words := p.Verb + " " + p.Object()
	if p.Name != "" {
		words += " named " + p.Name
	}
	if p.Namespace != "" {
		return words + " in " + p.Namespace
	}
	return words + " across the cluster"
}
