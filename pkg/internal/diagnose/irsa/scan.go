package irsa

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/podrole"
)

// roleScan holds only the accounts and the pods that have to do with a role.
var roleScan = &diagnosis.PodScan[*withRoles]{NewVisitor: readAccounts}

type withRoles struct {
	annotated map[rbac.Account]bool
	pods      []*corev1.Pod
}

func readAccounts(ctx context.Context, env *diagnosis.Env, pods source.Query) *withRoles {
	found := &withRoles{annotated: map[rbac.Account]bool{}}
	accounts := source.Query{Type: source.ServiceAccounts, Namespace: pods.Namespace}
	env.Gaps.Add(accounts.String(), source.EachMetadata(ctx, env.Source, accounts, func(account *metav1.ObjectMeta) {
		if podrole.NamesRole(account.Annotations) {
			found.annotated[rbac.Account{Namespace: account.Namespace, Name: account.Name}] = true
		}
	}))
	return found
}

// Visit implements diagnosis.PodVisitor.
func (w *withRoles) Visit(pod *corev1.Pod) {
	isAnnotated := w.annotated[rbac.Account{Namespace: pod.Namespace, Name: podrole.AccountOf(&pod.Spec)}]
	if isLive(pod) && (isAnnotated || podrole.HasRole(pod) || podrole.NamesRole(pod.Annotations)) {
		lighter := *pod
		lighter.ManagedFields = nil
		w.pods = append(w.pods, &lighter)
	}
}

func (d *diagnoser) scan(ctx context.Context, namespace string) {
	query := source.Query{Type: source.Pods, Namespace: namespace, Labels: d.Scope.Selector}
	found, finish := roleScan.Start(ctx, d.Env, query)
	d.Gaps.Add(query.String(), finish())
	if d.Scope.Selector == "" {
		for account := range found.annotated {
			d.subject(account.Namespace, account.Name)
		}
	}
	for _, pod := range found.pods {
		d.add(pod)
	}
}
