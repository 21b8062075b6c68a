package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// TestKubelet runs scripts whose containers really run, and really crash.
//
//	kubelet        in parallel
//	kubelet-alone  one at a time, as their faults reach every namespace
func TestKubelet(t *testing.T) {
	run := kubeletRunner(t)
	run("together", scripts(t, "kubelet")...)
	for _, script := range scripts(t, "kubelet-alone") {
		run(nameOf(script), script)
	}
}

func kubeletRunner(t *testing.T) func(name string, files ...string) {
	cluster, programs := lab.KubeadmForTest(t, lab.Current), t.TempDir()
	if err := errors.Join(lab.Build(t.Context(), programs, ".", "./standin"), lab.BuildPlugins(t.Context(), programs),
		lab.Build(t.Context(), programs, "metrics-server", "sigs.k8s.io/metrics-server/cmd/metrics-server")); err != nil {
		t.Fatal(err)
	}
	// Scripts run kubectl by name, and it must run on the hosts' network.
	inside, shims := cluster.Command(t.Context(), "kubectl"), t.TempDir()
	path := inside.Env[slices.IndexFunc(inside.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })]
	log, err := os.ReadFile("../../pkg/internal/evidence/logscan/testdata/dask-operator-crash.log")
	err = errors.Join(err,
		os.WriteFile(filepath.Join(shims, "kubectl"), fmt.Appendf(nil, "#!/bin/sh\n%s exec %s \"$@\"\n", path, strings.Join(inside.Args, " ")), 0o700),
		os.WriteFile(filepath.Join(programs, "dask.log"), log, 0o644),
		os.WriteFile(filepath.Join(programs, "foreign"), []byte("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x2b\x00"+strings.Repeat("\x00", 200)), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	all := commands()
	all["deploy"] = deploy
	onHost := func(start ...string) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			_, err := cluster.On(t.Context(), 1, slices.Concat(start, args)...)
			ts.Check(err)
		}
	}
	all["host"], all["tag"] = onHost(), onHost("ctr", "-n", "k8s.io", "images", "tag", "--force", "docker.io/"+lab.Busybox)
	return func(name string, files ...string) {
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Files: files, Cmds: all, Setup: func(env *testscript.Env) error {
				name := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
				source, _ := filepath.Abs("../..")
				env.Vars = append(append(env.Vars, inside.Env...), "PATH="+shims+":"+os.Getenv("PATH"), "NS="+name, "PROGRAMS="+programs,
					"SOURCE="+source, "XDG_STATE_HOME="+filepath.Join(env.WorkDir, "state"))
				_, err := cluster.Kubectl(t.Context(), "", "create", "namespace", name)
				return err
			}})
		})
	}
}

// deploy NAME COMMAND [OPTION...] starts a Deployment in $NS, with a service
// account of its name and the stand-ins in /programs. COMMAND is a YAML list. The
// options are image, and container and pod, which are further fields in YAML.
func deploy(ts *testscript.TestScript, _ bool, args []string) {
	given := options(args[2:])
	manifests := fmt.Sprintf(`apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec: {selector: {matchLabels: {run: %[1]s}}, template: {metadata: {labels: {run: %[1]s}}, spec: {serviceAccountName: %[1]s, terminationGracePeriodSeconds: 1,
  volumes: [{name: programs, hostPath: {path: %[2]s}}],
  containers: [{name: main, image: %[3]q, imagePullPolicy: Never, command: %[4]s, volumeMounts: [{name: programs, mountPath: /programs}], %[5]s}], %[6]s}}}
`, args[0], ts.Getenv("PROGRAMS"), cmp.Or(given["image"], lab.Busybox), args[1], given["container"], given["pod"])
	ts.Check(os.WriteFile(ts.MkAbs("deploy.yaml"), []byte(manifests), 0o600))
	ts.Check(ts.Exec("kubectl", "apply", "-n", ts.Getenv("NS"), "-f", "deploy.yaml"))
}

// follow REMEDY runs the commands that the last JSON output prints for a manual remedy.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	lines := extract(ts, `range .findings[*].remedies[?(@.name=="`+args[0]+`")].manual[*]}{.command}{"\n"}{end`)
	if strings.TrimSpace(lines) == "" {
		ts.Fatalf("no commands for %s", args[0])
	}
	ts.Check(ts.Exec("sh", "-ec", lines))
}
