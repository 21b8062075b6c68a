// Package model holds what findings are made of, and what each code says about itself.
package model

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// IgnoreAnnotation sets aside the problems of an object and what it owns, or of a namespace. Its value says why.
const IgnoreAnnotation = "kubectl-fix/ignore"

// ID builds a finding's ID. It leaves out the UID and the version, so that a
// plan can tell a replaced object from an unrelated one.
func ID(topic string, subject v1.ObjectRef, details ...string) string {
	version := schema.FromAPIVersionAndKind(subject.APIVersion, subject.Kind).GroupVersion()
	resource := version.WithResource(subject.Resource).GroupResource()
	parts := []string{topic, path.Join(resource.String(), subject.Namespace, subject.Name)}
	return strings.Join(append(parts, details...), ":")
}

// IsProblem reports whether the finding counts towards the outcome.
func IsProblem(finding v1.Finding) bool { return finding.Severity != v1.SeverityInfo }

// HasProblems reports whether any finding is a problem.
func HasProblems(findings []v1.Finding) bool { return slices.ContainsFunc(findings, IsProblem) }

// Chosen returns the finding's chosen remedy, or nil.
func Chosen(finding v1.Finding) *v1.Remedy {
	for i := range finding.Remedies {
		if finding.Remedies[i].Chosen {
			return &finding.Remedies[i]
		}
	}
	return nil
}

// Recommend marks a remedy that is not automatic as its finding's best next step.
// The closing line, the report's next command and the guide's default then lead to it.
func Recommend(remedy v1.Remedy) v1.Remedy {
	remedy.Recommended = true
	return remedy
}

// Recommended returns the remedy that a problem recommends, or nil.
func Recommended(finding v1.Finding) *v1.Remedy {
	for i := range finding.Remedies {
		if finding.Remedies[i].Recommended && IsProblem(finding) {
			return &finding.Remedies[i]
		}
	}
	return nil
}

// Manual is a remedy that a person carries out.
func Manual(name, summary string, steps ...v1.ManualStep) v1.Remedy {
	return v1.Remedy{Name: name, Summary: summary, Manual: steps}
}
