package node

import (
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// explanation is a table's cause of a machine's trouble, with its repair.
type explanation struct {
	Cause  string          `json:"cause"`
	Repair string          `json:"repair"`
	Steps  []v1.ManualStep `json:"steps"`
}

// remedy puts the Node's name in place of NODE in each command.
func (e explanation) remedy(name, node string) v1.Remedy {
	remedy := model.Manual(name, e.Repair)
	for _, step := range e.Steps {
		step.Command = strings.ReplaceAll(step.Command, "NODE", shell.Join(shell.Value(node)))
		remedy.Manual = append(remedy.Manual, step)
	}
	return remedy
}
