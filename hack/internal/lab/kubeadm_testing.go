package lab

import (
	"fmt"
	"os"
	"testing"
)

// KubeadmForTest starts a cluster with the built plugins on its PATH, and stops
// it when the test ends. Where the machine cannot run one the test is skipped,
// except with CI=true, where it fails.
func KubeadmForTest(t testing.TB, release string) *Kubeadm {
	t.Helper()
	skipOrFail(t, CheckKubeadm(), os.Getenv("CI") == "true")
	plugins := t.TempDir()
	if err := BuildPlugins(t.Context(), plugins); err != nil {
		t.Fatal(err)
	}
	cluster, err := StartKubeadm(t.Context(), release)
	if err != nil {
		t.Fatal(err)
	}
	cluster.Plugins = plugins
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

func skipOrFail(t testing.TB, obstacle error, isCI bool) {
	t.Helper()
	switch {
	case obstacle == nil:
	case isCI:
		t.Fatalf("CI must run the kubeadm tier, but %v", obstacle)
	default:
		t.Skip(SkippedKubeadm(obstacle))
	}
}

// SkippedKubeadm is the notice that the tier does not run.
func SkippedKubeadm(obstacle error) string {
	return fmt.Sprintf("SKIPPED: the kubeadm tier cannot run here: %v", obstacle)
}
