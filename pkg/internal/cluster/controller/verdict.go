package controller

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// mostNamed is how many workloads of one sort the evidence explains.
const mostNamed = 3

// judge gives the state of the likeliest candidate.
func (s *Search) judge(ctx context.Context, marks *signs, seen survey) Verdict {
	question, best := marks.question, seen.candidates[0]
	verdict := Verdict{
		Confidence: v1.Likely, Name: text.Place(best.Ref), Workload: &best.Workload, IsClear: marks.isClear(best),
		Evidence: []string{best.Detail, text.Name(best.Ref) + " " + best.reason},
	}
	if best.sign >= signRelated || !verdict.IsClear {
		verdict.Confidence = v1.Possible
	}
	switch {
	case best.State == workload.Unreadable:
		verdict.Code = v1.CodeControllerUnknown
	case best.State == workload.Failing:
		verdict.Code = v1.CodeControllerCrashing
	case best.State == workload.ScaledToZero:
		verdict.Code = v1.CodeControllerScaledToZero
	case !best.MayWrite && s.isDenied(ctx, question, best):
		verdict.Code, verdict.MayBeLive = v1.CodeControllerDenied, true
		objects := source.Query{Type: question.Type, Namespace: question.Namespace}
		verdict.Evidence = append(verdict.Evidence, fmt.Sprintf("its service account %s may neither update nor patch %s", best.Account, objects))
	default:
		verdict.Code, verdict.MayBeLive = v1.CodeControllerRunning, true
	}
	if best.stirring != "" {
		verdict.MayBeLive = true
		verdict.Evidence = append(verdict.Evidence, best.stirring)
	}
	others := seen.candidates[1:]
	if !verdict.IsClear { // a stopped look-alike does not account for the controller
		others = slices.Concat(others, seen.suspects)
	}
	for _, other := range others {
		isUp := other.State == workload.Running || other.stirring != ""
		if !verdict.MayBeLive && isUp && (other.MayWrite || other.sign <= signProgram) {
			verdict.MayBeLive = true
			verdict.Evidence = append(verdict.Evidence, fmt.Sprintf("but %s runs, and %s", text.Place(other.Ref), other.reason))
		}
	}
	return verdict
}

// isDenied asks the cluster, since an authorizer besides RBAC may allow what no role does.
func (s *Search) isDenied(ctx context.Context, question Question, c candidate) bool {
	if question.Finalizer == "" { // whoever asks that reviews each permission that the controller needs
		return s.roles.Policy(ctx).Complete
	}
	writes := lists.Map([]string{"update", "patch"}, func(verb string) source.Permission {
		return source.Permission{User: c.Account.User(), Verb: verb, Group: question.Type.Group, Resource: question.Type.Resource, Namespace: question.Namespace}
	})
	lacking, confidence := s.roles.Lacking(ctx, writes)
	return len(lacking) == len(writes) && confidence != v1.Possible
}

// absent is the verdict where no workload is the controller. It is gone only if nothing else could be it.
func absent(question Question, row catalogue.Row, seen survey, hostSign string) Verdict {
	verdict := Verdict{Code: v1.CodeControllerGone, Confidence: v1.Likely}
	refs := func(all []candidate) []v1.ObjectRef {
		return lists.Map(all, func(c candidate) v1.ObjectRef { return c.Ref })
	}
	explain := func(all []candidate) []string { return lists.Map(all[:min(len(all), mostNamed)], candidate.String) }
	mayWrite := func(c candidate) bool { return c.MayWrite }
	switch {
	case len(seen.suspects) > 0 || hostSign != "":
		verdict = Verdict{Code: v1.CodeControllerUnknown, Confidence: v1.Possible, MayBeLive: true, IsNotFound: true, Suspects: refs(seen.suspects)}
		verdict.Evidence = append([]string{"no workload is clearly the controller"}, explain(seen.suspects)...)
		if hostSign != "" {
			verdict.Evidence = append(verdict.Evidence, hostSign)
		}
	case len(seen.bystanders) > 0:
		if !row.DescribesWorkload() {
			verdict.Confidence = v1.Possible
		}
		verdict.Evidence = []string{
			fmt.Sprintf("nothing that runs looks like it; broad roles alone let %s update %s", text.Names(refs(seen.bystanders)), question.Type.Resource),
		}
	case slices.ContainsFunc(seen.siblings, mayWrite):
		verdict.Evidence = []string{"nothing that runs looks like it"}
	default:
		verdict.Evidence = []string{"no running pod's service account may update " + question.Type.Resource}
	}
	verdict.Evidence = append(verdict.Evidence, explain(seen.siblings)...)
	return verdict
}
