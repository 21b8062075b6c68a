// Package install installs the plugins as users do, and then uses them.
package install

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/incident"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

const root = "../../.."

// shell runs scripts for one test.
type shell struct {
	*testing.T
	lab.Shell
}

// inRepository has this process's environment, and these variables.
func inRepository(t *testing.T, variables ...string) shell {
	return shell{t, lab.Shell{Dir: root, Env: os.Environ()}.With(variables...)}
}

// run checks that the line succeeds, and prints all that is wanted.
func (s shell) run(line string, wanted ...string) string {
	s.Helper()
	result := s.Script(s.Context(), line)
	output := result.Output()
	if result.Err != nil || slices.ContainsFunc(wanted, func(want string) bool { return !strings.Contains(output, want) }) {
		s.Fatalf("%s: %v; want %q in:\n%s", line, result.Err, wanted, output)
	}
	return output
}

const commit = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm next"

func TestGoInstallFromAClone(t *testing.T) {
	work := t.TempDir()
	// The machine's own GOFLAGS may turn off the stamp that the version comes from.
	s := inRepository(t, "CGO_ENABLED=0", "GOFLAGS=-trimpath", "WORK="+work, "GOBIN="+work)
	// The working tree is what is being tested, committed or not.
	s.run(`mkdir "$WORK/origin" && cp -r cmd pkg go.mod go.sum .gitignore "$WORK/origin" && cd "$WORK/origin" && git init -q && ` + commit)
	s.run(`cd "$WORK" && git clone -q "file://$WORK/origin" clone && cd clone && go install ./cmd/...`)
	s.run(`"$WORK/kubectl-fix" version; "$WORK/kubectl-why_evicted" version`, "kubectl fix v0.0.0-", "kubectl why-evicted v0.0.0-")
}

func TestInstallUpgradeAndRenameWithKrew(t *testing.T) {
	work := t.TempDir()
	dist, index, tools, krew := filepath.Join(work, "dist"), filepath.Join(work, "index"), filepath.Join(work, "tools"), filepath.Join(work, "krew")
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer server.Close()
	maintainer := inRepository(t, "CGO_ENABLED=0", "OUT="+dist, "INDEX="+index, "TOOLS="+tools)
	maintainer.run(`go -C hack/release build -o "$TOOLS/" tool && git init -q "$INDEX"`)
	for _, version := range []string{"v0.1.0", "v0.2.0"} {
		maintainer.run(fmt.Sprintf(`make dist DIST="$OUT/%s" VERSION=%[1]s BASE_URL=%s/%[1]s PLATFORMS=%[3]s/%s`, version, server.URL, runtime.GOOS, runtime.GOARCH))
	}
	publish := func(version string) {
		maintainer.run(`cd "$OUT"/` + version + ` && sha256sum -c checksums.txt && cp -r plugins "$INDEX" && cd "$INDEX" && ` + commit)
	}
	publish("v0.1.0")

	cluster := lab.ControlPlaneForTest(t, lab.Current)
	user := shell{t, cluster.Shell(lab.Operator, filepath.Join(krew, "bin"), tools).In(work).With("KREW_ROOT="+krew, "KREW_NO_UPGRADE_CHECK=1")}
	user.run(`mv tools/krew tools/kubectl-krew; for manifest in dist/*/plugins/*; do validate-krew-manifest -manifest $manifest; done`)
	user.run(`kubectl krew index add local "file://$PWD/index" && kubectl krew install local/fix local/why-evicted`)
	user.run("kubectl fix version; kubectl why-evicted version; ls krew/store/fix/*", "kubectl fix v0.1.0", "kubectl why-evicted v0.1.0", "LICENSE")

	if err := incident.StuckNamespace(t.Context(), cluster, "shop"); err != nil {
		t.Fatal(err)
	}
	t.Run("completion", func(t *testing.T) { testCompletion(shell{t, user.Shell}) })
	user.run("kubectl fix finalizers ns/shop --apply --yes; ! kubectl get ns/shop", "Repaired and verified", "NotFound")
	user.run("kubectl __complete fix undo ''", "20")

	publish("v0.2.0")
	user.run("kubectl krew upgrade; kubectl fix version; kubectl why-evicted version", "kubectl fix v0.2.0", "kubectl why-evicted v0.2.0")
	user.run("kubectl fix history; kubectl __complete fix fin", "repaired", "finalizers")

	// An index may list it under another name.
	maintainer.run(`cd "$INDEX" && sed 's/name: fix$/name: root-cause/' plugins/fix.yaml >plugins/root-cause.yaml && ` + commit)
	user.run("kubectl krew update && kubectl krew install local/root-cause && kubectl krew uninstall fix why-evicted")
	user.run("! kubectl fix version; ! kubectl why-evicted version", "unknown command")
	if err := incident.StuckNamespace(t.Context(), cluster, "shop"); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"--help", "finalizers --help", "--min-age 0", "finalizers ns/shop", "undo", "finalizers ns/shop --apply --yes"} {
		if output := user.Script(t.Context(), "kubectl root-cause "+args).Output(); !strings.Contains(output, "kubectl root-cause") || strings.Contains(output, "kubectl fix") {
			t.Errorf("%s prints:\n%s", args, output)
		}
	}
}

func testCompletion(user shell) {
	user.run("kubectl fix completion", "kubectl_complete-fix", "kubectl_complete-why_evicted")
	user.run("kubectl run web --image web")
	for typed, want := range map[string]string{
		"fix et": "etcd-member", "fix finalizers ns/sh": "ns/shop", "fix finalizers ns sh": "shop", "fix finalizers daskc": "daskclusters.kubernetes.dask.org/",
		"fix finalizers -n shop daskcluster/": "daskcluster/example", "fix crashloop w": "web", "fix apiservice v1.ap": "v1.apps", "fix -n sh": "shop",
		"fix finalizers --accept-risk data-loss,sk": "data-loss,skip-cleanup", "fix node --remedy cor": "cordon-and-evict", "fix explain oom": "oom-killed",
		"fix --context ''": "lab", "fix pod/w": "pod/web", "fix --ignore job-f": "job-failed", "why-evicted w": "web", "why-evicted -o m": "markdown",
	} {
		if output := user.run("kubectl __complete " + typed); !slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool { return strings.Split(line, "\t")[0] == want }) {
			user.Errorf("%s offers:\n%s", typed, output)
		}
	}
}
