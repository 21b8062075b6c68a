package standin

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
)

// Serve answers on loopback until the context ends.
func Serve(ctx context.Context, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the API server drops its spare connections
	server.StartTLS()
	context.AfterFunc(ctx, server.Close)
	return server
}
