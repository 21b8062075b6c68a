// Package controller finds whoever is meant to act on an object, and whether
// they can. No single signal settles that, so it weighs several.
package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Question asks who removes a finalizer from objects of a type in a namespace.
type Question struct {
	Type      source.Type
	Namespace string
	// Finalizer is empty to ask who looks after such objects at all.
	Finalizer string
	// Manager is the field manager that added the finalizer or wrote the status, if that is recorded.
	Manager string
}

// Verdict is the answer. Its code is one of the v1.CodeController codes.
type Verdict struct {
	Code       v1.Code
	Confidence v1.Confidence
	// Name is what to call the controller. It is empty if nothing is known.
	Name     string
	Workload *workload.Workload
	// MayBeLive means that it runs, may run outside the cluster, or that the search hit a gap.
	MayBeLive bool
	// IsIncomplete means that something which could not be read may show another controller.
	IsIncomplete bool
	Evidence     []string
}

// Search answers questions about one cluster. It is safe for concurrent use.
type Search struct {
	from      source.Source
	gaps      *source.Gaps
	inventory *workload.Inventory
	roles     *rbac.Reviewer
	leases    memo.Value[leaseList]
	releases  memo.Map[string, string]
	manager   memo.Value[[]string]
	verdicts  memo.Map[Question, Verdict]
}

// NewSearch returns a search that has read nothing yet.
func NewSearch(from source.Source, gaps *source.Gaps, inventory *workload.Inventory, roles *rbac.Reviewer) *Search {
	return &Search{from: from, gaps: gaps, inventory: inventory, roles: roles}
}

// Find answers the question.
func (s *Search) Find(ctx context.Context, question Question) Verdict {
	verdict := s.verdicts.Get(question, func() Verdict { return s.find(ctx, question) })
	verdict.Evidence = slices.Clone(verdict.Evidence)
	return verdict
}

type candidate struct {
	workload.Workload
	workload.Health
	rbac.Access
	sign   sign
	reason string
}

func (s *Search) find(ctx context.Context, question Question) Verdict {
	row := catalogue.Lookup(question.Finalizer, question.Type.Group, question.Type.Kind)
	if question.Finalizer == "" {
		row = catalogue.ForGroup(question.Type.Group)
	}
	if row.IsControlPlane() {
		return Verdict{Code: v1.CodeControllerExternal, Confidence: v1.Likely, Name: row.Controller, MayBeLive: true, Evidence: s.ControllerManager(ctx)}
	}
	marks := newSigns(question, row)
	candidates, bystanders, complete := s.candidates(ctx, question, marks)
	lease, leasesRead := s.lease(ctx, marks)
	complete = complete && leasesRead

	var verdict Verdict
	switch {
	case len(candidates) > 0:
		verdict = judge(question, candidates, s.roles.Policy(ctx).Complete)
	case lease.isFresh:
		verdict = Verdict{Code: v1.CodeControllerExternal, Confidence: v1.Likely}
	case !complete:
		verdict = Verdict{Code: v1.CodeControllerUnknown, Confidence: v1.Possible, Evidence: []string{"not everything that could show it was readable"}}
	case row.Outside:
		verdict = Verdict{Code: v1.CodeControllerExternal, Confidence: v1.Possible}
		verdict.Evidence = []string{"no pod looks like it, and some providers run it in their control plane"}
	default:
		verdict = gone(question, row, bystanders)
	}
	verdict.IsIncomplete = !complete
	verdict.MayBeLive = verdict.MayBeLive || lease.isFresh || !complete || verdict.Code == v1.CodeControllerExternal
	verdict.Name = cmp.Or(row.Controller, verdict.Name)
	if lease.evidence != "" {
		verdict.Evidence = append(verdict.Evidence, lease.evidence)
	}
	if question.Manager != "" && question.Finalizer != "" {
		verdict.Evidence = append(verdict.Evidence, fmt.Sprintf("the finalizer was added by the field manager %q", question.Manager))
	}
	return verdict
}

