// Package shell builds the commands that are printed for the user to copy.
package shell

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// Commands builds command lines that reach the same cluster as this run.
type Commands struct {
	// Connection holds the user's own flags, such as --context. It holds no credentials.
	Connection []string
}

// Kubectl is a kubectl command.
func (c Commands) Kubectl(args ...string) string {
	return Join(slices.Concat([]string{"kubectl"}, args, c.Connection)...)
}

// Fix is a command of this plugin.
func (c Commands) Fix(args ...string) string {
	return c.Kubectl(append([]string{"fix"}, args...)...)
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
	typeName := strings.ToLower(ref.Kind)
	if version, err := schema.ParseGroupVersion(ref.APIVersion); err == nil && strings.Contains(version.Group, ".") {
		typeName += "." + version.Group
	}
	args := append(strings.Fields(verb), typeName+"/"+ref.Name)
	if ref.Namespace != "" {
		args = append(args, "-n", ref.Namespace)
	}
	return c.Kubectl(append(args, flags...)...)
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
