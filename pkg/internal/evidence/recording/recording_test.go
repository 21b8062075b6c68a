package recording

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// record appends one object to a file with this content, and returns the new content.
func record(t *testing.T, before, kind, manifest string) (string, error) {
	path := filepath.Join(t.TempDir(), "evidence.jsonl")
	object, err := evidence.Decode(kind, []byte(manifest))
	if err = errors.Join(err, os.WriteFile(path, []byte(before), 0o600)); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err == nil {
		object.Seen = evidence.At(time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC))
		file.Append(object)
		defer file.Close() // the line must be there without it
	}
	after, readErr := os.ReadFile(path)
	return string(after), errors.Join(err, readErr)
}

const node = `{"metadata":{"name":"n1"}}`

func TestSecretsAreLeftOut(t *testing.T) {
	const (
		metadata = `"metadata":{"name":"kept","annotations":{"kubectl.kubernetes.io/last-applied-configuration":"hunter2"}}`
		spec     = `"spec":{"initContainers":[{"command":["hunter2"]}],"containers":[{"args":["hunter2"],"env":[{"name":"TOKEN","value":"hunter2"}],` +
			`"livenessProbe":{"httpGet":{"httpHeaders":[{"name":"Authorization","value":"hunter2"}]}}}]}`
	)
	for kind, manifest := range map[string]string{
		"Pod":                "{" + metadata + "," + spec + "}",
		"CronJob":            `{"apiVersion":"batch/v1",` + metadata + `,"spec":{"jobTemplate":{"spec":{"template":{` + metadata + "," + spec + "}}}}}",
		"ControllerRevision": `{"apiVersion":"apps/v1",` + metadata + `,"data":{` + spec + "}}",
		"Job":                `{"apiVersion":"batch.example.com/v1",` + metadata + `,"spec":{"password":"hunter2"},"status":{"url":"hunter2"}}`,
	} {
		if got, err := record(t, "", kind, manifest); err != nil || strings.Contains(got, "hunter2") || !strings.Contains(got, `"kept"`) {
			t.Errorf("%s: %s, %v", kind, got, err)
		}
	}
}

func TestARecordingGoesOnAfterHalfALine(t *testing.T) {
	line, err := record(t, "", "Node", node)
	if err != nil || !strings.Contains(line, `"kubectl-fix/record":"v1"`) || strings.Count(line, "\n") != 1 {
		t.Fatalf("got %q, %v", line, err)
	}
	for _, before := range []string{line, line + line[:30], line[:30], line[:5], line[:30] + "\n" + line} {
		if got, err := record(t, before, "Node", node); err != nil || got != strings.TrimSuffix(before, "\n")+"\n"+line {
			t.Errorf("after %q: got %q, %v", before, got, err)
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for _, before := range []string{"my notes", `{"apiVersion":"v1","kind":"Pod"}` + "\n", `{"apiVersion":"v1","metadata":{"annotations":{"kubectl-fix/record":"v2"}}}` + "\n"} {
		if got, err := record(t, before, "Node", node); err == nil || got != before {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestAFailedWriteIsKept(t *testing.T) {
	file, err := Open(filepath.Join(t.TempDir(), "evidence.jsonl"))
	object, decodeErr := evidence.Decode("Node", []byte(node))
	if err = errors.Join(err, decodeErr, file.Close()); err != nil {
		t.Fatal(err)
	}
	if file.Append(object); !errors.Is(file.Err(), os.ErrClosed) {
		t.Errorf("got %v", file.Err())
	}
}
