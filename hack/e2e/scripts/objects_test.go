package scripts

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/incident"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// options reads KEY=VALUE words.
func options(args []string) map[string]string {
	parsed := map[string]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		parsed[key] = value
	}
	return parsed
}

func manifest(ts *testscript.TestScript, format string, args ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	ts.Check(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object.Object))
	return object
}

func (w *world) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	kind := object.GroupVersionKind()
	return w.dynamic.Resource(kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")).Namespace(object.GetNamespace())
}

// create waits out a type or a service account that is not there yet.
func create(ts *testscript.TestScript, object *unstructured.Unstructured, manager string) {
	var err error
	ts.Check(lab.Until(context.Background(), func() error {
		_, err = worldOf(ts).clientFor(object).Create(context.Background(), object, metav1.CreateOptions{FieldManager: cmp.Or(manager, "kubectl-create")})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return err
		}
		return nil
	}))
	if !apierrors.IsAlreadyExists(err) {
		ts.Check(err)
	}
}

// createForNow also deletes the object when the script ends.
func createForNow(ts *testscript.TestScript, object *unstructured.Unstructured) {
	create(ts, object, "")
	ts.Defer(func() {
		_ = worldOf(ts).clientFor(object).Delete(context.Background(), object.GetName(), metav1.DeleteOptions{})
	})
}

// kindOf reads TYPE or TYPE.GROUP. What Kubernetes lacks is in $GROUP.
func kindOf(ts *testscript.TestScript, spelling string) schema.GroupVersionKind {
	builtIn := map[string]string{"configmap": "ConfigMap", "secret": "Secret", "pod": "Pod", "pvc": "PersistentVolumeClaim", "ns": "Namespace"}
	if kind := builtIn[spelling]; kind != "" {
		return schema.GroupVersionKind{Version: "v1", Kind: kind}
	}
	name, group, _ := strings.Cut(spelling, ".")
	kind := map[string]string{"daskcluster": "DaskCluster"}[name]
	return schema.GroupVersionKind{Group: cmp.Or(group, ts.Getenv("GROUP")), Version: "v1", Kind: cmp.Or(kind, strings.ToUpper(name[:1])+name[1:])}
}

// crd TYPE [scope=Cluster] [v2] defines a type. It is stored at v1; a v2 is preferred.
func crd(ts *testscript.TestScript, _ bool, args []string) {
	kind, given := kindOf(ts, args[0]), options(args[1:])
	const version = `{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`
	versions := fmt.Sprintf(version, "v1", true)
	if _, hasTwo := given["v2"]; hasTwo {
		versions += "," + fmt.Sprintf(version, "v2", false)
	}
	plural := strings.ToLower(kind.Kind) + "s"
	create(ts, manifest(ts, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
spec: {group: %[2]s, scope: %s, names: {plural: %[1]s, kind: %[4]s, shortNames: [%s]}, versions: [%s]}}`,
		plural, kind.Group, cmp.Or(given["scope"], "Namespaced"), kind.Kind, plural[:1]+ts.Getenv("NS"), versions), "")
	ts.Check(lab.Until(context.Background(), func() error {
		_, served, _ := worldOf(ts).typed.Discovery().ServerGroupsAndResources()
		for _, list := range served {
			for _, resource := range list.APIResources {
				if list.GroupVersion == kind.GroupVersion().String() && resource.Name == plural {
					return nil
				}
			}
		}
		return fmt.Errorf("%s is not served", plural)
	}))
}

func objectNamed(ts *testscript.TestScript, target, namespace string) *unstructured.Unstructured {
	spelling, name, _ := strings.Cut(target, "/")
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kindOf(ts, spelling))
	object.SetName(name)
	if spelling != "ns" && namespace != "-" {
		object.SetNamespace(namespace)
	}
	return object
}

// make TYPE/NAME creates an object. Its options are ns (- for none), finalizer
// (a list), manager, owner (a list of TYPE/NAME), label (KEY=VALUE) and
// deleted; for a claim, volume; for a pod, phase, claim, node and account.
func makeObject(ts *testscript.TestScript, _ bool, args []string) {
	w, given := worldOf(ts), options(args[1:])
	namespace := cmp.Or(given["ns"], ts.Getenv("NS"))
	object := objectNamed(ts, args[0], namespace)
	isComma := func(r rune) bool { return r == ',' }
	object.SetFinalizers(strings.FieldsFunc(given["finalizer"], isComma))
	object.SetLabels(options(strings.FieldsFunc(given["label"], isComma)))
	for _, target := range strings.FieldsFunc(given["owner"], isComma) {
		owner := objectNamed(ts, target, namespace)
		owner, err := w.clientFor(owner).Get(context.Background(), owner.GetName(), metav1.GetOptions{})
		ts.Check(err)
		object.SetOwnerReferences(append(object.GetOwnerReferences(), metav1.OwnerReference{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(), BlockOwnerDeletion: ptr.To(true),
		}))
	}
	switch object.GetKind() {
	case "PersistentVolumeClaim":
		object.Object["spec"] = manifest(ts, `{accessModes: [ReadWriteOnce], storageClassName: "", volumeName: %q, resources: {requests: {storage: 1Gi}}}`, given["volume"]).Object
	case "Secret":
		object.Object["stringData"] = map[string]any{"password": "canary-canary"}
		object.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "canary-canary"})
	case "Pod":
		object.Object["spec"] = podSpec(ts, given).Object
	}
	create(ts, object, given["manager"])
	if given["phase"] != "" {
		setPodStatus(ts, namespace, object.GetName(), given["phase"])
	}
	if _, isDeleted := given["deleted"]; isDeleted {
		ts.Check(w.clientFor(object).Delete(context.Background(), object.GetName(), metav1.DeleteOptions{}))
	}
}

// podSpec puts a pod with a phase on a node that has no kubelet. Others are never scheduled.
func podSpec(ts *testscript.TestScript, given map[string]string) *unstructured.Unstructured {
	node, volumes := given["node"], ""
	if given["phase"] != "" && node == "" {
		node = "nowhere"
		create(ts, manifest(ts, `{apiVersion: v1, kind: Node, metadata: {name: %s}}`, node), "")
	}
	if given["claim"] != "" {
		volumes = fmt.Sprintf(`{name: data, persistentVolumeClaim: {claimName: %s}}`, given["claim"])
	}
	return manifest(ts, `{nodeName: %q, schedulerName: none, serviceAccountName: %q, terminationGracePeriodSeconds: 1, tolerations: [{operator: Exists}],
containers: [{name: main, image: %q}], volumes: [%s]}`, node, given["account"], cmp.Or(given["image"], "example.com/main:1"), volumes)
}

func setPodStatus(ts *testscript.TestScript, namespace, name, phase string) {
	status := fmt.Sprintf(`{"status":{"phase":%q}}`, phase)
	if phase == "Crashing" {
		status = `{"status":{"phase":"Running","containerStatuses":[{"name":"main","image":"x","imageID":"x","ready":false,"restartCount":7,"state":{"waiting":{"reason":"CrashLoopBackOff"}}}]}}`
	}
	_, err := worldOf(ts).typed.CoreV1().Pods(namespace).Patch(context.Background(), name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
	ts.Check(err)
}

// restarted POD COUNT makes the pod ready, after a run that failed. Its options are durations: lasted, and ago.
func restarted(ts *testscript.TestScript, _ bool, args []string) {
	lasted, err := time.ParseDuration(options(args[2:])["lasted"])
	ts.Check(err)
	ago, err := time.ParseDuration(options(args[2:])["ago"])
	ts.Check(err)
	restart := time.Now().UTC().Add(-ago)
	kubectl(ts, false, []string{"patch", "pod", args[0], "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"phase":"Running",
"conditions":[{"type":"Ready","status":"True"}],"containerStatuses":[{"name":"main","image":"x","imageID":"x","ready":true,"restartCount":%s,
"state":{"running":{"startedAt":%q}},"lastState":{"terminated":{"exitCode":1,"reason":"Error","finishedAt":%[2]q,"startedAt":%q}}}]}}`,
		args[1], restart.Format(time.RFC3339), restart.Add(-lasted).Format(time.RFC3339))})
}

