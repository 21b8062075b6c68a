package clusterautoscaler

import (
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
)

// Keep is what this package reads of what a capture otherwise takes out.
var Keep = redact.Keep{
	Programs: []func(image, program string) bool{func(image, program string) bool {
		return addon.NameOf(image) == addon.Autoscaler || program == addon.Autoscaler
	}},
	ConfigMapKeys: []func(name, key string) bool{func(name, key string) bool {
		return strings.Contains(name, "autoscaler") && key == "status"
	}},
}
