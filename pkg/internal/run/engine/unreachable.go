package engine

import (
	_ "embed"
	"fmt"
	"net/http"
	"slices"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

//go:embed unreachable.yaml
var unreachableData []byte

// connectionFault is one way in which first contact with an API server fails.
type connectionFault struct {
	table.Signature
	Advice string `json:"advice"`
	// MayBeEtcd means that a lost quorum looks the same.
	MayBeEtcd bool `json:"mayBeEtcd"`
}

var connectionFaults = table.Lazy[connectionFault]("unreachable.yaml", unreachableData)

// faultIndex returns the first row that matches, or -1.
func faultIndex(message string) int {
	return slices.IndexFunc(connectionFaults(), func(fault connectionFault) bool {
		_, isMatch := fault.Pattern.Match(message)
		return isMatch
	})
}

// explainUnreachable adds the cause that the error shows, and what to do about it.
func explainUnreachable(err error, definition *diagnosis.Definition) error {
	mayBeEtcd := source.StatusCode(err) >= http.StatusInternalServerError
	if index := faultIndex(err.Error()); index >= 0 && source.StatusCode(err) == 0 {
		fault := connectionFaults()[index]
		err, mayBeEtcd = fmt.Errorf("%w. %s", err, fault.Advice), fault.MayBeEtcd
	}
	worksWithoutServer := slices.Contains(definition.Needs, diagnosis.NeedsEtcd) && source.StatusCode(err) != http.StatusUnauthorized
	if advice := definition.Wording.IfUnreachable; advice != "" && (mayBeEtcd || worksWithoutServer) {
		return fmt.Errorf("%w. %s", err, advice)
	}
	return err
}
