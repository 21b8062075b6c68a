package addon

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// denying allows all but one group.
type denying struct {
	source.Unreachable
	group string
}

func (d denying) Allows(_ context.Context, permission source.Permission) (bool, error) {
	return permission.Group != d.group, nil
}

func remediesFor(t *testing.T, image, arg, denied string, server uint) []v1.Remedy {
	verdict, _ := Judge(corev1.Container{Name: "main", Image: image, Command: []string{"./cluster-autoscaler", arg}}, "", server)
	from := denying{source.Unreachable{Reason: source.ErrNoCluster}, denied}
	return verdict.Finding(t.Context(), Installed{
		Owner: workload.Owner{Ref: source.Deployments.Named("a", "b"), Meta: &metav1.ObjectMeta{}, Template: &corev1.PodTemplateSpec{}},
		RBAC:  rbac.NewReviewer(from, &source.Gaps{}),
	}).Remedies
}

func TestTheRemedyKeepsTheRegistryAndNamesNewPermissions(t *testing.T) {
	remedy := remediesFor(t, "example.com:5000/k8s/cluster-autoscaler:v1.33.0@sha256:0123", "", "resource.k8s.io", 35)[1]
	notes := strings.Join(remedy.Notes, "\n")
	if string(remedy.Actions[0].To) != `"example.com:5000/k8s/cluster-autoscaler:v1.35.2"` ||
		!strings.Contains(notes, "resourceslices") || strings.Contains(notes, "volumeattachments") {
		t.Errorf("sets %s, and notes %s", remedy.Actions[0].To, notes)
	}
}

func TestMatchVersionIsAutomaticOnlyWhereTheTagIsTheWholeChange(t *testing.T) {
	own := rules()[0].Patchable + ":v1.31.0"
	for _, c := range []struct {
		image, arg, denied string
		server             uint
		obstacle           string
	}{
		{own, "--v=4", "none", 33, ""},
		{"example.com/" + own + "@sha256:0123", "--v=4", "none", 33, ""},
		{own, "--kubeconfig=/mnt/value", "none", 33, "another cluster"},
		{own, "--parallel-drain", "none", 32, "Remove --parallel-drain"},
		{own, "--max-empty-bulk-delete=5", "none", 32, ""},
		{own, "--max-empty-bulk-delete=5", "none", 34, "Remove --max-empty-bulk-delete"},
		{own, "--startup-taint=a", "none", 28, "Remove --startup-taint"},
		{own, "--startup-taint=a", "none", 29, ""},
		{own, "$(FLAGS)", "none", 33, "from a variable"},
		{own, "--write-status-configmap=false", "none", 33, "no status"},
		{own, "--v=4", "storage.k8s.io", 32, "volumeattachments"},
		{own, "--v=4", "resource.k8s.io", 33, ""},
		{own + "-corp.1", "--v=4", "none", 33, "has the tag"},
		{"example.com/fork/cluster-autoscaler:v1.31.0", "--v=4", "none", 33, "has the tag"},
	} {
		remedies := remediesFor(t, c.image, c.arg, c.denied, c.server)
		last := remedies[len(remedies)-1]
		if last.Name != RemedyMatchVersion || last.Automatic != (c.obstacle == "") || !strings.Contains(fmt.Sprint(remedies[0].Manual), c.obstacle) {
			t.Errorf("%+v: automatic is %t, after %v", c, last.Automatic, remedies[0].Manual)
		}
	}
}

func TestEachChangeHasItsReleaseAsSource(t *testing.T) {
	for _, row := range changes() {
		if !strings.HasPrefix(row.Source, fmt.Sprintf("cluster-autoscaler-1.%d.", row.Minor)) {
			t.Errorf("1.%d has the source %q", row.Minor, row.Source)
		}
	}
}
