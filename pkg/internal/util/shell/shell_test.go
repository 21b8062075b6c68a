package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsBackTheSameWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"`, "$(echo x)", "`echo x`", "a;b", "*", "~", "#", "a\nb", `\`, "{a,b}", "k=v", "=x", "!"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+Join(words...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}
