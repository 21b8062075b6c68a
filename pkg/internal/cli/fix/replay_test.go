package fix

import (
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

func TestACaptureOfVersion1StillGivesItsFindings(t *testing.T) {
	var out strings.Builder
	code := Plugin{}.Run(t.Context(), strings.Fields("--from ../../evidence/capture/testdata/v1.gz --min-age 0"), terminal.Streams{Out: &out, Err: &out})
	for _, want := range []string{"namespace/paged has been terminating", "widget/lone in bare", "2 root causes"} {
		if code != 3 || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "Could not read") {
			t.Fatalf("exit code %d, want %q and no gap:\n%s", code, want, &out)
		}
	}
}
