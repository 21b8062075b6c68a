package fix

import (
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
)

func TestASavedLogNeedsNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	output, code := fixOutput(t, "crashloop --offline --from ../../evidence/logscan/testdata/dask-operator-crash.log")
	if code != 3 || !strings.Contains(output, "metrics.k8s.io/v1beta1") {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}

func TestJunkInASavedLogIsPassedOver(t *testing.T) {
	var output strings.Builder
	log := strings.NewReader("starting\n\x00\xff\x1b[2J\nexec /app: exec format error\n")
	Plugin{}.Run(t.Context(), strings.Fields("crashloop --offline --from - -o json"), terminal.Streams{In: log, Out: &output, Err: &output})
	if !strings.Contains(output.String(), `"crash-architecture"`) {
		t.Error(&output)
	}
}
