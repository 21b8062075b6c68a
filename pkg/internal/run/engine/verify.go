package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	pollInterval = 250 * time.Millisecond
	// lookInterval is how often waiting is interrupted to look for a new obstacle.
	lookInterval = 10 * time.Second
)

// verify gives each problem its result, and fails unless all are repaired. A
// problem is repaired if its checks hold and a fresh diagnosis no longer finds
// it. Either alone could be fooled, the diagnosis by a gap.
func (r *repairer) verify(ctx context.Context, shouldWait bool) error {
	findings := r.report.Findings
	for i := range findings {
		if model.IsProblem(findings[i]) {
			findings[i].Result = v1.ResultRemains
		}
	}
	r.repair = &diagnosis.Repair{}
	if shouldWait {
		r.await(ctx)
		r.repair = &diagnosis.Repair{Deleted: r.awaitCascade(ctx)}
	}
	phase, cancel := r.bounded(ctx)
	defer cancel()
	r.Progress("Verifying")
	var checks []v1.Check
	for _, finding := range findings {
		checks = append(checks, checksOf(finding)...)
	}
	pending := keysOf(verify.Pending(phase, r.newSource(), distinct(checks)))
	after, gaps, err := r.diagnose(ctx, true)
	if err == nil && phase.Err() != nil {
		err = context.Cause(phase)
	}
	if err != nil {
		if !shouldWait {
			return nil // the failure that came first says it all
		}
		return fmt.Errorf("could not verify the repair: %w", err)
	}
	hasNewGap := slices.ContainsFunc(gaps, func(gap v1.Gap) bool {
		return !slices.ContainsFunc(r.report.Gaps, func(old v1.Gap) bool { return old.What == gap.What })
	})
	r.report.Gaps, r.report.Etcd, r.absent = gaps, after.Etcd, after.Absent
	r.judge(pending, after.Findings, hasNewGap)

	remaining := 0
	for _, finding := range r.report.Findings {
		if finding.Result == v1.ResultRemains {
			remaining++
		}
	}
	if remaining > 0 {
		return fmt.Errorf("%s left", text.Count(remaining, "problem"))
	}
	if hasNewGap { // the diagnosis may have missed them
		if unseen := verify.Pending(phase, r.newSource(), lists.Map(r.repair.Deleted, verify.Gone)); len(unseen) > 0 {
			return fmt.Errorf("could not verify that %s has gone", text.Place(unseen[0].Object))
		}
	}
	return nil
}

func (r *repairer) judge(pending map[string]bool, after []v1.Finding, hasNewGap bool) {
	unmatched := map[string]bool{}
	for _, finding := range after {
		unmatched[finding.ID] = model.IsProblem(finding)
		if model.IsProblem(finding) && !r.wasAccepted(finding) {
			// That problem answers for what it still holds.
			for _, check := range finding.Verify {
				delete(pending, verify.Key(check))
			}
		}
	}
	for i := range r.report.Findings {
		finding := &r.report.Findings[i]
		isPending := slices.ContainsFunc(checksOf(*finding), func(check v1.Check) bool { return pending[verify.Key(check)] })
		// With nothing to check, only the diagnosis can tell, and a gap would blind it.
		isPending = isPending || (hasNewGap && len(checksOf(*finding)) == 0)
		if model.IsProblem(*finding) && !isPending && !unmatched[finding.ID] {
			finding.Result = v1.ResultRepaired
			if r.isBypassed(*finding) {
				finding.Result = v1.ResultBypassed
			}
		}
		delete(unmatched, finding.ID)
	}
	for _, finding := range after {
		if _, isNew := unmatched[finding.ID]; !isNew {
			continue
		}
		if r.wasAccepted(finding) {
			finding.Severity = v1.SeverityInfo
		} else if model.IsProblem(finding) {
			finding.Result = v1.ResultRemains
		}
		r.report.Findings = append(r.report.Findings, finding)
	}
}

// isBypassed is true where the repair went around the cause, and did not remove it.
func (r *repairer) isBypassed(finding v1.Finding) bool {
	remedy := model.Chosen(finding)
	return r.codes.Of(finding).Is(model.Bypassed) || (remedy != nil && slices.ContainsFunc(remedy.Actions, action.Strands))
}

