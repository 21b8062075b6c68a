package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/stored"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(age time.Duration) string { return now.Add(-age).Format(metav1.RFC3339Micro) }

// cluster serves model-written objects. It takes no access reviews, unless it allows all.
type cluster struct {
	source.Unreachable
	objects   map[string]*stored.Objects
	types     source.Types
	allowsAll bool
}

func (*cluster) Now() time.Time { return now }

func (c *cluster) Types(context.Context) (*source.Types, error) { return &c.types, nil }

func (c *cluster) Allows(context.Context, source.Permission) (bool, error) {
	if c.allowsAll {
		return true, nil
	}
	return false, c.Reason
}

func (c *cluster) List(_ context.Context, query source.Query, visit func(source.Decode) error) error {
	if c.objects[query.Type.Kind] == nil {
		return nil
	}
	selected, err := c.objects[query.Type.Kind].Select(query)
	return errors.Join(err, stored.Visit(selected, visit))
}

// newCluster takes YAML documents. It has the role cluster-admin besides.
func newCluster(t *testing.T, documents string) *cluster {
	c := &cluster{Unreachable: source.Unreachable{Reason: errors.New("not served")}, objects: map[string]*stored.Objects{}}
	for document := range strings.SplitSeq(clusterRole("cluster-admin", "*")+documents, "---\n") {
		var head metav1.TypeMeta
		content, err := yaml.YAMLToJSON([]byte(document))
		if err = errors.Join(err, yaml.Unmarshal(content, &head)); err != nil {
			t.Fatal(err, document)
		}
		if head.Kind == "" {
			continue
		}
		if c.objects[head.Kind] == nil {
			c.objects[head.Kind] = &stored.Objects{}
		}
		if err := c.objects[head.Kind].Add(schema.GroupResource{Resource: strings.ToLower(head.Kind) + "s"}, content); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func (c *cluster) search() *Search {
	gaps := &source.Gaps{}
	return NewSearch(c, gaps, workload.NewInventory(c, gaps), rbac.NewReviewer(c, gaps))
}

func clusterRole(name, group string) string {
	return fmt.Sprintf("---\n{kind: ClusterRole, metadata: {name: %s}, rules: [{apiGroups: [%q], resources: ['*'], verbs: ['*']}]}\n", name, group)
}

// binding is cluster-wide if it is in no namespace.
func binding(namespace, role, subject string) string {
	kind := "RoleBinding"
	if namespace == "" {
		kind = "ClusterRoleBinding"
	}
	return fmt.Sprintf("---\n{kind: %s, metadata: {name: %q, namespace: %q}, roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %[2]q}]}\n",
		kind, subject, namespace, role)
}

// app is a Deployment with one pod and a service account of its own name.
type app struct {
	// at is NAMESPACE/NAME.
	at, image, labels string
	// role is bound everywhere, and homeRole in its own namespace.
	role, homeRole string
	// containers and status replace those of a pod that runs.
	containers, status string
	age                time.Duration
	isBare, isAtZero   bool
}

func (a app) String() string {
	namespace, name, _ := strings.Cut(a.at, "/")
	if a.containers == "" {
		a.containers = fmt.Sprintf("{name: main, image: mirror.example.com/%s:1}", cmp.Or(a.image, "app"))
	}
	meta := fmt.Sprintf("name: %s, namespace: %s, creationTimestamp: %q", name, namespace, now.Add(-cmp.Or(a.age, time.Hour)).Format(time.RFC3339))
	labels := fmt.Sprintf("{run: %s, %s}", name, a.labels)
	spec := fmt.Sprintf("{serviceAccountName: %s, containers: [%s]}", name, a.containers)
	var documents string
	replicas := 0
	if !a.isAtZero {
		replicas = 1
		documents += fmt.Sprintf("---\n{kind: Pod, metadata: {%s, labels: %s}, spec: %s, status: {%s}}\n", meta, labels, spec, cmp.Or(a.status, "phase: Running"))
	}
	if !a.isBare {
		documents += fmt.Sprintf("---\n{kind: Deployment, metadata: {%s}, spec: {replicas: %d, selector: {matchLabels: {run: %s}}, template: {metadata: {labels: %s}, spec: %s}}}\n",
			meta, replicas, name, labels, spec)
	}
	user := rbac.Account{Namespace: namespace, Name: name}.User()
	if a.role != "" {
		documents += binding("", a.role, user)
	}
	if a.homeRole != "" {
		documents += binding(namespace, a.homeRole, user)
	}
	return documents
}

func lease(name, holder string, renewed, written time.Duration) string {
	return fmt.Sprintf("---\n{kind: Lease, metadata: {name: %s, namespace: ops, managedFields: [{manager: x, time: %q}]}, spec: {holderIdentity: %s, renewTime: %q}}\n",
		name, now.Add(-written).Format(time.RFC3339), holder, ago(renewed))
}
