package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Gaps collects what could not be read. It is safe for concurrent use.
type Gaps struct {
	mutex sync.Mutex
	byKey map[string]v1.Gap
}

// Add notes that what could not be read. It returns whether err is an error at all.
func (g *Gaps) Add(what string, err error) bool {
	if err == nil {
		return false
	}
	reason := v1.GapUnavailable
	switch code := StatusCode(err); {
	case errors.Is(err, ErrNotCaptured):
		reason = v1.GapNotCaptured
	case code == http.StatusForbidden || code == http.StatusUnauthorized:
		reason = v1.GapForbidden
	case code == http.StatusGatewayTimeout || errors.Is(err, context.DeadlineExceeded):
		reason = v1.GapTimedOut
	}
	g.Note(v1.Gap{What: what, Reason: reason, Detail: text.Clip(err.Error())})
	return true
}

// Note adds a gap that no failed read stands for.
func (g *Gaps) Note(gap v1.Gap) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.byKey == nil {
		g.byKey = map[string]v1.Gap{}
	}
	g.byKey[gap.What] = gap
}

// List returns the gaps in a stable order, and never nil.
func (g *Gaps) List() []v1.Gap {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	gaps := slices.AppendSeq([]v1.Gap{}, maps.Values(g.byKey))
	slices.SortFunc(gaps, func(a, b v1.Gap) int { return cmp.Compare(a.What, b.What) })
	return gaps
}