// candidates returns the workloads that show a sign, likeliest first, and
// those that run with nothing but a wildcard to their name.
func (s *Search) candidates(ctx context.Context, question Question, marks *signs) (found []candidate, bystanders []v1.ObjectRef, complete bool) {
	policy := s.roles.Policy(ctx)
	workloads, complete := s.inventory.All(ctx)
	workloads = slices.Clone(workloads)
	complete = complete && policy.Complete
	for _, query := range podQueries(policy.Concerned(question.Type, question.Namespace), marks.row) {
		loose, read := s.inventory.Loose(ctx, query)
		workloads = append(workloads, loose...)
		complete = complete && read
	}
	if slices.ContainsFunc(workloads, func(w workload.Workload) bool { return w.HelmRelease != "" }) {
		marks.release = s.helmRelease(ctx, question.Type)
	}
	for _, w := range lists.Distinct(workloads, func(w workload.Workload) string { return w.Ref.UID }) {
		next := candidate{Workload: w, Access: policy.Access(w.Account, question.Type, question.Namespace)}
		next.sign, next.reason = marks.strongest(w, next.Access)
		if next.sign == noSign && !next.MayWrite {
			continue
		}
		next.Health = s.inventory.Health(ctx, w)
		complete = complete && next.State != workload.Unreadable
		if next.sign != noSign && next.State != workload.Stopped {
			found = append(found, next)
		} else if next.State == workload.Running {
			bystanders = append(bystanders, w.Ref)
		}
	}
	// Of several copies of one operator, the one that watches and has rights here is ours.
	rank := func(c candidate) int {
		const watchesHere, mayWrite, other = 0, 1, 2
		switch {
		case c.MayWrite && c.Watch.Covers(question.Namespace):
			return watchesHere
		case c.MayWrite:
			return mayWrite
		default:
			return other
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.sign, b.sign), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.State, b.State))
	})
	return found, bystanders, complete
}

// podQueries finds pods that have no Deployment or the like, without listing all pods.
func podQueries(accounts []rbac.Account, row catalogue.Row) []source.Query {
	queries := lists.Map(accounts, func(account rbac.Account) source.Query {
		return source.Query{Namespace: account.Namespace, Fields: "spec.serviceAccountName=" + account.Name}
	})
	if len(row.Workloads) > 0 {
		for _, label := range nameLabels {
			queries = append(queries, source.Query{Labels: fmt.Sprintf("%s in (%s)", label, strings.Join(row.Workloads, ","))})
		}
	}
	return queries
}

// helmRelease is the release that installed the type. It is a hint, and no gap if unreadable.
func (s *Search) helmRelease(ctx context.Context, of source.Type) string {
	if !of.IsAddOn() {
		return ""
	}
	return s.releases.Get(of.String(), func() string {
		definition, err := source.Get[metav1.PartialObjectMetadata](ctx, source.Optional(s.from), source.Definitions.Named("", of.String()))
		if err != nil {
			return ""
		}
		return managedby.HelmRelease(&definition.ObjectMeta)
	})
}

func judge(question Question, candidates []candidate, knowsPolicy bool) Verdict {
	best := candidates[0]
	verdict := Verdict{
		Confidence: v1.Likely, Name: text.Place(best.Ref), Workload: &best.Workload,
		Evidence: []string{best.Detail, text.Name(best.Ref) + " " + best.reason},
	}
	if best.sign >= signRelated {
		verdict.Confidence = v1.Possible
	}
	switch {
	case best.State == workload.Unreadable:
		verdict.Code = v1.CodeControllerUnknown
	case best.State == workload.Failing:
		verdict.Code = v1.CodeControllerCrashing
	case best.State == workload.ScaledToZero:
		verdict.Code = v1.CodeControllerScaledToZero
	case !best.MayWrite && knowsPolicy:
		verdict.Code, verdict.MayBeLive = v1.CodeControllerDenied, true
		objects := source.Query{Type: question.Type, Namespace: question.Namespace}
		verdict.Evidence = append(verdict.Evidence, fmt.Sprintf("its service account %s may neither update nor patch %s", best.Account, objects))
	default:
		verdict.Code, verdict.MayBeLive = v1.CodeControllerRunning, true
	}
	for _, other := range candidates[1:] {
		if !verdict.MayBeLive && other.State == workload.Running && other.MayWrite {
			verdict.MayBeLive = true
			verdict.Evidence = append(verdict.Evidence, fmt.Sprintf("but %s runs, and %s", text.Place(other.Ref), other.reason))
		}
	}
	return verdict
}

func gone(question Question, row catalogue.Row, bystanders []v1.ObjectRef) Verdict {
	verdict := Verdict{Code: v1.CodeControllerGone, Confidence: v1.Likely}
	if len(bystanders) == 0 {
		verdict.Evidence = []string{"no running pod's service account may update " + question.Type.Resource}
		return verdict
	}
	if !row.DescribesWorkload() {
		verdict.Confidence = v1.Possible
	}
	verdict.Evidence = []string{
		fmt.Sprintf("nothing that runs looks like it; broad roles alone let %s update %s", text.Names(bystanders), question.Type.Resource),
	}
	return verdict
}
