// Package machines_test runs `fix etcd-member` and `fix node`, through kubectl, on real clusters.
package machines_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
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
	kubectl func(args ...string) *exec.Cmd
	// flags are added to every run of the plugin.
	flags []string
	// home is the working folder, and holds the journal.
	home string
}

func newUser(t *testing.T, kubectl func(args ...string) *exec.Cmd) *user {
	return &user{T: t, kubectl: kubectl, home: t.TempDir()}
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) command(args ...string) *exec.Cmd {
	command := u.kubectl(args...)
	command.Dir, command.Env = u.home, append(command.Env, "XDG_STATE_HOME="+u.home)
	return command
}

func (u *user) try(stdin string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := u.command(args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}

// do runs kubectl. The words after the line are not split.
func (u *user) do(line string, words ...string) string {
	u.Helper()
	output, err := u.try("", append(strings.Fields(line), words...)...)
	u.must(err)
	return strings.TrimSpace(output)
}

func (u *user) apply(manifests ...string) {
	u.Helper()
	u.eventually(func() error { // a namespace's service account takes a moment
		// An old kubectl takes a file that begins with a brace for JSON.
		_, err := u.try("# YAML\n"+strings.Join(manifests, "\n---\n# YAML\n"), "apply", "-f", "-")
		return err
	})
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
	u.eventually(func() error {
		output, err := u.try("", strings.Fields(line)...)
		if err == nil && strings.TrimSpace(output) != wanted {
			err = fmt.Errorf("kubectl %s: got %q, want %q", line, output, wanted)
		}
		return err
	})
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
	output, _ := u.command(u.fixArguments(line)...).CombinedOutput()
	u.Logf("$ kubectl fix %s\n%s", line, output)
	return strings.Join(strings.Fields(string(output)), " ")
}

// report is one run of the plugin.
type report struct {
	v1.Report
	user *user
	json string
}

// run fails unless the outcome, the exit code and the findings' codes are these.
func (u *user) run(line string, outcome v1.Outcome, codes []v1.Code) (*report, error) {
	output, err := u.try("", append(u.fixArguments(line), "-o", "json")...)
	exitCode := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		exitCode = exit.ExitCode()
	}
	r := &report{user: u, json: output}
	isValid := json.Unmarshal([]byte(output), &r.Report) == nil
	var found []v1.Code
	for _, finding := range r.Findings {
		found = append(found, finding.Code)
	}
	if !isValid || r.Outcome != outcome || exitCode != outcome.ExitCode() || !slices.Equal(slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(codes))) {
		return nil, fmt.Errorf("fix %s: got %s %v, want %s %v (%w)\n%.9000s", line, r.Outcome, found, outcome, codes, err, strings.Join(strings.Fields(output), " "))
	}
	return r, nil
}

func (u *user) fix(line string, outcome v1.Outcome, codes ...v1.Code) *report {
	u.Helper()
	r, err := u.run(line, outcome, codes)
	u.must(err)
	return r
}

// soon repeats a diagnosis until the cluster has got there.
func (u *user) soon(line string, outcome v1.Outcome, codes ...v1.Code) (r *report) {
	u.Helper()
	u.eventually(func() (err error) {
		r, err = u.run(line, outcome, codes)
		return err
	})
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

// writes lists what the plugin has changed as this user, by the API server's audit log.
func (u *user) writes(auditLog, name string) string {
	u.Helper()
	content, err := os.ReadFile(auditLog)
	u.must(err)
	var writes []string
	for line := range bytes.Lines(content) {
		var entry struct {
			Verb, RequestURI, UserAgent string
			User                        struct{ Username string }
			ObjectRef                   struct{ Resource, Subresource, Name string }
			ResponseStatus              struct{ Code int }
		}
		if !bytes.Contains(line, []byte(`"userAgent":"kubectl-fix"`)) || json.Unmarshal(line, &entry) != nil {
			continue
		}
		target := entry.ObjectRef
		isRead := entry.Verb == "get" || entry.Verb == "list" || target.Subresource == "exec" || strings.HasPrefix(target.Resource, "selfsubject")
		if entry.User.Username == name && !isRead && !strings.Contains(entry.RequestURI, "dryRun=All") && entry.ResponseStatus.Code < 300 {
			writes = append(writes, strings.TrimSuffix(entry.Verb+" "+target.Resource+"/"+target.Name+"/"+target.Subresource, "/"))
		}
	}
	return strings.Join(writes, ", ")
}

// together runs subtests at once, and returns when all have ended.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
