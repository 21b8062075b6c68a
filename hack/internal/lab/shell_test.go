package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// withKubectl is a shell whose kubectl is this script.
func withKubectl(t *testing.T, script string) Shell {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "kubectl"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return Shell{Env: []string{"PATH=" + folder}}
}

func TestOutputMustBeOneDocumentThatAgreesWithTheExitCode(t *testing.T) {
	for script, isAccepted := range map[string]bool{
		`echo '{"outcome":"problems"}'; exit 3`:    true,
		`echo '{"outcome":"problems"}'`:            false,
		`echo '{"outcome":"healthy"}'; kill -9 $$`: false,
		`echo '{"outcome":"healthy"} {}'`:          false,
	} {
		var report v1.Report
		err := withKubectl(t, script).Run(t.Context(), "fix").Decode(&report)
		if (err == nil) != isAccepted {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestAPluginIsNeverRepeated(t *testing.T) {
	shell := withKubectl(t, "echo healthy")
	if err := shell.Await(t.Context(), "healthy", "get", "--raw", "/healthz"); err != nil {
		t.Error(err)
	}
	for _, plugin := range []string{"fix", "why-evicted"} {
		if err := shell.Await(t.Context(), "healthy", plugin); err == nil || !strings.Contains(err.Error(), "once") {
			t.Errorf("%s: got %v", plugin, err)
		}
	}
}
