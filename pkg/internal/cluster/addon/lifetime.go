package addon

import (
	_ "embed"
	"slices"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

//go:embed lifetimes.yaml
var lifetimeData []byte

// Lifetime is when Kubernetes served one version of some built-in kinds. Its numbers are minor versions.
type Lifetime struct {
	Kinds   []string `json:"kinds"`
	Version string   `json:"version"`
	Added   uint     `json:"added"`
	// Removed is the first release without it, or 0.
	Removed uint `json:"removed"`
}

var lifetimes = table.Lazy[Lifetime]("lifetimes.yaml", lifetimeData)

// LifetimeOf looks up a version of a built-in kind.
func LifetimeOf(kind, version string) (Lifetime, bool) {
	for _, row := range lifetimes() {
		if row.Version == version && slices.Contains(row.Kinds, kind) {
			return row, true
		}
	}
	return Lifetime{}, false
}
