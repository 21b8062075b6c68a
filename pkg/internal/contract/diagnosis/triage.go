package diagnosis

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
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
	// ScansEveryType means that its subcommand needs --exclude-type again.
	ScansEveryType bool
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
)

// TargetSubject names the finding's subject.
func TargetSubject(finding v1.Finding) []shell.Word { return shell.Target(finding.Subject) }

// ForTriage returns an environment for each of the diagnoses. They share this
// one's gaps, the answer to each read, and one scan of all pods.
func (e *Env) ForTriage(definitions []*Definition) []*Env {
	common := e.reading(shared.New(source.Optional(e.Source)), e.Gaps)
	common.Etcd = shared.Etcd(e.Etcd)
	common.Rehearse = nil // it takes the permission to write
	common.InTriage = true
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
