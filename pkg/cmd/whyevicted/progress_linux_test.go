package whyevicted_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/whyevicted"
)

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	path := filepath.Join(t.TempDir(), "events.json")
	if err := os.WriteFile(path, []byte(web+strings.Repeat(strings.Repeat(" ", 999)+"\n", 8400)), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := run(t, "", "--offline", "--from", path); got.stderr != "" {
		t.Errorf("without a terminal: %q", got.stderr)
	}
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	whyevicted.Run(t.Context(), []string{"--offline", "--from", path}, nil, io.Discard, terminal)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // a closed terminal ends in an error
	if !strings.Contains(string(shown), "#-") || !strings.Contains(string(shown), "] 4 of 8 MB") {
		t.Errorf("on a terminal: %q", shown)
	}
}
