package capture

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// failure is an error, with as much of its kind as diagnoses tell apart.
type failure struct {
	Message string `json:"message"`
	// Code and Reason are the server's.
	Code   int32  `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	Kind   string `json:"kind,omitempty"`
}

var kinds = map[string]error{"timeout": context.DeadlineExceeded, "no-room": etcd.ErrNoRoom, "bad-name": source.ErrBadName}

const kindSilence = "etcd-silence"

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Message: redact.Text(err.Error())}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		f.Code, f.Reason = status.ErrStatus.Code, string(status.ErrStatus.Reason)
	}
	for kind, sentinel := range kinds {
		if errors.Is(err, sentinel) {
			f.Kind = kind
		}
	}
	if _, ok := errors.AsType[*etcd.SilenceError](err); ok {
		f.Kind = kindSilence
	}
	return f
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Code != 0:
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: f.Code, Reason: metav1.StatusReason(f.Reason), Message: f.Message}}
	case f.Kind == kindSilence:
		return &etcd.SilenceError{Detail: f.Message}
	default:
		return replayedError{f.Message, kinds[f.Kind]}
	}
}

type replayedError struct {
	message string
	kind    error
}

func (e replayedError) Error() string { return e.message }
func (e replayedError) Unwrap() error { return e.kind }
