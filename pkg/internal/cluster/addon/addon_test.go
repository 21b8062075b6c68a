package addon

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestJudge(t *testing.T) {
	const digest = "@sha256:0123"
	for _, c := range []struct {
		image, logged string
		server        uint
		fit           Fit
		isUnsupported bool
	}{
		{"example.com/autoscaling/cluster-autoscaler:v1.21.3", "", 21, Fits, false},
		{"example.com:5000/mirrored-cluster-autoscaler-arm64:1.26.2-corp.1", "", 21, TooNew, true},
		{"cluster-autoscaler:v1.21.0" + digest, "", 25, TooOld, true},
		{"cluster-autoscaler:v1.21.0" + digest, "1.25.1", 25, Fits, false},
		{"example.com:5000/cluster-autoscaler" + digest, "1.26.2", 21, TooNew, true},
		{"example.com:5000/cluster-autoscaler" + digest, "", 21, Unknown, false},
		{"cluster-autoscaler:latest", "", 21, Unknown, false},
		{"cluster-autoscaler:v1.90.0", "", 21, Unknown, false},
		{"cluster-autoscaler:v1.36.1", "", 90, Unknown, false},
		{"cluster-autoscaler:v1.21.3", "", 0, Unknown, false},
		{"metrics-server-amd64:v0.3.7", "", 21, Fits, false},
		{"metrics-server-amd64:v0.3.7", "", 22, TooOld, true},
		{"metrics-server:v0.8.1", "", 25, TooNew, false},
		{"eks/kube-proxy:v1.24.7-minimal-eksbuild.2", "", 27, TooOld, true},
		{"kube-proxy:v1.25.0", "", 28, Fits, false},
		{"example.com/ingress-nginx/controller:v1.9.0", "", 33, TooOld, false},
	} {
		verdict, isKnown := Judge(corev1.Container{Image: c.image}, c.logged, c.server)
		if !isKnown || verdict.Fit != c.fit || verdict.IsUnsupported() != c.isUnsupported {
			t.Errorf("%s on 1.%d: fit %d: %s", c.image, c.server, verdict.Fit, verdict.Reason)
		}
	}
	for _, image := range []string{"example.com/controller:v1.9.0", "cluster-autoscaler/sidecar:v1.21.0", "nometrics-server:v0.3.7"} {
		if name := NameOf(image); name != "" {
			t.Errorf("%s is taken for %s", image, name)
		}
	}
}

func TestTheTablesAreInOrderAndHaveSources(t *testing.T) {
	for _, row := range rules() {
		for i, release := range row.Releases[1:] {
			if !release.version().GreaterThan(row.Releases[i].version()) || row.Source == "" {
				t.Errorf("%s %s", row.Name, release.Minor)
			}
		}
	}
	if lifetime, _ := LifetimeOf("CSIStorageCapacity", "v1"); lifetime.Added != 24 {
		t.Errorf("got %+v", lifetime)
	}
}
