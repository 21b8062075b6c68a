package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/execute"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
)

func (j *Job) apply(ctx context.Context) error {
	if j.Reviewed != nil {
		if err := j.follow(ctx, j.Reviewed); err != nil {
			return err
		}
	}
	if !model.HasProblems(j.report.Findings) {
		j.report.Outcome = j.outcomeWithoutWrites()
		return nil
	}
	agree := j.agreeByFlags
	if j.Guide != nil && !j.Yes {
		agree = j.agreeByAsking
	}
	if err := agree(ctx); err != nil {
		return err
	}
	if len(j.report.Steps) == 0 { // the remedy is to wait
		return j.conclude(ctx, nil)
	}
	return j.write(ctx)
}

// follow takes the reviewed plan's choices, if the cluster still calls for them.
func (j *Job) follow(ctx context.Context, reviewed *v1.Plan) error {
	ctx, cancel := j.bounded(ctx)
	defer cancel()
	steps, err := plan.Match(reviewed, j.report.Findings, func(step v1.Action) bool { return j.executor.IsDone(ctx, step) })
	if err != nil {
		plan.Choose(j.report.Findings, func(v1.Finding, func(v1.Remedy) bool) int { return -1 })
		j.report.Steps = nil
		return refuse("the plan is stale: %w", err)
	}
	j.report.Steps = steps
	return nil
}

// needed is what must be accepted. A reviewed plan keeps the risks that it was reviewed with.
func (j *Job) needed() []v1.Risk {
	choices := plan.Choices(j.report.Findings)
	if j.Reviewed != nil && len(choices) > 0 {
		choices = j.Reviewed.Choices
	}
	return risk.Missing(plan.Risks(choices), j.Preference.Accepted)
}

func (j *Job) agreeByFlags(ctx context.Context) error {
	if j.Reviewed == nil {
		plan.Choose(j.report.Findings, j.Preference.Pick)
		j.report.Steps = plan.Steps(j.report.Findings)
		if len(plan.Choices(j.report.Findings)) == 0 {
			j.preview() // to show what was refused
		}
	}
	if err := j.checkFeasible(ctx); err != nil {
		return err
	}
	var lacks []string
	if name := j.unnamed(); name != "" {
		lacks = append(lacks, "its target to be named ("+name+")")
	}
	if missing := j.needed(); len(missing) > 0 {
		lacks = append(lacks, "--accept-risk "+risk.Join(missing, ","))
	}
	if !j.Yes {
		lacks = append(lacks, "--yes, as there is no terminal to ask on")
	}
	if len(lacks) > 0 {
		j.Yes = true
		j.report.Next = j.nextCommand(j.report.Findings)
		return refuse("this repair needs %s", strings.Join(lacks, " and "))
	}
	return nil
}

func (j *Job) agreeByAsking(ctx context.Context) error {
	if j.Reviewed == nil {
		if !j.hasRunnableRemedy() {
			return j.checkFeasible(ctx)
		}
		if err := j.ask(func() error { return j.Guide.Choose(ctx, j.report, j.Preference) }); err != nil {
			return err
		}
		j.report.Steps = plan.Steps(j.report.Findings)
	}
	if err := j.checkFeasible(ctx); err != nil {
		return err
	}
	if err := j.ask(func() error { return j.Guide.Confirm(ctx, j.report, j.needed()) }); err != nil {
		return err
	}
	// The person may have taken an hour over it.
	confirmed := plan.Of(j.report)
	if err := j.look(ctx); err != nil {
		return err
	}
	if err := j.follow(ctx, confirmed); err != nil || len(j.report.Steps) == 0 {
		return err
	}
	return j.checkFeasible(ctx)
}

func (j *Job) hasRunnableRemedy() bool {
	return slices.ContainsFunc(j.report.Findings, func(finding v1.Finding) bool { return slices.ContainsFunc(finding.Remedies, plan.CanRun) })
}

// ask stops the clock while a person thinks.
func (j *Job) ask(question func() error) error {
	j.Progress("")
	asked := time.Now()
	err := question()
	j.deadline = j.deadline.Add(time.Since(asked))
	if err != nil {
		return refusal{err}
	}
	return nil
}

// checkFeasible refuses unless something is chosen, and the server would take all of it.
func (j *Job) checkFeasible(ctx context.Context) error {
	switch {
	case len(plan.Choices(j.report.Findings)) > 0:
	case j.Reviewed != nil:
		return refuse("the plan has no step for the problems that are there now")
	case len(j.Preference.Remedies) > 0:
		return refuse("no finding offers the remedy %s", strings.Join(j.Preference.Remedies, " or "))
	case !j.hasRunnableRemedy():
		return refuse("the plugin cannot carry out any remedy for this")
	default:
		return refuse("no automatic remedy is safe here: follow one of those listed, or choose it with --remedy")
	}
	j.rehearse(ctx)
	onlyNudges := !slices.ContainsFunc(j.report.Steps, func(step v1.Action) bool { return !action.IsIncidental(step) })
	for index, step := range j.report.Steps {
		wouldFail := step.Rehearsal == v1.RehearsalForbidden || step.Rehearsal == v1.RehearsalFailed
		if wouldFail && (onlyNudges || !action.IsIncidental(step)) {
			return refuse("step %d would fail: %s", index+1, step.Detail)
		}
	}
	return nil
}

func (j *Job) write(ctx context.Context) error {
	phase, cancel := j.bounded(ctx)
	defer cancel()
	record, err := journal.Begin(v1.Run{
		User: cmp.Or(j.executor.WhoAmI(phase), j.User), Host: localAccount(), Cluster: j.report.Cluster, Scope: j.Scope,
		Risks: plan.Risks(plan.Choices(j.report.Findings)), Steps: j.report.Steps,
	})
	if err != nil {
		return err
	}
	j.report.Run = &v1.Run{ID: record.ID, Journal: record.Path}
	err = j.conclude(ctx, j.executor.Run(phase, j.report.Steps, record, j.Progress))
	if endErr := record.End(j.report.Outcome); endErr != nil {
		j.report.Notes = append(j.report.Notes, fmt.Sprintf("The journal lacks its last line: %v.", endErr))
	}
	return err
}

// conclude verifies, and sets the outcome.
func (j *Job) conclude(ctx context.Context, failure error) error {
	err := errors.Join(failure, j.verify(ctx, failure == nil))
	switch changed := execute.Changed(j.report.Steps); {
	case changed && err == nil:
		j.report.Outcome = v1.OutcomeRepaired
	case changed:
		j.report.Outcome = v1.OutcomeIncomplete
	case err != nil:
		j.report.Outcome = v1.OutcomeRefused
	case len(j.report.Gaps) > 0:
		j.report.Outcome = v1.OutcomeInconclusive
	case j.absent:
		j.report.Outcome = v1.OutcomeAbsent
	default:
		j.report.Outcome = v1.OutcomeHealthy
	}
	if err != nil && j.Reviewed == nil {
		j.report.Next = j.Commands.Fix(j.Arguments...)
	}
	return err
}

func localAccount() string {
	host, _ := os.Hostname()
	if account, err := user.Current(); err == nil {
		return account.Username + "@" + host
	}
	return host
}
