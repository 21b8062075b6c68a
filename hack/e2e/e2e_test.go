// Package e2e drives the built plugins through real kubectl, on real control planes.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// plugins is the folder that holds the built plugins.
var plugins string

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the scripts mostly wait
	var err error
	if plugins, err = os.MkdirTemp("", "kubectl-fix-plugins"); err == nil {
		defer os.RemoveAll(plugins)
		err = lab.BuildPlugins(context.Background(), plugins)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// TestControlPlane runs each script as a user of its own, in a namespace of its own.
//
//	current   like pristine and before those, but only on the current release
//	pristine  one at a time and early, as they scan the whole cluster; they clean up
//	together  in parallel; they cause nothing that another script could see
//	alone     one at a time, as their faults reach every namespace
func TestControlPlane(t *testing.T) {
	for _, release := range []string{lab.Old, lab.Current} {
		t.Run(release, func(t *testing.T) {
			var users []lab.User
			for _, script := range scripts(t, "current", "pristine", "together", "alone") {
				users = append(users, lab.User{Name: nameOf(script), Group: lab.Operators}, lab.User{Name: nameOf(script) + "-guest", Group: "guests"})
			}
			cluster, err := lab.Start(t.Context(), release, users...)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cluster.Stop() })
			run := func(name string, files ...string) {
				t.Run(name, func(t *testing.T) {
					testscript.Run(t, testscript.Params{Files: files, Cmds: commands(), Setup: func(env *testscript.Env) error { return setUp(env, cluster) },
						Condition: func(condition string) (bool, error) { return condition == "current" && release == lab.Current, nil }})
				})
			}
			early := scripts(t, "pristine")
			if release == lab.Current {
				early = scripts(t, "current", "pristine")
			}
			for _, script := range early {
				run(nameOf(script), script)
			}
			run("together", scripts(t, "together")...)
			for _, script := range scripts(t, "alone") {
				run(nameOf(script), script)
			}
		})
	}
}

func scripts(t *testing.T, folders ...string) []string {
	var all []string
	for _, folder := range folders {
		found, err := filepath.Glob(filepath.Join("testdata", folder, "*.txtar"))
		if err != nil || len(found) == 0 {
			t.Fatalf("no scripts in %s: %v", folder, err)
		}
		all = append(all, found...)
	}
	return all
}

func nameOf(script string) string { return strings.TrimSuffix(filepath.Base(script), ".txtar") }

// world is what a script's commands share.
type world struct {
	*lab.ControlPlane
	name    string
	typed   *kubernetes.Clientset
	dynamic *dynamic.DynamicClient
	// auditOffset is how much of the audit log `writes` has reported.
	auditOffset int64
}

type worldKey struct{}

func worldOf(ts *testscript.TestScript) *world {
	w, _ := ts.Value(worldKey{}).(*world)
	return w
}

// setUp gives a script $NS, its namespace and user; $GROUP, its API group; $HOLD,
// a finalizer; $SOURCE, the repository; and the kubeconfigs $ADMIN, in system:masters, and $GUEST, with no rights.
func setUp(env *testscript.Env, cluster *lab.ControlPlane) error {
	name := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig(lab.Admin))
	if err != nil {
		return err
	}
	config.QPS = -1
	source, err := filepath.Abs("../..")
	if err != nil {
		return err
	}
	w := &world{ControlPlane: cluster, name: name, typed: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config)}
	env.Values[worldKey{}] = w
	for _, user := range []string{name, name + "-guest"} {
		kubeconfig, err := clientcmd.LoadFromFile(cluster.Kubeconfig(user))
		if err != nil {
			return err
		}
		kubeconfig.Contexts["lab"].Namespace = name
		if err := clientcmd.WriteToFile(*kubeconfig, cluster.Kubeconfig(user)); err != nil {
			return err
		}
	}
	env.Vars = append(append(env.Vars, cluster.Environment(name, plugins)...),
		"NS="+name, "GROUP="+name+".test", "HOLD="+name+".test/cleanup", "XDG_STATE_HOME="+filepath.Join(env.WorkDir, "state"),
		"ADMIN="+cluster.Kubeconfig(lab.Admin), "GUEST="+cluster.Kubeconfig(name+"-guest"), "TERM=xterm", "SOURCE="+source)
	if _, err := w.typed.CoreV1().Namespaces().Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating the script's namespace: %w", err)
	}
	return nil
}
