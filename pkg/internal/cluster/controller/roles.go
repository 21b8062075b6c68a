package controller

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

//go:embed roles.yaml
var roleData []byte

// role is what a workload or a container is for. roles.yaml explains each.
type role string

const (
	roleTool    role = "tool"
	roleHelper  role = "helper"
	roleSidecar role = "sidecar"
)

type roleRow struct {
	Role  role     `json:"role"`
	Words []string `json:"words"`
}

var roleRows = table.Lazy[roleRow]("roles.yaml", roleData)

func (r role) has(isMatch func(word string) bool) bool {
	return slices.ContainsFunc(roleRows(), func(row roleRow) bool { return row.Role == r && slices.ContainsFunc(row.Words, isMatch) })
}

// isIn reports whether one of the role's words is anywhere in the names.
func (r role) isIn(names string) bool {
	joined := "-" + strings.Join(words(names), "-") + "-"
	return r.has(func(word string) bool { return strings.Contains(joined, "-"+word+"-") })
}

// ends reports whether one of the role's words ends the name.
func (r role) ends(name string) bool {
	return r.has(func(word string) bool { return endsWith(name, word) })
}

// endsWith allows for what Helm puts in front of a name.
func endsWith(name, end string) bool { return name == end || strings.HasSuffix(name, "-"+end) }
