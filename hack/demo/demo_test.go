package main

import (
	"flag"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/incident"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

var release = flag.String("release", lab.Old, "the Kubernetes release to play on; the default can show every incident")

// TestDemos relies on each demo's own checks of exit codes and output. With -v it prints the transcripts.
func TestDemos(t *testing.T) {
	plugins := t.TempDir()
	if err := lab.BuildPlugins(t.Context(), plugins); err != nil {
		t.Fatal(err)
	}
	cluster, err := lab.StartWithIssuer(t.Context(), *release, incident.Issuer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })
	for _, each := range demos {
		t.Run(each.name, func(t *testing.T) {
			if each.release != "" && each.release != *release {
				t.Skip("it needs Kubernetes", each.release)
			}
			stage, err := incident.NewStage(t.Context(), cluster)
			if err != nil {
				t.Fatal(err)
			}
			defer stage.Close()
			if err := each.show(t.Context(), stage, plugins, t.Output()); err != nil {
				t.Error(err)
			}
			if stage.Clear(); stage.Err() != nil {
				t.Error("clearing the stage:", stage.Err())
			}
		})
	}
}

func TestAnUnknownNameListsTheIncidents(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, "nothing", "", ""); err == nil || !strings.Contains(err.Error(), `"nothing"`) {
		t.Errorf("got error %v", err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != len(demos) {
		t.Fatalf("got %d lines for %d incidents:\n%s", len(lines), len(demos), &out)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, demos[i].name+" ") || len(line) > columns {
			t.Errorf("bad line %q", line)
		}
	}
}
