package render

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestALongChainKeepsItsEnds(t *testing.T) {
	report := stuckWidgets(1, "example.com/hold")
	report.Findings[0].Chain = nil
	for i := range 1000 {
		report.Findings[0].Chain = append(report.Findings[0].Chain, v1.Link{Text: fmt.Sprintf("owner %d waits", i)})
	}
	got := printed(t, report, Style{Format: Tree})
	for _, want := range []string{"owner 0 waits", "through 990 more links", "owner 999 waits", "a webhook is dead"} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if strings.Contains(got, "owner 500 waits") {
		t.Error("the middle is drawn")
	}
	if !strings.Contains(printed(t, report, Style{Format: Wide}), "owner 500 waits") {
		t.Error("-o wide lacks the middle")
	}
}
