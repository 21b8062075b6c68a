// Package triage runs every diagnosis over one read of the cluster, and joins
// what they find into a few ranked causes.
package triage

import (
	"context"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/shared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Of returns the diagnosis that runs those of the repairs that need no target.
func Of(repairs []diagnosis.Repair) diagnosis.Diagnose {
	repairs = lists.Filter(repairs, func(each diagnosis.Repair) bool { return each.Triage != nil })
	slices.SortStableFunc(repairs, func(a, b diagnosis.Repair) int { return int(a.Triage.Layer - b.Triage.Layer) })
	return func(ctx context.Context, from source.Source, request diagnosis.Request) (diagnosis.Result, error) {
		return diagnose(ctx, repairs, from, request), nil
	}
}

func diagnose(ctx context.Context, repairs []diagnosis.Repair, from source.Source, request diagnosis.Request) diagnosis.Result {
	request.Rehearse, request.Etcd = nil, shared.Etcd(request.Etcd)
	gaps := &source.Gaps{}
	var whole diagnosis.Result
	var found []*cause
	for i, result := range runAll(ctx, repairs, from, request, gaps) {
		for _, finding := range result.Findings {
			found = append(found, &cause{Finding: finding, by: repairs[i]})
		}
		for _, gap := range result.Gaps {
			// Without --aws, no cluster whose pods have roles could ever be healthy.
			if gap.Reason == v1.GapNoAWS && !request.Scope.AWS {
				whole.Notes = append(whole.Notes, "AWS's side of roles and node groups is checked only with --aws.")
			} else {
				gaps.Note(gap)
			}
		}
		whole.Notes = append(whole.Notes, result.Notes...)
		if result.Etcd != nil {
			whole.Etcd = result.Etcd
		}
		// Of the others, "absent" means that they do not apply.
		whole.Absent = whole.Absent || (result.Absent && repairs[i].Triage.IsNamespaced)
	}
	whole.Findings, whole.IsRanked = rank(join(found), request), true
	whole.Gaps, whole.Notes = gaps.List(), lists.Unique(whole.Notes)
	return whole
}

func runAll(ctx context.Context, repairs []diagnosis.Repair, from source.Source, request diagnosis.Request, gaps *source.Gaps) []diagnosis.Result {
	cluster := shared.New(from)
	readers := make([]shared.PodReader, len(repairs))
	for i, each := range repairs {
		if readers[i] = cluster.PodReader(); !each.Triage.ListsPods || request.Scope.Namespace != "" {
			readers[i].Done()
		}
	}
	results := make([]diagnosis.Result, len(repairs))
	parallel.AllAtOnce(len(repairs), func(i int) {
		defer readers[i].Done()
		var err error
		results[i], err = repairs[i].Diagnose(ctx, readers[i], repairs[i].Triage.Narrow(request))
		gaps.Add("what `fix "+repairs[i].Name+"` checks", err)
	})
	return results
}
