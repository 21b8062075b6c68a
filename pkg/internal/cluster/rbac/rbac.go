// Package rbac works out from roles and bindings what service accounts may do.
// It cannot see other authorizers, so its answers are likely, never proven.
package rbac

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Account is a service account.
type Account struct{ Namespace, Name string }

func (a Account) String() string { return a.Namespace + ":" + a.Name }

// User is the name that the account's requests are made under.
func (a Account) User() string { return accountPrefix + a.String() }

// Policy is a cluster's roles, joined with their bindings.
type Policy struct {
	// Complete is false if any of them could not be read.
	Complete bool
	// Grants by the subject's user or group name.
	grants map[string][]grant
}

type grant struct {
	// namespace is empty for a grant that holds everywhere.
	namespace string
	rules     []rbacv1.PolicyRule
	// isGeneral marks the roles that CRDs aggregate into, which say nothing of purpose.
	isGeneral bool
}

const accountPrefix = source.AccountPrefix

// load reads all roles and bindings. It returns the error of each type that could not be read.
func load(ctx context.Context, from source.Source) (*Policy, map[source.Type]error) {
	var roles, clusterRoles []*rbacv1.Role
	var bindings, clusterBindings []*rbacv1.RoleBinding
	var errs [4]error
	types := [4]source.Type{source.Roles, source.ClusterRoles, source.RoleBindings, source.ClusterRoleBindings}
	// The cluster-wide kinds have the same fields, by name and by number.
	parallel.Each(len(types), func(i int) {
		query := source.Query{Type: types[i]}
		switch i {
		case 0:
			roles, errs[i] = source.All[rbacv1.Role](ctx, from, query)
		case 1:
			clusterRoles, errs[i] = source.All[rbacv1.Role](ctx, from, query)
		case 2:
			bindings, errs[i] = source.All[rbacv1.RoleBinding](ctx, from, query)
		default:
			clusterBindings, errs[i] = source.All[rbacv1.RoleBinding](ctx, from, query)
		}
	})
	unread := map[source.Type]error{}
	for i, err := range errs {
		if err != nil {
			unread[types[i]] = err
		}
	}
	policy := Join(slices.Concat(roles, clusterRoles), slices.Concat(bindings, clusterBindings))
	policy.Complete = len(unread) == 0
	return policy, unread
}

// Join makes a policy. Roles and bindings without a namespace are cluster-wide.
func Join(roles []*rbacv1.Role, bindings []*rbacv1.RoleBinding) *Policy {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, role := range roles {
		rules[role.Namespace+"/"+role.Name] = role.Rules
	}
	policy := &Policy{Complete: true, grants: map[string][]grant{}}
	for _, binding := range bindings {
		role := binding.RoleRef.Name
		key := "/" + role
		if binding.RoleRef.Kind == source.Roles.Kind {
			key = binding.Namespace + key
		}
		if strings.HasPrefix(role, "system:controller:") {
			continue // these run inside the controller manager, never in a pod
		}
		granted := grant{binding.Namespace, rules[key], key == "/admin" || key == "/edit" || key == "/view"}
		for _, subject := range binding.Subjects {
			name := subject.Name
			if subject.Kind == rbacv1.ServiceAccountKind {
				name = accountPrefix + Account{cmp.Or(subject.Namespace, binding.Namespace), name}.String()
			}
			policy.grants[name] = append(policy.grants[name], granted)
		}
	}
	return policy
}

// Access is what an account may do with a type in one namespace.
type Access struct {
	// MayWrite means update or patch, either of which removes a finalizer.
	MayWrite bool
	// IsSpecific means that a role of its own names the type's group for that, and no mere wildcard.
	IsSpecific bool
	// KnowsType means that such a role names the type at all, in any namespace.
	KnowsType bool
	// IsConfined means that it may write the type in the account's own namespace, and in no other.
	IsConfined bool
}

// Access evaluates the account's grants.
func (p *Policy) Access(account Account, to source.Type, namespace string) Access {
	var access Access
	var writesAtHome, writesAway bool
	own := accountPrefix + account.String()
	for _, subject := range []string{own, "system:serviceaccounts:" + account.Namespace, "system:serviceaccounts", "system:authenticated"} {
		for _, granted := range p.grants[subject] {
			applies := granted.namespace == "" || granted.namespace == namespace
			for _, rule := range granted.rules {
				namesGroup := subject == own && !granted.isGeneral && slices.Contains(rule.APIGroups, to.Group)
				namesType := slices.ContainsFunc(rule.Resources, func(resource string) bool {
					return resource == rbacv1.ResourceAll || strings.Split(resource, "/")[0] == to.Resource
				})
				writesThere := mayWriteSome(rule, to)
				writesAtHome = writesAtHome || (writesThere && granted.namespace == account.Namespace)
				writesAway = writesAway || (writesThere && granted.namespace != account.Namespace)
				writes := applies && writesThere
				access.MayWrite = access.MayWrite || writes
				access.IsSpecific = access.IsSpecific || (writes && namesGroup)
				access.KnowsType = access.KnowsType || (namesGroup && namesType)
			}
		}
	}
	access.IsConfined = writesAtHome && !writesAway
	return access
}

// mayWriteSome also holds for a rule that is limited to some objects of the type.
func mayWriteSome(rule rbacv1.PolicyRule, of source.Type) bool {
	if !slices.Contains(rule.APIGroups, of.Group) && !slices.Contains(rule.APIGroups, rbacv1.APIGroupAll) {
		return false // most rules, and far quicker to tell
	}
	rule.ResourceNames = nil
	return covers(rule, source.Permission{Verb: "update", Group: of.Group, Resource: of.Resource}) ||
		covers(rule, source.Permission{Verb: "patch", Group: of.Group, Resource: of.Resource})
}

func covers(rule rbacv1.PolicyRule, permission source.Permission) bool {
	wanted := rbacv1.PolicyRule{Verbs: []string{permission.Verb}, APIGroups: []string{permission.Group}, Resources: []string{permission.Resource}}
	if permission.Name != "" {
		wanted.ResourceNames = []string{permission.Name}
	}
	isCovered, _ := validation.Covers([]rbacv1.PolicyRule{rule}, []rbacv1.PolicyRule{wanted})
	return isCovered
}

// Concerned returns the named accounts that may write the type, or have a role that names it.
func (p *Policy) Concerned(with source.Type, namespace string) []Account {
	var accounts []Account
	for subject := range p.grants {
		if name, isAccount := strings.CutPrefix(subject, accountPrefix); isAccount {
			home, name, _ := strings.Cut(name, ":")
			accounts = append(accounts, Account{home, name})
		}
	}
	slices.SortFunc(accounts, func(a, b Account) int { return cmp.Compare(a.String(), b.String()) })
	return lists.Filter(accounts, func(account Account) bool {
		access := p.Access(account, with, namespace)
		return access.MayWrite || (access.KnowsType && with.IsAddOn())
	})
}
