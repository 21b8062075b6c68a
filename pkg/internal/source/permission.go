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
