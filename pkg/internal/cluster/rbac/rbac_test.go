package rbac

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

func TestAccess(t *testing.T) {
	widgets := source.Type{GroupVersionResource: schema.GroupVersionResource{Group: "example.com", Resource: "widgets"}}
	own := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: "system", Name: "op"}
	everyone := rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"}
	for name, c := range map[string]struct {
		role, boundIn, group, resource, verb string
		subject                              rbacv1.Subject
		want                                 Access
	}{
		"its own role":       {"op", "", "example.com", "widgets", "patch", own, Access{MayWrite: true, IsSpecific: true, KnowsType: true}},
		"bound in shop":      {"op", "shop", "example.com", "*", "update", own, Access{MayWrite: true, IsSpecific: true, KnowsType: true}},
		"bound elsewhere":    {"op", "other", "example.com", "widgets", "update", own, Access{KnowsType: true}},
		"only reads":         {"op", "", "example.com", "widgets", "list", own, Access{KnowsType: true}},
		"only a subresource": {"op", "", "example.com", "widgets/finalizers", "update", own, Access{KnowsType: true}},
		"a wildcard":         {"cluster-admin", "", "*", "*", "*", own, Access{MayWrite: true}},
		"aggregated to edit": {"edit", "shop", "example.com", "widgets", "update", own, Access{MayWrite: true}},
		"through a group":    {"op", "", "example.com", "widgets", "update", everyone, Access{MayWrite: true}},
		"another group":      {"op", "", "example.org", "widgets", "update", own, Access{}},
	} {
		policy := Join(
			[]*rbacv1.Role{{ObjectMeta: metav1.ObjectMeta{Name: c.role}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{c.group}, Resources: []string{c.resource}, Verbs: []string{c.verb}}}}},
			[]*rbacv1.RoleBinding{{ObjectMeta: metav1.ObjectMeta{Namespace: c.boundIn}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: c.role}, Subjects: []rbacv1.Subject{c.subject}}},
		)
		if got := policy.Access(Account{"system", "op"}, widgets, "shop"); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
