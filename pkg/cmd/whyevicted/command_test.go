package whyevicted_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// The sample was recorded on a real control plane, and every later release must read it.
func TestAStoredRecording(t *testing.T) {
	content, err := os.ReadFile("testdata/recording-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	const want = "scale-down proven, taint proven"
	if got := verdicts(explain(t, "ns/flight", []string{string(content)})); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	killed := run(t, string(content)+string(content[:200]), "--offline", "--from", "-", "-o", "json")
	var found v1.Explanation
	if json.Unmarshal([]byte(killed.stdout), &found) != nil || verdicts(&found) != want || !strings.Contains(killed.stderr, "skipped 1 line of standard input") {
		t.Errorf("with half a line at the end: %+v", killed)
	}
}

func TestTheWarningSaysWhatIsWrongWithARecord(t *testing.T) {
	got := run(t, web+"\n"+strings.Replace(stopped, "04T10", "04 10", 1)+"\n", "web", "--offline", "--from", "-")
	if !strings.Contains(got.stderr, `line 2: parsing time "2025-03-04 10:10:00Z"`) {
		t.Errorf("got %+v", got)
	}
}

func TestTheAnswerAsPrinted(t *testing.T) {
	trace := strings.Join([]string{
		born(0, jobPod+"/u1"), silent, strandedAt(640, jobPod+"/u1"), removing, backoff,
		event(699, "Pod/"+jobPod, "TaintManagerEviction", "Cancelling deletion of Pod shop/"+jobPod),
	}, "\n")
	want, err := os.ReadFile("testdata/node-lost.txt")
	if got := run(t, trace, "job/train", "--offline", "--from", "-"); err != nil || got != (result{stdout: string(want)}) {
		t.Errorf("got %d, %q, %v:\n%s", got.code, got.stderr, err, got.stdout)
	}
}

func TestClusterTextStaysText(t *testing.T) {
	trace := event(600, "Pod/web/u1", "Evicted", "The node was low on resource: memory. \x1b[2J<img src=x>")
	for _, format := range []string{"tree", "wide", "table", "markdown", "json", "yaml"} {
		got := run(t, trace, "web", "--offline", "--from", "-", "-o", format)
		isLive := strings.Contains(got.stdout, "\x1b") || (format == "markdown" && strings.Contains(strings.ReplaceAll(got.stdout, `\<`, ""), "<img"))
		if got.code != 0 || isLive || !strings.Contains(got.stdout, "node-pressure") {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestBadUsageNamesItsCause(t *testing.T) {
	for line, want := range map[string]string{
		"a b c":                    "not one target",
		"Web_1":                    "not a name",
		"web -l app=web":           "not both",
		"-l ==":                    "--selector",
		"-n Shop":                  "Shop",
		"--since 0s":               "--since must be positive",
		"--timeout 0s":             "--timeout must be positive",
		"--watch":                  "need a cluster",
		"--record -":               "name of a file",
		"--from=":                  "--from is empty",
		"--from -":                 "only once",
		"--from testdata/missing":  "cannot read testdata/missing",
		"--log-timezone Moon/Base": "--log-timezone",
	} {
		got := run(t, web, append([]string{"-o", "json", "--offline", "--from", "-"}, strings.Fields(line)...)...)
		var found v1.Explanation
		if json.Unmarshal([]byte(got.stdout), &found) != nil || got.code != 1 || found.Kind != v1.KindExplanation || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
	if got := run(t, "", "--offline"); got.code != 1 || !strings.Contains(got.stderr, "needs evidence") {
		t.Errorf("got %+v", got)
	}
}
