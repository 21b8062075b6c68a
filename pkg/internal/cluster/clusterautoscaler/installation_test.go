package clusterautoscaler

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

func TestTheProvisionTimeIsTheAutoscalersOwn(t *testing.T) {
	for flag, want := range map[string]string{
		"--v=4": "15 minutes", "--max-node-provision-time=25m0s": "25 minutes", "--max-node-provision-time=90s": "1m30s",
	} {
		autoscaler := Installation{Flags: FlagsOf(corev1.Container{Command: []string{"cluster-autoscaler", flag}})}
		if got := text.Minutes(autoscaler.ProvisionTime()); got != want {
			t.Errorf("%s: got %s, want %s", flag, got, want)
		}
	}
}
