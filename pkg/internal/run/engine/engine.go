// Package engine takes any repair through the same course: diagnose, choose,
// rehearse, ask, record, write, verify.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/capture"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/execute"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Job is one run of one repair.
type Job struct {
	// Connection is nil offline, and may be if Etcd has endpoints of its own.
	Connection *kube.Connection
	Etcd       etcd.Client
	// Capture, if set, is read in place of both.
	Capture *capture.Capture
	// Context and User are the kubeconfig's names.
	Context, User string

	// IfUnreachable is advice for when the API server does not answer.
	IfUnreachable string

	Diagnose diagnosis.Diagnose
	Scope    v1.Scope
	Commands shell.Commands
	Logs     []evidence.LogLine
	Scanned  []logscan.Summary
	AWS      aws.Access
	Others   []source.Other
	// EvidenceFlags are those that `fix apply` needs again.
	EvidenceFlags []string
	// Arguments repeat the command, without the flags that decide what is applied.
	Arguments []string

	// OnlyLooks ends the job with the diagnosis.
	OnlyLooks bool
	Apply     bool
	Yes       bool
	// Guide is nil where nobody can be asked.
	Guide      Guide
	Preference plan.Preference
	// Reviewed, if set, is the only plan that may be applied.
	Reviewed *v1.Plan
	SavePlan string
	// ExpectUID and ExpectCluster each bind the job to one cluster.
	ExpectUID     string
	ExpectCluster *v1.Cluster
	Timeout       time.Duration
	Progress      func(status string)

	report   *v1.Report
	executor *execute.Executor
	deadline time.Time
	absent   bool
	// unreachable is why the job goes on without an API server.
	unreachable error
}

// Guide asks the person at the terminal. Each method returns an error if they decline.
type Guide interface {
	// Choose shows the findings and marks the remedies to use.
	Choose(ctx context.Context, report *v1.Report, preference plan.Preference) error
	// Confirm shows the steps, and asks for each risk by name.
	Confirm(ctx context.Context, report *v1.Report, risks []v1.Risk) error
}

// refusal ends a run that was asked to apply, and changed nothing.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// NewReport is a report with nothing in it yet.
func NewReport(scope v1.Scope) *v1.Report {
	return &v1.Report{
		Header:   v1.Header{APIVersion: v1.APIVersion, Kind: v1.KindReport, Scope: scope, Gaps: []v1.Gap{}},
		Findings: []v1.Finding{},
	}
}

// Run does the job. Whatever happens, the report says so.
func (j *Job) Run(ctx context.Context) *v1.Report {
	j.report, j.deadline = NewReport(j.Scope), time.Now().Add(j.Timeout)
	err := j.run(ctx)
	plan.CopyResults(j.report.Steps, j.report.Findings)
	if err != nil {
		j.report.Message = err.Error()
	}
	_, isRefusal := errors.AsType[refusal](err)
	switch {
	case j.report.Outcome != "":
	case isRefusal:
		j.report.Outcome = v1.OutcomeRefused
	default:
		j.report.Outcome = v1.OutcomeError
	}
	return j.report
}

func (j *Job) run(ctx context.Context) error {
	if err := j.identify(ctx); err != nil {
		return err
	}
	if err := j.look(ctx); err != nil {
		return err
	}
	if j.OnlyLooks || j.Capture != nil {
		j.report.Outcome = j.outcomeWithoutWrites()
		return nil
	}
	if j.Apply {
		return j.apply(ctx)
	}
	if j.Reviewed != nil {
		if err := j.follow(ctx, j.Reviewed); err != nil {
			return err
		}
	} else {
		j.preview()
	}
	j.rehearse(ctx)
	j.report.Next = j.nextCommand(j.report.Findings)
	j.report.Outcome = j.outcomeWithoutWrites()
	if j.SavePlan != "" {
		if err := plan.Save(plan.Of(j.report), j.SavePlan); err != nil {
			j.report.Outcome = v1.OutcomeError
			return err
		}
		j.report.Notes = append(j.report.Notes, "The plan is in "+j.SavePlan+".")
		if len(j.report.Steps) > 0 {
			j.report.Next = j.Commands.Fix(slices.Concat([]string{"apply", j.SavePlan}, j.EvidenceFlags, acceptFlag(j.report.Findings))...)
		}
	}
	return nil
}

// bounded limits a phase to what is left of --timeout.
func (j *Job) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, j.deadline, timedOut{j.Timeout})
}

type timedOut struct{ after time.Duration }

func (t timedOut) Error() string { return fmt.Sprintf("--timeout of %s has passed", t.after) }
func (timedOut) Unwrap() error   { return context.DeadlineExceeded }

// look diagnoses, and puts the result into the report.
func (j *Job) look(ctx context.Context) error {
	j.Progress("Diagnosing")
	result, err := j.diagnose(ctx, j.Reviewed != nil)
	if err != nil {
		return err
	}
	j.report.Findings, j.report.Gaps, j.report.Notes, j.absent = result.Findings, result.Gaps, result.Notes, result.Absent
	j.report.Etcd = result.Etcd
	for i, finding := range j.report.Findings {
		if !model.IsProblem(finding) && j.asksToChange(finding) {
			j.report.Findings[i].Severity = v1.SeverityWarning
		}
	}
	return nil
}

