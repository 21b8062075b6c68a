package catalogue

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryRowIsCompleteAndReachable(t *testing.T) {
	for _, row := range rows() {
		if row.Source == "" || row.Controller == "" || row.Loses == "" ||
			!slices.Contains([]Loss{LossNothing, LossCluster, LossExternal, LossData, LossGuard, LossUnknown}, row.Loss) {
			t.Errorf("%v is incomplete", row.Finalizers)
		}
		if row.Loss == LossNothing && (!row.Checked || len(row.Groups) == 0) {
			t.Errorf("%v loses nothing, which needs a check and an API group", row.Finalizers)
		}
		group := strings.ReplaceAll(strings.Join(row.Groups[:min(1, len(row.Groups))], ""), "*", "x")
		kind := strings.Join(row.Kinds[:min(1, len(row.Kinds))], "")
		for _, pattern := range row.Finalizers {
			if found := Lookup(strings.ReplaceAll(pattern, "*", "x"), group, kind); found.Loses != row.Loses {
				t.Errorf("%s is hidden by the row for %v", pattern, found.Finalizers)
			}
		}
	}
}

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		finalizer, group string
		want             Loss
	}{
		{"kopf.zalando.org/KopfFinalizerMarker", "kubernetes.dask.org", LossNothing},
		{"kopf.zalando.org/KopfFinalizerMarker", "databases.example.com", LossUnknown},
		{"kopf.zalando.org/KopfFinalizerMarker", "", LossUnknown},
		{"cephcluster.ceph.rook.io", "ceph.rook.io", LossData},
		{"finalizers.s3.services.k8s.aws/Bucket", "s3.services.k8s.aws", LossExternal},
		{"resources-finalizer.argocd.argoproj.io/background", "argoproj.io", LossCluster},
		{"orphan", "apps", LossGuard},
		{"example.com/orphan", "apps", LossUnknown},
	} {
		if got := Lookup(c.finalizer, c.group, "Widget").Loss; got != c.want {
			t.Errorf("%s on %q loses %s, want %s", c.finalizer, c.group, got, c.want)
		}
	}
}

func TestOneFinalizerMeansAnotherThingOnEachKind(t *testing.T) {
	for kind, isGuard := range map[string]bool{"Application": false, "ApplicationSet": true, "AppProject": true} {
		row := Lookup("resources-finalizer.argocd.argoproj.io", "argoproj.io", kind)
		if row.DoesDamage() != isGuard || (row.Destroys == "") != isGuard {
			t.Errorf("on a %s, skipping it loses %s, and running it destroys %q", kind, row.Loss, row.Destroys)
		}
	}
}