// wasAccepted reports whether the finding is the very effect that the user agreed to.
func (r *repairer) wasAccepted(finding v1.Finding) bool {
	followsFrom := r.codes.Of(finding).FollowsFrom
	return followsFrom != nil && slices.ContainsFunc(r.report.Steps, func(step v1.Action) bool { return followsFrom(step, finding) })
}

// await waits for what the chosen remedies should bring about. It does not
// wait for anything that an untreated problem also holds.
func (r *repairer) await(ctx context.Context) {
	ctx, cancel := r.waiting(ctx)
	defer cancel()
	treated := map[string]bool{}
	var awaited []v1.Check
	for _, finding := range r.report.Findings {
		if r.isTreated(finding) {
			treated[finding.ID] = true
			awaited = append(awaited, checksOf(finding)...)
		}
	}
	awaited = r.withoutBlocked(distinct(awaited), r.report.Findings, treated)
	pending := slices.Clone(awaited)
	nextLook := time.Now().Add(lookInterval)
	_ = pace(&pending).Until(ctx, true, true, func(ctx context.Context) (bool, error) { // verify tells what is left
		wereAllAsked := len(pending) == len(awaited)
		pending = verify.Pending(ctx, r.newSource(), pending)
		if len(pending) == 0 && !wereAllAsked {
			// One that held earlier may have rested on a status that its controller had not updated yet.
			pending = verify.Pending(ctx, r.newSource(), awaited)
		}
		if len(pending) == 0 {
			return true, nil
		}
		r.Progress(fmt.Sprintf("Waiting for %s", text.Place(pending[0].Object)))
		if time.Now().After(nextLook) {
			if now, _, err := r.diagnose(ctx, true); err == nil {
				obstacles := slices.DeleteFunc(now.Findings, r.isAtWork)
				awaited = r.withoutBlocked(awaited, obstacles, treated)
				pending = r.withoutBlocked(pending, obstacles, treated)
			}
			nextLook = time.Now().Add(lookInterval)
		}
		return false, nil
	})
}

// waiting bounds a wait, so that there is time left for the last diagnosis.
func (r *repairer) waiting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, r.deadline.Add(-min(r.Timeout/5, 15*time.Second)))
}

// pace asks less often where many checks take many requests.
func pace(pending *[]v1.Check) wait.DelayFunc {
	return func() time.Duration { return pollInterval * time.Duration(1+len(*pending)/8) }
}

// isTreated also holds for a symptom that has no remedy but that of its cause.
func (r *repairer) isTreated(finding v1.Finding) bool {
	for range r.report.Findings {
		if len(finding.Remedies) > 0 || finding.CausedBy == "" {
			break
		}
		cause := slices.IndexFunc(r.report.Findings, func(other v1.Finding) bool { return other.ID == finding.CausedBy })
		if cause < 0 {
			break
		}
		finding = r.report.Findings[cause]
	}
	return model.Chosen(finding) != nil
}

// isAtWork is true of a controller that the repair may just have given work.
func (r *repairer) isAtWork(finding v1.Finding) bool {
	return finding.CausedBy == "" && r.codes.Of(finding).Is(model.AtWork)
}

func (r *repairer) withoutBlocked(checks []v1.Check, findings []v1.Finding, treated map[string]bool) []v1.Check {
	var blocked []v1.Check
	for _, finding := range findings {
		if model.IsProblem(finding) && !treated[finding.ID] && !r.codes.Of(finding).Is(model.InProgress) {
			blocked = append(blocked, finding.Verify...)
		}
	}
	isBlocked := keysOf(blocked)
	return slices.DeleteFunc(checks, func(check v1.Check) bool { return isBlocked[verify.Key(check)] })
}

func checksOf(finding v1.Finding) []v1.Check {
	if remedy := model.Chosen(finding); remedy != nil && len(remedy.Verify) > 0 {
		return remedy.Verify
	}
	return finding.Verify
}

func keysOf(checks []v1.Check) map[string]bool {
	keys := map[string]bool{}
	for _, check := range checks {
		keys[verify.Key(check)] = true
	}
	return keys
}

func distinct(checks []v1.Check) []v1.Check { return lists.Distinct(checks, verify.Key) }
