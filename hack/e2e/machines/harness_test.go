// Package machines_test runs the diagnoses of machines and of etcd, through kubectl, on real clusters.
package machines_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/manual"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// plugins is the folder that holds the built plugins.
var plugins string

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the tests mostly wait
	var err error
	if plugins, err = os.MkdirTemp("", "machines"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(plugins)
	if err := lab.BuildPlugins(context.Background(), plugins); err != nil {
		panic(err)
	}
	m.Run()
}

// user is somebody with a shell, in one test.
type user struct {
	*testing.T
	shell lab.Shell
	// flags are added to every run of the plugin.
	flags []string
}

// newUser works in a new folder, which also holds the journal.
func newUser(t *testing.T, shell lab.Shell) *user {
	return &user{T: t, shell: shell.In(t.TempDir())}
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// do runs kubectl. The words after the line are not split.
func (u *user) do(line string, words ...string) string {
	u.Helper()
	output, err := u.shell.Kubectl(u.Context(), "", append(strings.Fields(line), words...)...)
	u.must(err)
	return strings.TrimSpace(output)
}

func (u *user) apply(manifests ...string) {
	u.Helper()
	u.must(u.shell.Apply(u.Context(), manifests...))
}

// grantAsDocumented gives the user fix-COMMAND the roles in that command's manual, and no more.
func (u *user) grantAsDocumented(command string) {
	u.Helper()
	blocks, err := manual.Blocks(command+".md", "yaml")
	u.must(err)
	roles := blocks[0]
	u.apply(roles)
	u.do(fmt.Sprintf("create clusterrolebinding fix-%s --clusterrole fix-%[1]s --user fix-%[1]s", command))
	if strings.Contains(roles, "kind: Role") {
		u.do(fmt.Sprintf("create rolebinding fix-%s -n kube-system --role fix-%[1]s --user fix-%[1]s", command))
	}
}

func (u *user) eventually(attempt func() error) {
	u.Helper()
	u.must(lab.Until(u.Context(), attempt))
}

// await repeats a kubectl command until it prints what is wanted.
func (u *user) await(line, wanted string) {
	u.Helper()
	u.awaitMatch(line, regexp.QuoteMeta(wanted))
}

func (u *user) awaitMatch(line, pattern string) {
	u.Helper()
	u.must(u.shell.Await(u.Context(), pattern, strings.Fields(line)...))
}

func (u *user) equal(got, want string) {
	u.Helper()
	if got != want {
		u.Fatalf("got %q, want %q", got, want)
	}
}

func (u *user) contains(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (u *user) fixArguments(line string) []string {
	words := strings.Fields(line)
	return slices.Concat([]string{"fix"}, words[:1], u.flags, words[1:])
}

// screen runs the plugin for its text, with runs of white space made one space.
func (u *user) screen(line string) string {
	result := u.shell.Run(u.Context(), u.fixArguments(line)...)
	u.Log(result)
	return strings.Join(strings.Fields(result.Output()), " ")
}

// report is one run of the plugin.
type report struct {
	v1.Report
	user *user
	json string
}

// fix fails unless the outcome, the exit code and the findings' codes are these.
func (u *user) fix(line string, outcome v1.Outcome, codes ...v1.Code) *report {
	u.Helper()
	result := u.shell.Run(u.Context(), append(u.fixArguments(line), "-o", "json")...)
	r := &report{user: u, json: result.Stdout}
	u.must(result.Decode(&r.Report))
	var found []v1.Code
	for _, finding := range r.Findings {
		found = append(found, finding.Code)
	}
	if r.Outcome != outcome || !slices.Equal(slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(codes))) {
		u.Fatalf("got %s %v, want %s %v\n%s", r.Outcome, found, outcome, codes, result)
	}
	return r
}

func (r *report) says(parts ...string) *report {
	r.user.Helper()
	r.user.contains(r.json, parts...)
	return r
}

func (r *report) finding(code v1.Code) v1.Finding {
	return r.Findings[slices.IndexFunc(r.Findings, func(finding v1.Finding) bool { return finding.Code == code })]
}

// offers checks the finding's remedies, each written as name or name(risk,risk).
func (r *report) offers(code v1.Code, want string) *report {
	r.user.Helper()
	var remedies []string
	for _, remedy := range r.finding(code).Remedies {
		risks := strings.NewReplacer("[]", "", "[", "(", "]", ")", " ", ",").Replace(fmt.Sprint(remedy.Risks))
		remedies = append(remedies, remedy.Name+risks)
	}
	if got := strings.Join(remedies, " "); got != want {
		r.user.Fatalf("%s offers %q, want %q\n%s", code, got, want, r.json)
	}
	return r
}

// recommends checks the finding's best next step, and that the report does not lead to a write.
func (r *report) recommends(code v1.Code, want string) *report {
	r.user.Helper()
	isWanted := func(remedy v1.Remedy) bool { return remedy.Recommended && remedy.Name == want }
	if !slices.ContainsFunc(r.finding(code).Remedies, isWanted) || strings.Contains(r.Next, "--apply") {
		r.user.Fatalf("%s does not lead to %s\n%s", code, want, r.json)
	}
	return r
}

// writes lists what the plugin has changed as this user, by the API server's audit log.
func (u *user) writes(log lab.AuditLog, name string) string {
	u.Helper()
	all, err := log.Writes(u.Context())
	u.must(err)
	var own []string
	for _, write := range all {
		// The plugin reads etcd through pods/exec too.
		if write.User.Username == name && write.Succeeded() && write.ObjectRef.Subresource != "exec" {
			own = append(own, write.Verb+" "+write.Target())
		}
	}
	return strings.Join(own, ", ")
}
