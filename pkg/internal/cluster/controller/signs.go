package controller

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// sign is a reason to take a workload for the controller. The strongest comes first.
type sign int

const (
	signName sign = iota
	signProgram
	signRole
	signRelated
	signSharedRole
	noSign
)

var nameLabels = []string{"app", "app.kubernetes.io/name"}

// commonWords say nothing about who a controller is.
var commonWords = strings.Fields(`
	com org net dev app apps api k8s kubernetes cluster finalizer finalizers finalize cleanup clean delete deletion
	protect protection operator controller manager resource resources system main kopf zalando helm kubectl patch
	apply create edit replace client side http python java unknown`)

// signs holds what a controller would look like.
type signs struct {
	question Question
	row      catalogue.Row
	words    []string
	release  string
}

func newSigns(question Question, row catalogue.Row) *signs {
	names := question.Finalizer + " " + question.Manager
	if question.Type.IsAddOn() {
		names += " " + question.Type.Group + " " + question.Type.Kind + " " + question.Type.Resource
	}
	return &signs{question: question, row: row, words: tellingWords(names)}
}

func words(names string) []string {
	return strings.FieldsFunc(strings.ToLower(names), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func tellingWords(names string) []string {
	return lists.Filter(words(names), func(word string) bool { return len(word) > 2 && !slices.Contains(commonWords, word) })
}

func (s *signs) isRelated(names string) bool {
	return slices.ContainsFunc(words(names), func(word string) bool { return slices.Contains(s.words, word) })
}

// strongest returns the workload's best sign, with words that follow its name.
func (s *signs) strongest(w workload.Workload, access rbac.Access) (sign, string) {
	of, manager := s.question.Type, s.question.Manager
	names := w.Ref.Name + " " + strings.Join(w.Programs, " ")
	isRelated := s.isRelated(names) || (s.release != "" && w.HelmRelease == s.release)
	soundsLikeController := slices.ContainsFunc(words(names), func(word string) bool {
		return word == "operator" || word == "controller" || word == "manager"
	})
	// Where the catalogue describes the controller, a look-alike needs rights to count.
	isUndescribed := !s.row.DescribesWorkload()
	switch {
	case s.hasKnownName(w):
		return signName, "has its usual name"
	case s.hasKnownImage(w):
		return signProgram, "runs its image"
	case len(tellingWords(manager)) > 0 && (w.Ref.Name == manager || slices.Contains(w.Programs, manager)):
		return signProgram, "has the name of the object's field manager"
	case access.IsSpecific && (of.IsAddOn() || isRelated):
		return signRole, "has a role of its own to update " + of.Resource
	case isRelated && (access.MayWrite || (isUndescribed && (soundsLikeController || (access.KnowsType && of.IsAddOn())))):
		return signRelated, fmt.Sprintf("has a name or a Helm release in common with %s or their finalizer", of.Resource)
	case access.IsSpecific && isUndescribed:
		return signSharedRole, "may update " + of.Resource
	default:
		return noSign, ""
	}
}

func (s *signs) hasKnownName(w workload.Workload) bool {
	return slices.ContainsFunc(s.row.Workloads, func(name string) bool {
		// Helm puts the release's name in front.
		return w.Ref.Name == name || strings.HasSuffix(w.Ref.Name, "-"+name) ||
			slices.ContainsFunc(nameLabels, func(label string) bool { return w.Labels[label] == name })
	})
}

func (s *signs) hasKnownImage(w workload.Workload) bool {
	return slices.ContainsFunc(s.row.Images, func(known string) bool {
		return slices.ContainsFunc(w.Images, func(image string) bool { return strings.HasSuffix("/"+image, "/"+known) })
	})
}
