package whyevicted

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// questionFlags decide which pods why-evicted explains, and for how long it looks.
type questionFlags struct {
	allNamespaces, watch bool
	selector, record     string
	since, timeout       time.Duration
	set                  *pflag.FlagSet
}

func addQuestionFlags(set *pflag.FlagSet) *questionFlags {
	f := &questionFlags{set: set}
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Cover every namespace")
	set.StringVarP(&f.selector, "selector", "l", "", "Cover only pods with these `labels`")
	set.DurationVar(&f.since, "since", 0, "Cover only what happened this recently, such as 30m")
	set.BoolVarP(&f.watch, "watch", "w", false, "Go on, and explain each death as it happens")
	set.StringVar(&f.record, "record", "", "Append the evidence to this `file`, which --from reads")
	set.DurationVar(&f.timeout, "timeout", 5*time.Minute, "Bound the whole run, except the time in --watch")
	return f
}

func (f *questionFlags) scope(args []string, paths []string, isOffline bool) (v1.Scope, error) {
	scope := v1.Scope{Command: "why-evicted", AllNamespaces: f.allNamespaces, Selector: f.selector, Files: paths, Offline: isOffline}
	if f.since > 0 {
		scope.Since = f.since.String()
	}
	words := strings.Split(strings.Join(args, "/"), "/")
	if len(args) > 0 {
		scope.Type, scope.Name = "pod", words[len(words)-1]
	}
	if len(words) == 2 {
		scope.Type = words[0]
	}
	switch {
	case len(args) > 0 && (len(words) > 2 || scope.Type == "" || scope.Name == ""):
		return scope, fmt.Errorf("%q is not one target: give POD, TYPE/NAME or TYPE NAME, and the namespace with -n", strings.Join(args, " "))
	case len(args) > 0 && len(validation.IsDNS1123Subdomain(scope.Name)) > 0:
		return scope, fmt.Errorf("%q is not a name that a %s can have", scope.Name, scope.Type)
	case f.set.Changed("since") && f.since <= 0:
		return scope, errors.New("--since must be positive")
	case f.timeout <= 0:
		return scope, errors.New("--timeout must be positive")
	case f.set.Changed("record") && (f.record == "" || f.record == "-"):
		return scope, errors.New("--record needs the name of a file")
	case isOffline && (f.watch || f.record != ""):
		return scope, errors.New("--watch and --record need a cluster: leave out --offline")
	}
	return scope, nil
}

// target completes the scope. Offline there is no source, and no namespace unless the user gave one.
func (f *questionFlags) target(ctx context.Context, scope *v1.Scope, namespace string, from source.Source) (target facts.Target, err error) {
	target = facts.Target{Name: scope.Name, Namespace: namespace, Since: f.since}
	if scope.Name != "" {
		if target.Type, err = resolveType(ctx, scope.Type, from); err != nil {
			return target, err
		}
	}
	if target.Type.Is(source.Namespaces) {
		target.Type, target.Namespace, target.Name, scope.Type, scope.Name = source.Type{}, scope.Name, "", "", ""
	} else if f.allNamespaces || (target.IsNode() && !f.set.Changed("namespace")) {
		target.Namespace = ""
	}
	scope.Namespace, scope.AllNamespaces = target.Namespace, target.Namespace == ""
	if f.selector != "" {
		if target.IsPod() {
			return target, errors.New("give a pod's name or --selector, not both")
		}
		if target.Selector, err = labels.Parse(f.selector); err != nil {
			return target, fmt.Errorf("--selector: %w", err)
		}
	}
	if target.Namespace == "" {
		return target, nil
	}
	return target, app.CheckNamespace(target.Namespace)
}

// resolveType asks discovery only for what is not built in. Offline, such a type is taken for a kind.
func resolveType(ctx context.Context, spelling string, from source.Source) (source.Type, error) {
	if builtIn, err := facts.BuiltInTypes.Resolve(spelling); err == nil {
		return builtIn, nil
	}
	if from == nil {
		kind, _, _ := strings.Cut(spelling, ".")
		return source.Type{Kind: kind, Namespaced: true}, nil
	}
	types, err := from.Types(ctx)
	if err != nil {
		return source.Type{}, err
	}
	resolved, err := types.Resolve(spelling)
	if err == nil && !resolved.IsAddOn() && resolved.Kind != "ConfigMap" {
		err = fmt.Errorf("%s own no pods: give a pod, a workload, a node or a namespace", resolved)
	}
	return resolved, err
}
