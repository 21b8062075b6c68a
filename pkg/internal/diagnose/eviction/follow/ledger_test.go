package follow

import (
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestEachDeathIsReportedOnce(t *testing.T) {
	start := time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC)
	verdict := func(cause v1.Cause, actor string) v1.ExplainedPod {
		return v1.ExplainedPod{Name: "web", Cause: cause, Actor: actor}
	}
	oom := func(second time.Duration) v1.ExplainedPod {
		return v1.ExplainedPod{Name: "web", Cause: v1.CauseOOMKilled, Mechanism: v1.MechanismOOMKilled, Time: start.Add(second * time.Second)}
	}
	deaths, now := ledger{}, start
	deaths.open([]v1.ExplainedPod{oom(0)})
	for i, step := range []struct {
		pod         v1.ExplainedPod
		after       time.Duration
		wantReport  bool
		wantOutcome v1.Outcome
	}{
		{oom(0), settling, false, v1.OutcomeExplained},
		{oom(60), 0, false, v1.OutcomeExplained},
		{oom(60), settling, true, v1.OutcomeExplained},
		{verdict(v1.CauseUnknown, ""), settling, false, v1.OutcomeExplained},
		{verdict(v1.CauseUnknown, ""), settlingUnknown, true, v1.OutcomeInconclusive},
		{verdict(v1.CauseScaleDown, ""), settling, true, v1.OutcomeExplained},
		{verdict(v1.CauseScaleDown, "alice"), settling, true, v1.OutcomeExplained},
		{verdict(v1.CauseScaleDown, ""), settling, false, v1.OutcomeExplained},
		{verdict(v1.CauseDeleted, ""), settling, false, v1.OutcomeExplained},
		{verdict(v1.CauseUnknown, ""), settlingUnknown, false, v1.OutcomeExplained},
	} {
		deaths.note([]v1.ExplainedPod{step.pod}, now)
		now = now.Add(step.after)
		if got := deaths.due(now)[idOf(step.pod)] && deaths.claim(step.pod, now); got != step.wantReport || deaths.outcome() != step.wantOutcome {
			t.Errorf("step %d: reported is %t, and the outcome %s", i, got, deaths.outcome())
		}
	}
}

func TestADeletionWaitsForItsControllersWord(t *testing.T) {
	for workload, wait := range map[string]time.Duration{"": settling, "job/train": settlingUnknown} {
		pod, deaths, start := v1.ExplainedPod{Name: "train", Workload: workload, Cause: v1.CauseDeleted}, ledger{}, time.Unix(1e9, 0)
		deaths.note([]v1.ExplainedPod{pod}, start)
		for after := time.Duration(0); after <= wait; after += tick {
			now := start.Add(after)
			if got := deaths.due(now)[idOf(pod)] && deaths.claim(pod, now); got != (after == wait) {
				t.Errorf("a pod of %q, after %s: reported is %t", workload, after, got)
			}
		}
	}
}