// operator NAME installs a Deployment with a service account. Its options are
// ns, image, phase (none leaves it at 0 replicas) and may (a TYPE that it may update, or all).
func operator(ts *testscript.TestScript, _ bool, args []string) {
	name, given := args[0], options(args[1:])
	namespace := cmp.Or(given["ns"], ts.Getenv("NS"))
	create(ts, manifest(ts, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: %s}}`, name, namespace), "")
	if may := given["may"]; may != "" {
		role := "cluster-admin"
		if may != "all" {
			role = name
			kind := kindOf(ts, may)
			createForNow(ts, manifest(ts, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s},
rules: [{apiGroups: [%q], resources: [%ss], verbs: [get, list, watch, patch]}]}`, name, kind.Group, strings.ToLower(kind.Kind)))
		}
		createForNow(ts, manifest(ts, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[3]s}]}`, name, role, namespace))
	}
	replicas := 0
	if given["phase"] != "" {
		replicas = 1
	}
	given["account"] = name
	deployment := manifest(ts, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: %s},
spec: {replicas: %s, selector: {matchLabels: {run: %[1]s}}, template: {metadata: {labels: {run: %[1]s}}}}}`, name, namespace, strconv.Itoa(replicas))
	ts.Check(unstructured.SetNestedField(deployment.Object, podSpec(ts, given).Object, "spec", "template", "spec"))
	create(ts, deployment, "")
	ts.Defer(func() { // no kubelet would end its pods
		ctx, client := context.Background(), worldOf(ts).typed
		_ = client.AppsV1().Deployments(namespace).Delete(ctx, name, metav1.DeleteOptions{})
		_ = client.AppsV1().ReplicaSets(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "run=" + name})
		_ = client.CoreV1().Pods(namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{LabelSelector: "run=" + name})
	})
	if replicas > 0 {
		ts.Check(lab.Until(context.Background(), func() error {
			pods, err := worldOf(ts).typed.CoreV1().Pods(namespace).List(context.Background(), metav1.ListOptions{LabelSelector: "run=" + name})
			if err != nil || len(pods.Items) == 0 {
				return fmt.Errorf("%s has no pod: %w", name, err)
			}
			setPodStatus(ts, namespace, pods.Items[0].Name, given["phase"])
			return nil
		}))
	}
}

// stuck-dask NAMESPACE causes the demo's incident.
func stuckDask(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(incident.StuckNamespace(context.Background(), worldOf(ts).ControlPlane, args[0]))
}
