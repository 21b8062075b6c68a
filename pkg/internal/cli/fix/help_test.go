package fix

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

func fixOutput(t *testing.T, line string) (string, int) {
	var output strings.Builder
	code := Plugin{}.Run(t.Context(), strings.Fields(line), terminal.Streams{Out: &output, Err: &output})
	return output.String(), code
}

func TestHelpOpensWithExamplesAndFitsTheScreen(t *testing.T) {
	root, _ := fixOutput(t, "--help")
	_, listed, _ := strings.Cut(root, "Commands:")
	commands := regexp.MustCompile(`(?m)^  ([a-z][a-z-]+) `).FindAllStringSubmatch(listed, -1)
	if len(commands) < 10 {
		t.Fatal(root)
	}
	for _, command := range append(commands, []string{"", ""}) {
		help, _ := fixOutput(t, command[1]+" --help")
		lines := strings.Split(help, "\n")
		if lines[2] != "Examples:" || strings.Contains(help, "--client-key") {
			t.Error(help)
		}
		for _, line := range lines {
			if len(line) > 80 && !strings.HasPrefix(line, "  kubectl ") { // a command stays whole, to be copied
				t.Errorf("too long: %s", line)
			}
		}
	}
}
