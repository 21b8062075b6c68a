package fix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
)

// runFlags are those of every command that reads a cluster.
type runFlags struct {
	set           *pflag.FlagSet
	expectCluster string
	timeout       time.Duration
}

func addRunFlags(set *pflag.FlagSet, timeoutUsage string) *runFlags {
	f := &runFlags{set: set}
	set.StringVar(&f.expectCluster, "expect-cluster", "", "Refuse unless kube-system has this `UID`")
	set.DurationVar(&f.timeout, "timeout", 5*time.Minute, timeoutUsage)
	return f
}

func (f *runFlags) question(definition *diagnosis.Definition) (engine.Question, error) {
	if f.timeout <= 0 {
		return engine.Question{}, errors.New("--timeout must be positive")
	}
	if err := app.CheckNotEmpty(f.set, "expect-cluster"); err != nil {
		return engine.Question{}, fmt.Errorf("%w: give the UID of kube-system", err)
	}
	return engine.Question{Definition: definition, Expect: engine.Expectation{UID: f.expectCluster}, Timeout: f.timeout}, nil
}

// applyFlags decide whether and what a command writes.
type applyFlags struct {
	*runFlags
	apply, yes bool
	dryRun     string
	risks      []string
	remedies   []string
	savePlan   string
}

func addApplyFlags(set *pflag.FlagSet) *applyFlags {
	f := &applyFlags{runFlags: addRunFlags(set, "Bound the whole run, except time at a prompt")}
	set.BoolVar(&f.apply, "apply", false, "Carry the plan out; on a terminal, ask first")
	set.BoolFunc("dry-run", "Show the plan and change nothing", func(value string) error { // kubectl's users also write =server
		f.dryRun = value
		return nil
	})
	set.BoolVarP(&f.yes, "yes", "y", false, "Skip the question; this accepts no risk")
	set.StringSliceVar(&f.risks, "accept-risk", nil, "Accept these `risks`, by name")
	return f
}

// addPlanning adds the flags of commands that make a plan of their own.
func (f *applyFlags) addPlanning() {
	f.set.StringSliceVar(&f.remedies, "remedy", nil, "Use only the remedies with these `names`")
	f.set.StringVar(&f.savePlan, "save-plan", "", "Write the dry run's plan to this `file`")
}

func (f *applyFlags) request(definition *diagnosis.Definition) (request, error) {
	options, err := f.options(definition.Remedies())
	if err != nil {
		return request{}, err
	}
	question, err := f.question(definition)
	return request{Question: question, options: options}, err
}

func (f *applyFlags) options(remedies []string) (*engine.Options, error) {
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
	case f.set.Changed("save-plan") && f.savePlan == "":
		return nil, errors.New("--save-plan is empty: give a file name")
	}
	for _, name := range f.remedies {
		if !slices.Contains(remedies, name) {
			return nil, fmt.Errorf("unknown remedy %q: the remedies are %s", name, strings.Join(remedies, ", "))
		}
	}
	return &engine.Options{Apply: f.apply, Yes: f.yes, SavePlan: f.savePlan, Preference: plan.Preference{Remedies: f.remedies, Accepted: accepted}}, nil
}
