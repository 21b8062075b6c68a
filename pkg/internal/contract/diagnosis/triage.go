package diagnosis

import (
	"context"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/shared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// Triage is how a diagnosis takes part in bare `kubectl fix`.
type Triage struct {
	Level Level
	// IsFoundation means that everything rests on it, so its critical findings come first.
	IsFoundation bool
	// IsNamespaced is false of what concerns every namespace, whatever -n says.
	IsNamespaced bool
	// ScansEveryType means that it is costly, takes --exclude-type, and finds what a repair has left stuck.
	ScansEveryType bool
	// IsOnlyAbout means that it needs a named object, and so takes no part in a scan.
	IsOnlyAbout bool
	// About, if set, returns the scope in which it looks at an object that `kubectl fix TYPE/NAME` has come to.
	About func(workload.Target) (scope v1.Scope, isAbout bool)
	// Command, if set, names the subcommand that looks into a finding. Empty is `kubectl fix TYPE/NAME`.
	Command func(v1.Finding) string
	// Pods, if set, is what it takes from the one scan of all pods.
	Pods PodScanner
	// Target returns the arguments with which the subcommand shows a finding again. Nil means none.
	Target func(v1.Finding) []shell.Word
}

// Narrow returns the scope as this diagnosis is to get it.
func (t *Triage) Narrow(scope v1.Scope) v1.Scope {
	if !t.IsNamespaced {
		scope.Namespace, scope.AllNamespaces = "", true
	}
	return scope
}

// Level orders diagnoses. Where two report one finding, the lower speaks for it.
type Level int

// The levels, from the bottom.
const (
	LevelEtcd Level = iota
	LevelMachines
	LevelAPIs
	LevelCloud
	LevelContainers
	LevelDeletions
	LevelOperators
	// LevelSymptoms may wait for what the others list.
	LevelSymptoms
)

// TargetSubject names the finding's subject.
func TargetSubject(finding v1.Finding) []shell.Word { return shell.Target(finding.Subject) }

// Named is the scope of one object.
func Named(ref v1.ObjectRef) v1.Scope {
	return v1.Scope{Type: source.TypeOf(ref).String(), Name: ref.Name, Namespace: ref.Namespace}
}

// Sharing returns an environment that remembers the answer to each read, and has this one's gaps.
func (e *Env) Sharing() *Env { return e.reading(shared.New(source.Optional(e.Source)), e.Gaps) }

// Delegate runs another diagnosis in a scope of its own, and adds its gaps to these.
func (e *Env) Delegate(ctx context.Context, to *Definition, scope v1.Scope) (Result, error) {
	request := e.Request
	request.Scope = scope
	env, err := NewEnv(source.Optional(e.Source), request)
	if err != nil {
		return Result{}, err
	}
	env.HasSweep = true
	result, err := to.Diagnose(ctx, env)
	for _, gap := range env.Gaps.List() {
		e.Gaps.Note(gap)
	}
	return result, err
}

// ForTriage returns an environment for each of the diagnoses. They share this
// one's gaps and source, and one scan of all pods.
func (e *Env) ForTriage(definitions []*Definition) []*Env {
	overheard := &declared.Overheard{}
	common := e.reading(overheard.Listen(source.Optional(e.Source), e.Scope.Namespace), e.Gaps)
	common.Overheard = overheard
	common.Etcd = shared.Etcd(e.Etcd)
	common.Rehearse = nil // it takes the permission to write
	common.InTriage, common.HasSweep = true, true
	var pass *podPass
	if e.Scope.Namespace == "" { // one namespace has few pods
		pass = &podPass{from: common.Source}
	}
	envs := make([]*Env, len(definitions))
	for i, definition := range definitions {
		env := *common
		env.Scope = definition.Triage.Narrow(e.Scope)
		if scanner := definition.Triage.Pods; scanner != nil && pass != nil {
			env.pods = pass
			pass.members = append(pass.members, &member{scanner: scanner, env: &env})
		}
		envs[i] = &env
	}
	return envs
}
