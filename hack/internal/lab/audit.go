package lab

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// AuditLog is an API server's record of requests.
type AuditLog struct {
	Path  string
	admin Shell
}

// Request is one entry of an audit log.
type Request struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ Resource, Namespace, Name, Subresource string }
	ResponseStatus   struct{ Code int }
}

// Target is RESOURCE/NAME, and then any subresource.
func (r Request) Target() string {
	return strings.TrimSuffix(r.ObjectRef.Resource+"/"+r.ObjectRef.Name+"/"+r.ObjectRef.Subresource, "/")
}

// Succeeded is false if the server refused the request, or failed at it.
func (r Request) Succeeded() bool { return r.ResponseStatus.Code < 400 }

func (r Request) isWrite() bool {
	isQuestion := slices.Contains([]string{"get", "list", "watch"}, r.Verb) || strings.HasSuffix(r.ObjectRef.Resource, "reviews")
	return !isQuestion && !strings.Contains(r.RequestURI, "dryRun=All") && !IsRenewal(r.RequestURI)
}

// IsRenewal is true of a request that only renews the note on what a run has relaxed. Their number depends on its speed.
func IsRenewal(uri string) bool { return strings.Contains(uri, "fieldManager=kubectl-fix-renewal") }

// Writes are the changes that `kubectl fix` has asked for, in their order, whether or not they succeeded.
func (l AuditLog) Writes(ctx context.Context) ([]Request, error) {
	requests, err := l.Requests(ctx, `"userAgent":"kubectl-fix`)
	return slices.DeleteFunc(requests, func(request Request) bool { return !request.isWrite() }), err
}

// Flush returns once the log has the requests that were answered so far.
func (l AuditLog) Flush(ctx context.Context) error {
	_, err := l.Requests(ctx, rand.Text())
	return err
}

// Requests are those answered so far whose entry holds the text.
func (l AuditLog) Requests(ctx context.Context, text string) ([]Request, error) {
	// The server logs a request after it has answered. A later request marks how far to read.
	marker := "marker-" + strings.ToLower(rand.Text())
	if _, err := l.admin.Kubectl(ctx, "", "get", "--raw", "/api/v1/namespaces/default/configmaps?labelSelector="+marker); err != nil {
		return nil, err
	}
	var requests []Request
	err := Until(ctx, func() (err error) {
		requests, err = l.read([]byte(text), []byte(marker))
		return err
	})
	return requests, err
}

func (l AuditLog) read(text, marker []byte) ([]Request, error) {
	file, err := os.Open(l.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var requests []Request
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil, fmt.Errorf("%s lacks %s: %w", l.Path, marker, err)
		}
		if bytes.Contains(line, marker) {
			return requests, nil
		}
		if bytes.Contains(line, text) {
			var request Request
			if err := json.Unmarshal(line, &request); err != nil {
				return nil, err
			}
			requests = append(requests, request)
		}
	}
}
