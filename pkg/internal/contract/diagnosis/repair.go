// Package diagnosis defines what a subcommand of `kubectl fix` is: a diagnosis
// that reads a source and returns findings, with remedies as data.
package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Repair is one subcommand.
type Repair struct {
	Name string
	// Arguments, Short, Long and Example are its help. Without Arguments, it takes no target.
	Arguments, Short, Long, Example string
	// Remedies are the names that --remedy takes.
	Remedies []string
	// Subjects, if set, are the words that may stand before the target's name.
	// The target is then always of that one type.
	Subjects []string
	// DefaultType, if set, is the type of a target that is only a name.
	DefaultType string
	// ReadsAnyLog adds --from, for logs in any format.
	ReadsAnyLog bool
	// TakesEtcd adds the flags that reach etcd directly.
	TakesEtcd bool
	// TakesAWS adds the flags that read AWS, and --from for its CLI's output.
	TakesAWS bool
	// TakesOthers adds --other-context to those.
	TakesOthers bool
	// LogKey, if set, adds --from. Of the lines with the same key, the request
	// gets the latest. Those with an empty key are dropped.
	LogKey   func(evidence.LogLine) string
	Diagnose Diagnose
	// Triage is nil if the diagnosis needs a target.
	Triage *Triage
}

// Diagnose finds the problems in the request's scope. It returns an error only
// if it cannot start; what it cannot read after that is a gap.
type Diagnose func(ctx context.Context, from source.Source, request Request) (Result, error)

// Request is what the user asked about.
type Request struct {
	Scope    v1.Scope
	Commands shell.Commands
	// Rehearse, if set, gives the server's answer to an action without
	// carrying it out. Only that shows whether admission lets it through.
	Rehearse func(ctx context.Context, action v1.Action) error
	Etcd     etcd.Reader
	Logs     []evidence.LogLine
	// Scanned are the logs given to a repair that reads any log.
	Scanned []logscan.Summary
	AWS     aws.Access
	// AWSFlags give a printed command the same access to AWS.
	AWSFlags []string
	Others   []source.Other
}

// MinAge is the scope's --min-age.
func (r Request) MinAge() (time.Duration, error) {
	age, err := time.ParseDuration(cmp.Or(r.Scope.MinAge, "0s"))
	if err != nil {
		return 0, fmt.Errorf("--min-age: %w", err)
	}
	return age, nil
}

// Result is what a diagnosis found.
type Result struct {
	Findings []v1.Finding
	Gaps     []v1.Gap
	Notes    []string
	Etcd     *v1.Etcd
	// Absent means that the named target does not exist.
	Absent bool
	// IsRanked means that the findings are to stay in this order.
	IsRanked bool
}

// HasCauses reports whether any problem is more than a symptom without an explanation.
func HasCauses(findings []v1.Finding) bool {
	return slices.ContainsFunc(findings, func(finding v1.Finding) bool { return model.IsProblem(finding) && !IsUnexplained(finding) })
}

// IsUnexplained reports whether the finding admits that it knows no cause.
func IsUnexplained(finding v1.Finding) bool {
	return finding.Code == v1.CodeCrashUnexplained || finding.Code == v1.CodeProgressUnexplained || finding.Code == v1.CodeAutoscalerUnexplained
}
