// Package shell builds the commands that are printed for the user to copy.
package shell

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
)

// Commands builds command lines that reach the same cluster as this run.
type Commands struct {
	// Connection holds the user's own flags, such as --context. It holds no credentials.
	Connection []string
	// Capture, if set, is the file that this run reads in place of a cluster.
	Capture string
}

// Kubectl is a kubectl command.
func (c Commands) Kubectl(args ...string) string {
	return Join(slices.Concat([]string{"kubectl", installed.Name(args[0])}, args[1:], c.Connection)...)
}

// Fix is a command of this plugin.
func (c Commands) Fix(args ...string) string {
	return c.Kubectl(append([]string{"fix"}, args...)...)
}

// Look is a command of this plugin that reads the same evidence as this run.
func (c Commands) Look(args ...string) string {
	if c.Capture != "" {
		return Commands{}.Fix(append(args, "--from", c.Capture)...)
	}
	return c.Fix(args...)
}

// Helm is a Helm command on the same cluster.
func (c Commands) Helm(args ...string) string {
	for i, flag := range c.Connection {
		if own := map[string]string{"--context": "--kube-context", "--kubeconfig": "--kubeconfig"}[flag]; own != "" && i+1 < len(c.Connection) {
			args = append(args, own, c.Connection[i+1])
		}
	}
	return Join(append([]string{"helm"}, args...)...)
}

// On is a kubectl command on one object. The verb may be several words.
func (c Commands) On(verb string, ref v1.ObjectRef, flags ...string) string {
	return c.Kubectl(slices.Concat(strings.Fields(verb), Target(ref), flags)...)
}

// Target returns the arguments that name an object.
func Target(ref v1.ObjectRef) []string {
	typeName := strings.ToLower(ref.Kind)
	if version, err := schema.ParseGroupVersion(ref.APIVersion); err == nil && strings.Contains(version.Group, ".") {
		typeName += "." + version.Group
	}
	args := []string{typeName + "/" + ref.Name}
	if ref.Namespace != "" {
		args = append(args, "-n", ref.Namespace)
	}
	return args
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Join quotes each word for a POSIX shell.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
