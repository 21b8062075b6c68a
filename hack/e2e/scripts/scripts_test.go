// Package scripts drives the built plugins through real kubectl, with the scripts in
// testdata/DIAGNOSIS/NEED. NEED says what a script needs of its cluster:
//
//	scans-cluster   It expects no faults but its own. These run first, one at a time, and clean up.
//	own-namespace   It causes nothing that another script could see. These run in parallel.
//	breaks-cluster  Its faults reach every namespace. These run last, one at a time.
//	needs-kubelet   Its containers really run. These run one at a time, on a kubeadm cluster.
package scripts

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// plugins is the folder that holds the built plugins.
var plugins string

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the scripts mostly wait
	var err error
	plugins, err = os.MkdirTemp("", "kubectl-fix-plugins")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(plugins)
	if err := lab.BuildPlugins(context.Background(), plugins); err != nil {
		panic(err)
	}
	m.Run()
}

func TestEveryScriptIsInAFolderThatIsRun(t *testing.T) {
	needs := []string{"scans-cluster", "own-namespace", "breaks-cluster", "needs-kubelet"}
	all := scripts("*", "*")
	if len(all) == 0 {
		t.Error("there are no scripts")
	}
	for _, script := range all {
		if !slices.Contains(needs, filepath.Base(filepath.Dir(script))) {
			t.Errorf("%s is in none of the folders %q", script, needs)
		}
	}
}

func TestFinalizers_Undo_StuckDeletions(t *testing.T) {
	for _, release := range []string{lab.Old, lab.Current} {
		t.Run(release, func(t *testing.T) { onControlPlane(t, "finalizers", release) })
	}
}

func TestAPIService_BrokenAggregatedAPIs(t *testing.T) {
	for _, release := range []string{lab.Old, lab.Current} {
		t.Run(release, func(t *testing.T) { onControlPlane(t, "apiservice", release) })
	}
}

func TestTriage_CapturesAndRunbooks(t *testing.T) { onControlPlane(t, "triage", lab.Current) }

func TestAPIService_RealMetricsServer(t *testing.T) {
	programs := t.TempDir()
	if err := lab.Build(t.Context(), programs, "metrics-server", "sigs.k8s.io/metrics-server/cmd/metrics-server"); err != nil {
		t.Fatal(err)
	}
	onKubeadm(t, "apiservice", programs)
}

func TestCrashloop_RealCrashes(t *testing.T) { onKubeadm(t, "crashloop", t.TempDir()) }

func TestOperator_ResourcesThatMakeNoProgress(t *testing.T) { onKubeadm(t, "operator", t.TempDir()) }
