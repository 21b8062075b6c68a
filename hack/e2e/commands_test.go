package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

func commands() map[string]command {
	return map[string]command{
		"fix": fix, "k": kubectl, "until": until, "gone": gone, "field": field, "keep": keep, "writes": writes,
		"replayed": replayed, "runbook": runbook, "replace": replace, "follow": follow, "terminal": terminal,
		"crd": crd, "make": makeObject, "restarted": restarted, "operator": operator, "stuck-dask": stuckDask,
		"webhook": webhook, "apiservice": apiService,
	}
}

func exitCode(ts *testscript.TestScript, err error) string {
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		return strconv.Itoa(exited.ExitCode())
	}
	ts.Check(err)
	return "0"
}

// fix CODE ARG... runs `kubectl fix` with the roles that the manual names for the command, and checks its exit code.
func fix(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) > 1 && !slices.Contains(args, "--as") {
		defer assume(ts, args[1])()
	}
	if code := exitCode(ts, ts.Exec("kubectl", append([]string{"fix"}, args[1:]...)...)); code != args[0] {
		ts.Fatalf("exit code %s, want %s", code, args[0])
	}
}

// k ARG... runs kubectl, and does not wait for deletions.
func kubectl(ts *testscript.TestScript, negated bool, args []string) {
	if args[0] == "delete" {
		args = append(args, "--wait=false")
	}
	if err := ts.Exec("kubectl", args...); (err != nil) != negated {
		ts.Fatalf("kubectl: error is %v", err)
	}
}

// until REGEXP ARG... repeats kubectl until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	ts.Check(lab.Until(context.Background(), func() error {
		_ = ts.Exec("kubectl", args[1:]...)
		if !pattern.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			return errors.New("no match for " + args[0])
		}
		return nil
	}))
}

// gone ARG... checks at once that `kubectl get` finds no such object, or negated that it does.
func gone(ts *testscript.TestScript, negated bool, args []string) {
	err := ts.Exec("kubectl", append([]string{"get", "-o", "name"}, args...)...)
	if isGone := err != nil && strings.Contains(ts.ReadFile("stderr"), "NotFound"); (negated && err != nil) || (!negated && !isGone) {
		ts.Fatalf("unexpected: error is %v", err)
	}
}

func extract(ts *testscript.TestScript, path string) string {
	var document any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	ts.Check(decoder.Decode(&document))
	if decoder.More() {
		ts.Fatalf("more than one document")
	}
	ts.Check(checkSchema(document))
	template := jsonpath.New("").AllowMissingKeys(true)
	ts.Check(template.Parse("{" + path + "}"))
	var value bytes.Buffer
	ts.Check(template.Execute(&value, document))
	return value.String()
}

// field JSONPATH WORD... checks a value in the last output. With ~ as the first word, the next is a regexp.
func field(ts *testscript.TestScript, negated bool, args []string) {
	got, want := extract(ts, args[0]), strings.Join(args[1:], " ")
	matches := got == want
	if len(args) > 2 && args[1] == "~" {
		matches = regexp.MustCompile(args[2]).MatchString(got)
	}
	if matches == negated {
		ts.Fatalf("%s is %q, want %q (negated: %t)", args[0], got, want, negated)
	}
}

// keep VARIABLE JSONPATH stores a value of the last output.
func keep(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], extract(ts, args[1])) }

// replace FROM TO OLD NEW copies a file, with every OLD replaced.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[2]) {
		ts.Fatalf("%s lacks %q", args[0], args[2])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(strings.ReplaceAll(content, args[2], args[3])), 0o600))
}

type auditEvent struct {
	Verb, RequestURI, UserAgent string
	User                        struct{ Username string }
	ObjectRef                   struct{ Resource, Name, Subresource string }
	ResponseStatus              struct{ Code int }
}

// writes [VERB:RESOURCE/NAME]... checks, in the API server's audit log, all
// that the plugin has changed for this script since the last such check.
func writes(ts *testscript.TestScript, _ bool, want []string) {
	w := worldOf(ts)
	marker := "marker-" + strings.ToLower(rand.Text())
	_, _ = w.typed.CoreV1().ConfigMaps("default").Get(context.Background(), marker, metav1.GetOptions{})
	log, err := os.Open(w.AuditLog())
	ts.Check(err)
	defer log.Close()
	var got []string
	ts.Check(lab.Until(context.Background(), func() error {
		if _, err := log.Seek(w.auditOffset, io.SeekStart); err != nil {
			return err
		}
		for lines := bufio.NewReader(log); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return err
			}
			w.auditOffset += int64(len(line))
			if bytes.Contains(line, []byte(marker)) {
				return nil
			}
			if write := w.writeIn(line); write != "" {
				got = append(got, write)
			}
		}
	}))
	if !slices.Equal(got, want) {
		ts.Fatalf("the plugin wrote %q, want %q", got, want)
	}
}

func (w *world) writeIn(line []byte) string {
	var event auditEvent
	if !bytes.Contains(line, []byte(`"userAgent":"kubectl-fix`)) || json.Unmarshal(line, &event) != nil {
		return ""
	}
	isQuestion := slices.Contains([]string{"get", "list", "watch"}, event.Verb) || strings.HasSuffix(event.ObjectRef.Resource, "reviews")
	user, _, _ := strings.Cut(strings.TrimPrefix(event.User.Username, "system:serviceaccount:"+accounts+":"), ".")
	if isQuestion || strings.TrimSuffix(user, "-guest") != w.name || strings.Contains(event.RequestURI, "dryRun=All") || event.ResponseStatus.Code >= 400 {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("%s:%s/%s/%s", event.Verb, event.ObjectRef.Resource, event.ObjectRef.Name, event.ObjectRef.Subresource), "/")
}
