package machines_test

import (
	"fmt"
	"strconv"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const standIn = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: addons}, spec: {selector: {matchLabels: {run: %[1]s}}, template: {metadata: {labels: {run: %[1]s}}, spec: {
  nodeName: host1, terminationGracePeriodSeconds: 1, volumes: [{name: programs, hostPath: {path: %q}}],
  containers: [{name: main, image: %q, imagePullPolicy: Never, command: [/programs/standin, %s],
    env: [{name: NAMESPACE, value: addons}], volumeMounts: [{name: programs, mountPath: /programs}]}]}}}}`

// autoscalerTooNew really crashes, for want of an API that this old cluster does not have yet.
func autoscalerTooNew(a *admin) {
	const repository = "mirror.example.com:5000/k8s/cluster-autoscaler:"
	const tooNew, fitting = repository + "v1.26.2-corp.1", repository + "v1.17.4"
	programs := a.TempDir()
	a.must(lab.BuildStandIn(a.Context(), programs))
	a.on(1, "ctr -n k8s.io images tag docker.io/"+lab.Busybox+" "+tooNew+" "+fitting)
	a.do("create namespace addons")
	a.do("create clusterrolebinding addons --clusterrole cluster-admin --group system:serviceaccounts:addons")
	a.apply(fmt.Sprintf(standIn, "scaler", programs, tooNew, "autoscaler"), fmt.Sprintf(standIn, "other", programs, lab.Busybox, "list, csistoragecapacities"))

	// Between its first restart and its second crash, the answer is inconclusive.
	a.awaitCrashLoop("-n addons -l run=scaler")
	// The remedy must be named, as nothing shows that the mirror has the tag.
	found := a.fix("crashloop -n addons deploy/scaler --remedy match-version", v1.OutcomeProblems, v1.CodeCrashClientTooNew, v1.CodeAddOnTooNew)
	a.equal(string(found.Findings[0].Code), string(v1.CodeCrashClientTooNew))
	a.contains(found.Findings[0].Summary, "CSIStorageCapacity v1, which came with Kubernetes 1.24")
	if len(found.Steps) != 1 || string(found.Steps[0].To) != strconv.Quote(fitting) {
		a.Fatalf("the dry run does not plan just the image %s:\n%s", fitting, found.json)
	}
	a.do("fix crashloop -n addons deploy/scaler --remedy match-version --apply --yes")
	a.equal(a.do("get deployment scaler -n addons -o jsonpath={..image}"), fitting)
	a.fix("crashloop -n addons deploy/scaler", v1.OutcomeHealthy)

	// The same error from an image that no table knows leaves the choice of version to a person.
	a.awaitCrashLoop("-n addons -l run=other")
	a.fix("crashloop -n addons deploy/other", v1.OutcomeProblems, v1.CodeCrashClientTooNew).offers(v1.CodeCrashClientTooNew, "change-image")
}
