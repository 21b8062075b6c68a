package nodes

import "github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"

// Keep is what tells a Node's owner, of what a capture otherwise takes out.
var Keep = redact.Keep{Annotations: []string{"cluster.x-k8s.io/", openShiftMachine}}
