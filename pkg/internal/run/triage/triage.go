// Package triage runs every diagnosis over one read of the cluster, and joins
// what they find into a few ranked causes.
package triage

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// Of returns the diagnosis that runs those of the definitions that take part.
func Of(definitions []*diagnosis.Definition) *diagnosis.Definition {
	members := lists.Filter(definitions, func(each *diagnosis.Definition) bool { return each.Triage != nil })
	slices.SortStableFunc(members, func(a, b *diagnosis.Definition) int { return cmp.Compare(a.Triage.Level, b.Triage.Level) })
	whole := &diagnosis.Definition{
		Name:  v1.CommandTriage,
		Needs: []diagnosis.Need{diagnosis.NeedsAWS},
		Wording: diagnosis.Wording{
			IsOverview:    true,
			IfHealthy:     "For a pod that died, try `kubectl why-evicted`; for a custom resource that makes no progress, `kubectl fix operator TYPE/NAME`.",
			IfUnreachable: "If etcd has lost its quorum, no API server can answer: `kubectl fix etcd-member --help` shows how to ask etcd itself",
		},
		Diagnose: func(ctx context.Context, env *diagnosis.Env) (diagnosis.Result, error) {
			return diagnose(ctx, members, env), nil
		},
	}
	for _, member := range members {
		whole.Borrowed = append(whole.Borrowed, member.AllCodes()...)
		whole.AnyCode = append(whole.AnyCode, member.AnyCode...)
	}
	return whole
}

func diagnose(ctx context.Context, members []*diagnosis.Definition, env *diagnosis.Env) diagnosis.Result {
	var whole diagnosis.Result
	var found []*cause
	for i, result := range runAll(ctx, members, env) {
		by, codes := members[i], members[i].AllCodes()
		for _, finding := range result.Findings {
			found = append(found, &cause{Finding: finding, code: codes.Of(finding), by: by})
		}
		whole.Notes = append(whole.Notes, result.Notes...)
		if result.Etcd != nil {
			whole.Etcd = result.Etcd
		}
	}
	// Without --aws, no cluster whose pods have roles could ever be healthy.
	if !env.Scope.AWS && env.Gaps.Drop(v1.GapNoAWS) {
		whole.Notes = append(whole.Notes, "AWS's side of roles and node groups is checked only with --aws.")
	}
	whole.Findings = rank(join(found), env.Request)
	whole.IsRanked = true
	whole.Notes = lists.Unique(whole.Notes)
	return whole
}

func runAll(ctx context.Context, members []*diagnosis.Definition, env *diagnosis.Env) []diagnosis.Result {
	envs := env.ForTriage(members)
	results := make([]diagnosis.Result, len(members))
	parallel.AllAtOnce(len(members), func(i int) {
		var err error
		results[i], err = members[i].Diagnose(ctx, envs[i])
		env.Gaps.Add("what `fix "+members[i].Name+"` checks", err)
	})
	return results
}
