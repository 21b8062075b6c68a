package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
)

// applyFlags decide whether and what a command writes.
type applyFlags struct {
	apply, yes    bool
	dryRun        string
	risks         []string
	remedies      []string
	savePlan      string
	expectCluster string
	timeout       time.Duration
	set           *pflag.FlagSet
}

func addApplyFlags(set *pflag.FlagSet) *applyFlags {
	f := &applyFlags{set: set}
	set.BoolVar(&f.apply, "apply", false, "Carry the plan out; on a terminal, ask first")
	set.BoolFunc("dry-run", "Show the plan and change nothing", func(value string) error { // kubectl's users also write =server
		f.dryRun = value
		return nil
	})
	set.BoolVarP(&f.yes, "yes", "y", false, "Skip the question; this accepts no risk")
	set.StringSliceVar(&f.risks, "accept-risk", nil, "Accept these `risks`, by name")
	set.StringVar(&f.expectCluster, "expect-cluster", "", "Refuse unless kube-system has this `UID`")
	set.DurationVar(&f.timeout, "timeout", 5*time.Minute, "Bound the whole run, except time at a prompt")
	return f
}

// addPlanning adds the flags of commands that make a plan of their own.
func (f *applyFlags) addPlanning() {
	f.set.StringSliceVar(&f.remedies, "remedy", nil, "Use only the remedies with these `names`")
	f.set.StringVar(&f.savePlan, "save-plan", "", "Write the dry run's plan to this `file`")
}

func (f *applyFlags) job(remedies []string) (*engine.Job, error) {
	accepted, err := risk.Parse(f.risks)
	switch {
	case err != nil:
		return nil, err
	case f.set.Changed("dry-run") && !slices.Contains([]string{"server", "client", "true"}, f.dryRun):
		return nil, errors.New("--dry-run takes no value: to make changes, use --apply")
	case f.apply && f.dryRun != "":
		return nil, errors.New("--apply and --dry-run contradict each other")
	case f.apply && f.savePlan != "":
		return nil, errors.New("--save-plan saves a dry run: leave out --apply, then use `kubectl fix apply`")
	case f.timeout <= 0:
		return nil, errors.New("--timeout must be positive")
	case f.set.Changed("expect-cluster") && f.expectCluster == "":
		return nil, errors.New("--expect-cluster is empty: give the UID of kube-system") // an unset variable must not disarm it
	case f.set.Changed("save-plan") && f.savePlan == "":
		return nil, errors.New("--save-plan is empty: give a file name")
	}
	for _, name := range f.remedies {
		if !slices.Contains(remedies, name) {
			return nil, fmt.Errorf("unknown remedy %q: the remedies are %s", name, strings.Join(remedies, ", "))
		}
	}
	return &engine.Job{
		Apply: f.apply, Yes: f.yes, Preference: plan.Preference{Remedies: f.remedies, Accepted: accepted},
		SavePlan: f.savePlan, ExpectUID: f.expectCluster, Timeout: f.timeout,
	}, nil
}

// scopeFlags decide what a diagnosis looks at.
type scopeFlags struct {
	allNamespaces bool
	selector      string
	minAge        time.Duration
	excludedTypes []string
}

func addScopeFlags(set *pflag.FlagSet, of diagnosis.Repair) *scopeFlags {
	f := &scopeFlags{}
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Cover every namespace")
	set.StringVarP(&f.selector, "selector", "l", "", "Cover only objects with these `labels`")
	set.DurationVar(&f.minAge, "min-age", 2*time.Minute, "In a scan, pass over what is younger than this")
	if len(of.Subjects) == 0 {
		set.StringSliceVar(&f.excludedTypes, "exclude-type", nil, "Leave these `types` out of a scan on purpose")
		set.Lookup("exclude-type").Hidden = of.DefaultType != "" // it scans one type
	} else {
		set.Lookup("all-namespaces").Hidden = true // the subject is in none
	}
	if of.TakesEtcd {
		set.Lookup("selector").Hidden, set.Lookup("min-age").Hidden = true, true // members have neither labels nor ages
	}
	if of.Arguments == "" { // it finds its own subject
		for _, name := range []string{"all-namespaces", "selector", "exclude-type"} {
			set.Lookup(name).Hidden = true
		}
	}
	return f
}

func (f *scopeFlags) scope(of diagnosis.Repair, args []string) (v1.Scope, error) {
	scope := v1.Scope{Command: of.Name, AllNamespaces: f.allNamespaces, Selector: f.selector, MinAge: f.minAge.String(), ExcludedTypes: f.excludedTypes}
	target := strings.Join(args, "/")
	var isNamed bool
	scope.Type, scope.Name, isNamed = strings.Cut(target, "/")
	if of.DefaultType != "" && !isNamed && target != "" {
		scope.Type, scope.Name, isNamed = of.DefaultType, target, true
	}
	if len(of.Subjects) > 0 && len(args) > 0 {
		if !isNamed {
			scope.Name = scope.Type
		} else if !slices.Contains(of.Subjects, strings.ToLower(scope.Type)) {
			scope.Name = ""
		}
		if scope.Type, isNamed = "", true; scope.Name == "" || strings.Contains(scope.Name, "/") {
			return scope, fmt.Errorf("%q is not one target: give %s", strings.Join(args, " "), strings.Trim(of.Arguments, "[]"))
		}
	}
	_, selectorErr := labels.Parse(f.selector)
	switch {
	// An empty name, as from an unset variable, must not widen the scope.
	case len(args) > 0 && len(of.Subjects) == 0 && (scope.Type == "" || (isNamed && scope.Name == "") || strings.Contains(scope.Name, "/")):
		return scope, fmt.Errorf("%q is not one target: give TYPE/NAME, TYPE NAME, or TYPE alone", strings.Join(args, " "))
	case isNamed && f.selector != "":
		return scope, errors.New("give a name or --selector, not both")
	case of.TakesEtcd && f.selector != "":
		return scope, errors.New("etcd's members have no labels: name one instead")
	case of.Arguments == "" && f.selector != "":
		return scope, fmt.Errorf("`fix %s` finds its own subject: leave out --selector", of.Name)
	case selectorErr != nil:
		return scope, fmt.Errorf("--selector: %w", selectorErr)
	case f.minAge < 0:
		return scope, errors.New("--min-age must not be negative")
	}
	return scope, nil
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a name that a namespace can have", name)
	}
	return nil
}
