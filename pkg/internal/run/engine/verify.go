package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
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
func (j *Job) verify(ctx context.Context, shouldWait bool) error {
	findings := j.report.Findings
	for i := range findings {
		if model.IsProblem(findings[i]) {
			findings[i].Result = v1.ResultRemains
		}
	}
	if shouldWait {
		j.await(ctx)
	}
	phase, cancel := j.bounded(ctx)
	defer cancel()
	j.Progress("Verifying")
	var checks []v1.Check
	for _, finding := range findings {
		checks = append(checks, checksOf(finding)...)
	}
	pending := keysOf(verify.Pending(phase, j.newSource(), distinct(checks)))
	after, err := j.diagnose(ctx, true)
	if err == nil && phase.Err() != nil {
		err = context.Cause(phase)
	}
	if err != nil {
		if !shouldWait {
			return nil // the failure that came first says it all
		}
		return fmt.Errorf("could not verify the repair: %w", err)
	}
	hasNewGap := slices.ContainsFunc(after.Gaps, func(gap v1.Gap) bool {
		return !slices.ContainsFunc(j.report.Gaps, func(old v1.Gap) bool { return old.What == gap.What })
	})
	j.report.Gaps, j.report.Etcd, j.absent = after.Gaps, after.Etcd, after.Absent
	j.judge(pending, after.Findings, hasNewGap)

	remaining := 0
	for _, finding := range j.report.Findings {
		if finding.Result == v1.ResultRemains {
			remaining++
		}
	}
	if remaining > 0 {
		return fmt.Errorf("%s left", text.Count(remaining, "problem"))
	}
	return nil
}

func (j *Job) judge(pending map[string]bool, after []v1.Finding, hasNewGap bool) {
	unmatched := map[string]bool{}
	for _, finding := range after {
		unmatched[finding.ID] = model.IsProblem(finding)
		if model.IsProblem(finding) && !j.wasAccepted(finding) {
			// That problem answers for what it still holds.
			for _, check := range finding.Verify {
				delete(pending, verify.Key(check))
			}
		}
	}
	for i := range j.report.Findings {
		finding := &j.report.Findings[i]
		isPending := slices.ContainsFunc(checksOf(*finding), func(check v1.Check) bool { return pending[verify.Key(check)] })
		// With nothing to check, only the diagnosis can tell, and a gap would blind it.
		isPending = isPending || (hasNewGap && len(checksOf(*finding)) == 0)
		if model.IsProblem(*finding) && !isPending && !unmatched[finding.ID] {
			finding.Result = v1.ResultRepaired
			if isBypassed(*finding) {
				finding.Result = v1.ResultBypassed
			}
		}
		delete(unmatched, finding.ID)
	}
	for _, finding := range after {
		if _, isNew := unmatched[finding.ID]; !isNew {
			continue
		}
		if j.wasAccepted(finding) {
			finding.Severity = v1.SeverityInfo
		} else if model.IsProblem(finding) {
			finding.Result = v1.ResultRemains
		}
		j.report.Findings = append(j.report.Findings, finding)
	}
}

// isBypassed is true where the repair went around the cause, and did not remove it.
func isBypassed(finding v1.Finding) bool {
	remedy := model.Chosen(finding)
	return slices.Contains([]v1.Code{v1.CodeWebhookDead, v1.CodeAdmissionDenied, v1.CodeConversionWebhookDead}, finding.Code) ||
		(remedy != nil && slices.ContainsFunc(remedy.Actions, action.Strands))
}

// wasAccepted reports whether the finding is the very effect that the user agreed to.
func (j *Job) wasAccepted(finding v1.Finding) bool {
	return slices.ContainsFunc(j.report.Steps, func(step v1.Action) bool {
		return (finding.Code == v1.CodeStrandedObjects && action.Strands(step) && step.Target.Name == finding.Subject.Name) ||
			(finding.Code == v1.CodeEtcdMemberUnknown && step.Kind == v1.ActionRemoveMember)
	})
}

// await waits for what the chosen remedies should bring about. It does not
// wait for anything that an untreated problem also holds.
func (j *Job) await(ctx context.Context) {
	// Leave time for the last diagnosis.
	ctx, cancel := context.WithDeadline(ctx, j.deadline.Add(-min(j.Timeout/5, 15*time.Second)))
	defer cancel()
	treated := map[string]bool{}
	var awaited []v1.Check
	for _, finding := range j.report.Findings {
		if j.isTreated(finding) {
			treated[finding.ID] = true
			awaited = append(awaited, checksOf(finding)...)
		}
	}
	awaited = withoutBlocked(distinct(awaited), j.report.Findings, treated)
	nextLook := time.Now().Add(lookInterval)
	for {
		if awaited = verify.Pending(ctx, j.newSource(), awaited); len(awaited) == 0 {
			return
		}
		j.Progress(fmt.Sprintf("Waiting for %s", text.Place(awaited[0].Object)))
		if time.Now().After(nextLook) {
			if now, err := j.diagnose(ctx, true); err == nil {
				awaited = withoutBlocked(awaited, lists.Filter(now.Findings, func(finding v1.Finding) bool { return !isAtWork(finding) }), treated)
			}
			nextLook = time.Now().Add(lookInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval * time.Duration(1+len(awaited)/8)):
		}
	}
}

// isTreated also holds for a symptom that has no remedy but that of its cause.
func (j *Job) isTreated(finding v1.Finding) bool {
	for range j.report.Findings {
		cause := slices.IndexFunc(j.report.Findings, func(other v1.Finding) bool { return other.ID == finding.CausedBy })
		if len(finding.Remedies) > 0 || cause < 0 {
			break
		}
		finding = j.report.Findings[cause]
	}
	return model.Chosen(finding) != nil
}

// isAtWork is true of a controller that the repair may just have given work.
func isAtWork(finding v1.Finding) bool {
	return finding.CausedBy == "" && (finding.Code == v1.CodeControllerRunning || finding.Code == v1.CodeControllerExternal)
}

func withoutBlocked(checks []v1.Check, findings []v1.Finding, treated map[string]bool) []v1.Check {
	var blocked []v1.Check
	for _, finding := range findings {
		if model.IsProblem(finding) && !treated[finding.ID] && finding.Code != v1.CodeDeletionInProgress {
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
