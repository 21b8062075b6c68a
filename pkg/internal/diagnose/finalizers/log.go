package finalizers

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// addLog adds the last error that a running controller has logged about the
// object. That can show that waiting for it is of no use.
func (d *diagnoser) addLog(ctx context.Context, h *holder) {
	if h.verdict.Code != v1.CodeControllerRunning || !h.isDeleting() {
		return
	}
	for _, query := range d.search.Logs(ctx, h.question(), *h.verdict.Workload) {
		line, isNamed, isFound := h.lastError(d.logErrors(ctx, query))
		if !isFound {
			continue
		}
		h.verdict.Evidence = append(h.verdict.Evidence, fmt.Sprintf("the log of pod/%s has %s", query.Pod, line))
		switch {
		case d.terminating(ctx, line.Terminating) != nil && line.Terminating == h.home():
			h.verdict.Code = v1.CodeControllerBlocked
			if !isNamed {
				h.verdict.Confidence = v1.Possible
			}
		case h.isRefusal(line.Text):
			h.verdict.Code, h.refusedIn = v1.CodeControllerDenied, "log"
		}
		return
	}
}

func (d *diagnoser) logErrors(ctx context.Context, query source.LogQuery) []logscan.Error {
	return d.logs.Get(query, func() []logscan.Error {
		errs, err := logscan.LatestErrors(ctx, d.Source, query)
		d.Gaps.Add(query.String(), err)
		return errs
	})
}

// lastError finds the last error about the object since its deletion. Failing
// that, it takes a refusal by the object's namespace that names no object at all.
func (h holder) lastError(errs []logscan.Error) (found logscan.Error, isNamed, isFound bool) {
	for _, line := range slices.Backward(errs) {
		switch {
		case !line.Time.IsZero() && line.Time.Before(h.deleted):
		case line.Mentions(h.name) && (h.namespace == "" || line.Mentions(h.namespace)):
			return line, true, true
		case !isFound && h.namespace != "" && line.Terminating == h.namespace && !line.HasSubject(h.namespace):
			found, isFound = line, true
		}
	}
	return found, false, isFound
}
