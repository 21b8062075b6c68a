package kube

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// Exec runs a program in a container, without a shell, and keeps its two streams apart.
func (c *Connection) Exec(ctx context.Context, pod v1.ObjectRef, container string, command ...string) (stdout, stderr []byte, err error) {
	address := *c.base
	address.Path = strings.TrimSuffix(address.Path, "/") + PathOf(pod) + "/exec"
	address.RawQuery = url.Values{"container": {container}, "command": command, "stdout": {"true"}, "stderr": {"true"}}.Encode()
	// Servers before 1.30 speak only SPDY, and some proxies only WebSocket.
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, &address)
	if err != nil {
		return nil, nil, err
	}
	webSocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return nil, nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return nil, nil, err
	}
	var out, complaints bytes.Buffer
	done := make(chan error, 1)
	// A handshake with a dead node's kubelet does not heed the context.
	go func() {
		done <- executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &out, Stderr: &complaints})
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	return out.Bytes(), complaints.Bytes(), withStatus(err)
}

// withStatus gives a refusal back the code that SPDY's handshake drops.
func withStatus(err error) error {
	if err == nil || !strings.Contains(err.Error(), " is forbidden: ") {
		return err
	}
	message := strings.TrimPrefix(err.Error(), "unable to upgrade connection: ")
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Message: message}}
}
