package collector

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	// deadFinalizer has no controller. The test removes liveFinalizer, whose controller is known to run outside the cluster.
	deadFinalizer = "dead.test/cleanup"
	liveFinalizer = "networking.gke.io/neg-finalizer"
	node          = "machine"

	// Each object has its batch in batchLabel. Those that a scan may start from have it in scopeLabel too.
	batchLabel = "batch"
	scopeLabel = "scope"
)

var resources = map[string]string{"ConfigMap": "configmaps", "Secret": "secrets", "Pod": "pods", "PersistentVolumeClaim": "persistentvolumeclaims"}

// graph is a seed's random objects, in a namespace of their own.
type graph struct {
	client           kubernetes.Interface
	random           *rand.Rand
	namespace, batch string
	members          []member
}

type member struct {
	kind string
	metav1.ObjectMeta
}

func newGraph(client kubernetes.Interface, seed int, batch string) *graph {
	return &graph{client: client, random: rand.New(rand.NewPCG(uint64(seed), 0)), namespace: fmt.Sprintf("seed-%d", seed), batch: batch}
}

func (g *graph) chance(percent int) bool { return g.random.IntN(100) < percent }

func (g *graph) create(ctx context.Context) error {
	core := g.client.CoreV1()
	if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: g.namespace}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := core.ServiceAccounts(g.namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "pods"}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	kinds := []string{"ConfigMap", "ConfigMap"}
	for range 4 + g.random.IntN(7) {
		choices := []string{"ConfigMap", "ConfigMap", "Secret", "Pod", "Pod", "PersistentVolumeClaim"}
		kinds = append(kinds, choices[g.random.IntN(len(choices))])
	}
	for i := range kinds {
		if err := g.add(ctx, kinds, i); err != nil {
			return err
		}
	}
	if !g.chance(15) {
		return nil
	}
	// An owner that comes later may close a circle.
	index := g.random.IntN(len(g.members))
	owned, owner := g.members[index], g.members[index+g.random.IntN(len(g.members)-index)]
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"ownerReferences": append(owned.OwnerReferences, g.reference(owner))}})
	if err != nil {
		return err
	}
	return core.RESTClient().Patch(types.MergePatchType).Namespace(g.namespace).Resource(resources[owned.kind]).Name(owned.Name).Body(patch).Do(ctx).Error()
}

func (g *graph) reference(to member) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: to.kind, Name: to.Name, UID: to.UID, BlockOwnerDeletion: new(g.chance(70))}
}

func nameOf(index int) string { return fmt.Sprintf("o%d", index) }

func (g *graph) metadata(kind string, index int) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: nameOf(index), Labels: map[string]string{batchLabel: g.batch}}
	if index == 0 || g.chance(75) {
		meta.Labels[scopeLabel] = g.batch
	}
	owners := []int{0, 1, 1, 1, 1, 2, 2}[g.random.IntN(7)]
	if index < 2 {
		owners = 0
	}
	for _, earlier := range g.random.Perm(index)[:owners] {
		meta.OwnerReferences = append(meta.OwnerReferences, g.reference(g.members[earlier]))
	}
	switch {
	case index == 0, index == 1 && g.chance(70), g.chance(12):
		meta.Finalizers = []string{deadFinalizer}
	case kind == "ConfigMap" && g.chance(25):
		meta.Finalizers = []string{liveFinalizer}
	}
	// These take effect once the object is deleted, and exclude each other.
	for _, policy := range []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents} {
		if g.chance(7) {
			meta.Finalizers = append(meta.Finalizers, policy)
			break
		}
	}
	return meta
}

func (g *graph) add(ctx context.Context, kinds []string, index int) error {
	core, kind := g.client.CoreV1(), kinds[index]
	meta := g.metadata(kind, index)
	var created metav1.Object
	var err error
	switch kind {
	case "ConfigMap":
		created, err = core.ConfigMaps(g.namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
	case "Secret":
		created, err = core.Secrets(g.namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta}, metav1.CreateOptions{})
	case "Pod":
		created, err = g.addPod(ctx, meta, kinds)
	default:
		created, err = g.addClaim(ctx, meta)
	}
	if err != nil {
		return err
	}
	meta.UID = created.GetUID()
	g.members = append(g.members, member{kind, meta})
	return nil
}

// addPod makes one without a grace period, so that its deletion needs no kubelet.
func (g *graph) addPod(ctx context.Context, meta metav1.ObjectMeta, kinds []string) (metav1.Object, error) {
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: node, ServiceAccountName: "pods", AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64),
		Containers: []corev1.Container{{Name: "main", Image: "none"}}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}}
	for i, kind := range kinds {
		if kind == "PersistentVolumeClaim" && g.chance(50) {
			claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: nameOf(i)}}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: nameOf(i), VolumeSource: claim})
		}
	}
	pods := g.client.CoreV1().Pods(g.namespace)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil || !g.chance(25) {
		return pod, err
	}
	return pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status")
}

func (g *graph) addClaim(ctx context.Context, meta metav1.ObjectMeta) (metav1.Object, error) {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: g.namespace + "-" + meta.Name, Labels: map[string]string{batchLabel: g.batch}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: g.namespace, Name: meta.Name},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.test", VolumeHandle: meta.Name}},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		},
	}
	if g.chance(60) {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": "disk.test"}
	}
	if _, err := g.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	spec := corev1.PersistentVolumeClaimSpec{VolumeName: volume.Name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}}
	return g.client.CoreV1().PersistentVolumeClaims(g.namespace).Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
}

// deleteSome starts the deletions that get stuck.
func (g *graph) deleteSome(ctx context.Context) error {
	for i, each := range slices.Backward(g.members) {
		isStuck := i < 2 || (slices.Contains(each.Finalizers, deadFinalizer) && g.chance(40))
		if !isStuck && (each.kind != "PersistentVolumeClaim" || !g.chance(40)) && !g.chance(4) {
			continue
		}
		policy := metav1.DeletePropagationBackground
		if g.chance(20) {
			policy = metav1.DeletePropagationForeground
		} else if g.chance(5) {
			policy = metav1.DeletePropagationOrphan
		}
		request := g.client.CoreV1().RESTClient().Delete().Namespace(g.namespace).Resource(resources[each.kind]).Name(each.Name)
		if err := ignoreNotFound(request.Body(&metav1.DeleteOptions{PropagationPolicy: &policy}).Do(ctx).Error()); err != nil {
			return err
		}
	}
	return nil
}
