package cli

import (
	"strings"
	"testing"
)

func TestASavedLogNeedsNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	output, code := fixOutput(t, "crashloop --offline --from ../logscan/testdata/dask-operator-crash.log")
	if code != 3 || !strings.Contains(output, "metrics.k8s.io/v1beta1") {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}