// asksToChange reports whether the user wants a remedy for something that is
// not wrong, such as a healthy etcd member. That then takes a problem's course.
func (j *Job) asksToChange(finding v1.Finding) bool {
	if j.Reviewed != nil {
		return slices.ContainsFunc(j.Reviewed.Choices, func(choice v1.Choice) bool { return choice.Finding == finding.ID })
	}
	return j.Scope.Name != "" && slices.ContainsFunc(finding.Remedies, func(remedy v1.Remedy) bool {
		isImplied := finding.Code == v1.CodeEtcdMemberHealthy && (j.Apply || len(j.Preference.Accepted) > 0)
		return isImplied || slices.Contains(j.Preference.Remedies, remedy.Name)
	})
}

// diagnose reads everything afresh. A type that is known to have existed may
// have gone since, with its last object.
func (j *Job) diagnose(ctx context.Context, typeDidExist bool) (diagnosis.Result, error) {
	phase, cancel := j.bounded(ctx)
	defer cancel()
	var server execute.Server
	if j.Connection != nil {
		server = execute.Connected(j.Connection)
	}
	j.executor = execute.New(server, j.Etcd)
	request := diagnosis.Request{
		Scope: j.Scope, Commands: j.Commands, Rehearse: j.executor.Rehearse, Etcd: j.Etcd, Logs: j.Logs, Scanned: j.Scanned,
		AWS: j.AWS, AWSFlags: j.EvidenceFlags, Others: j.Others,
	}
	if j.Capture != nil {
		request.Rehearse, request.Etcd = j.Capture.Rehearse, j.Capture.Etcd()
	}
	result, err := j.Diagnose(phase, j.newSource(), request)
	if typeDidExist && errors.Is(err, source.ErrUnknownType) {
		result, err = diagnosis.Result{Absent: true}, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return normalized(result), err
}

// normalized gives JSON lists where a diagnosis left nil, and puts the worst first.
func normalized(result diagnosis.Result) diagnosis.Result {
	result.Findings, result.Gaps = orEmpty(result.Findings), orEmpty(result.Gaps)
	for i := range result.Findings {
		finding := &result.Findings[i]
		finding.Evidence, finding.Affected = orEmpty(finding.Evidence), orEmpty(finding.Affected)
		finding.Remedies = orEmpty(slices.Clone(finding.Remedies))
		for k := range finding.Remedies {
			remedy := &finding.Remedies[k]
			remedy.Risks = risk.Union(remedy.Risks)
		}
	}
	if result.IsRanked {
		return result
	}
	order := []v1.Severity{v1.SeverityCritical, v1.SeverityWarning, v1.SeverityInfo}
	slices.SortStableFunc(result.Findings, func(a, b v1.Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)), cmp.Compare(a.ID, b.ID))
	})
	return result
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// preview chooses as a dry run does.
func (j *Job) preview() {
	preference := j.Preference
	preference.Preview = true
	plan.Choose(j.report.Findings, preference.Pick)
	j.report.Steps = plan.Steps(j.report.Findings)
}

func (j *Job) rehearse(ctx context.Context) {
	ctx, cancel := j.bounded(ctx)
	defer cancel()
	j.Progress("Rehearsing")
	j.executor.RehearseAll(ctx, j.report.Steps)
}

func (j *Job) outcomeWithoutWrites() v1.Outcome {
	switch {
	case diagnosis.HasCauses(j.report.Findings):
		return v1.OutcomeProblems
	case len(j.report.Gaps) > 0 || model.HasProblems(j.report.Findings):
		return v1.OutcomeInconclusive
	case j.absent:
		return v1.OutcomeAbsent
	default:
		return v1.OutcomeHealthy
	}
}

// nextCommand applies what is chosen in these findings.
func (j *Job) nextCommand(findings []v1.Finding) string {
	if len(plan.Choices(findings)) == 0 {
		return ""
	}
	args := slices.Clone(j.Arguments)
	if j.Reviewed == nil {
		args = append(args, "--apply")
		if name := j.unnamed(); name != "" {
			args = slices.Insert(args, 1, name)
		}
	}
	if j.Yes {
		args = append(args, "--yes")
	}
	return j.Commands.Fix(append(args, acceptFlag(findings)...)...)
}

// unnamed returns the target that a chosen remedy wants named, if it is not.
func (j *Job) unnamed() string {
	for _, finding := range j.report.Findings {
		if remedy := model.Chosen(finding); remedy != nil && remedy.Argument != "" && j.Scope.Name == "" && j.Reviewed == nil {
			return remedy.Argument
		}
	}
	return ""
}

func acceptFlag(findings []v1.Finding) []string {
	if risks := plan.Risks(plan.Choices(findings)); len(risks) > 0 {
		return []string{"--accept-risk", risk.Join(risks, ",")}
	}
	return nil
}
