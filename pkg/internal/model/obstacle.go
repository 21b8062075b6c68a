package model

import (
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
)

// Obstacle is a finding that blocks writes, with the way around it if there is one.
type Obstacle struct {
	Finding v1.Finding
	// Bypass relaxes the obstacle and restores it.
	Bypass []v1.Action
	Risks  []v1.Risk
	Notes  []string
}

// WithBypasses returns the remedy with the obstacles' bypasses added, or false if one has none.
func WithBypasses(obstacles []Obstacle, remedy v1.Remedy) (v1.Remedy, bool) {
	for _, obstacle := range slices.Backward(obstacles) {
		if obstacle.Bypass == nil {
			return v1.Remedy{}, false
		}
		remedy.Actions = action.Merge(obstacle.Bypass, remedy.Actions)
		remedy.Risks = slices.Concat(remedy.Risks, obstacle.Risks)
		remedy.Notes = slices.Concat(remedy.Notes, obstacle.Notes)
	}
	return remedy, true
}
