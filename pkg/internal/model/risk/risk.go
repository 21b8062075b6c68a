// Package risk knows the named risks and what accepting each one means.
package risk

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

var known = []struct {
	name    v1.Risk
	meaning string
}{
	{v1.RiskSkipCleanup, "a finalizer's clean-up will not run, and something may leak"},
	{v1.RiskLiveController, "the finalizer's controller is, or may be, still running"},
	{v1.RiskDataLoss, "stored data, or objects that hold or guard some, will be deleted"},
	{v1.RiskStrandObjects, "a namespace goes while objects may remain in etcd"},
	{v1.RiskBypassWebhook, "a webhook is relaxed for the length of the repair"},
	{v1.RiskDropAPI, "an API is unregistered although its backend exists or may store objects"},
	{v1.RiskDisruptPods, "running pods are replaced"},
	{v1.RiskNodeIsOff, "you have made sure that the machine is powered off"},
	{v1.RiskLiveMember, "the etcd member may be alive"},
	{v1.RiskNoSnapshot, "etcd's membership changes without a snapshot"},
}

// Meaning says what accepting the risk means. It is empty for an unknown one.
func Meaning(risk v1.Risk) string {
	for _, entry := range known {
		if entry.name == risk {
			return entry.meaning
		}
	}
	return ""
}

// Parse reads names as the user typed them.
func Parse(names []string) ([]v1.Risk, error) {
	var risks []v1.Risk
	for _, name := range names {
		risk := v1.Risk(strings.TrimSpace(name))
		if Meaning(risk) == "" {
			return nil, fmt.Errorf("unknown risk %q: the risks are %s", name, strings.Join(Names(), ", "))
		}
		risks = append(risks, risk)
	}
	return Union(risks), nil
}

// Union returns each risk once, always in the same order, and never nil.
func Union(lists ...[]v1.Risk) []v1.Risk {
	all := slices.Concat(lists...)
	union := []v1.Risk{}
	for _, entry := range known {
		if slices.Contains(all, entry.name) {
			union = append(union, entry.name)
		}
	}
	return union
}

// Missing returns the needed risks that were not accepted.
func Missing(needed, accepted []v1.Risk) []v1.Risk {
	return slices.DeleteFunc(slices.Clone(needed), func(risk v1.Risk) bool { return slices.Contains(accepted, risk) })
}

// Join lists the risks' names.
func Join(risks []v1.Risk, separator string) string {
	names := make([]string, len(risks))
	for i, risk := range risks {
		names[i] = string(risk)
	}
	return strings.Join(names, separator)
}

// Names lists the risks.
func Names() (names []string) {
	for _, each := range known {
		names = append(names, string(each.name))
	}
	return names
}
