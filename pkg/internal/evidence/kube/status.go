package kube

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// ProtobufMagic opens every protobuf answer.
const ProtobufMagic = "k8s\x00"

// Path is the API path of a type, or with a name of one object.
func Path(resource schema.GroupVersionResource, namespace, name string) string {
	path := "/apis/" + resource.Group + "/" + resource.Version
	if resource.Group == "" {
		path = "/api/" + resource.Version
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	path += "/" + resource.Resource
	if name != "" {
		path += "/" + name
	}
	return path
}

// PathOf is the API path of the object.
func PathOf(ref v1.ObjectRef) string {
	version := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupVersion()
	return Path(version.WithResource(ref.Resource), ref.Namespace, ref.Name)
}

func statusError(response *http.Response, body io.Reader) error {
	const limit = 1 << 20
	content, _ := io.ReadAll(io.LimitReader(body, limit))
	status, ok := decodeStatus(content)
	if !ok {
		// Aggregated APIs and proxies answer in plain text.
		status = metav1.Status{Status: metav1.StatusFailure, Message: response.Status}
		if words := strings.TrimSpace(string(content)); words != "" {
			status.Message += ": " + words
		}
	}
	status.Code = int32(response.StatusCode) //nolint:gosec // HTTP codes have three digits
	if !ok && response.StatusCode == http.StatusNotFound && !passedAPIServer(response.Header) {
		status.Code, status.Message = http.StatusBadGateway, "something in front of the API server answered "+status.Message
	}
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{}
		}
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// passedAPIServer looks for the headers that the API server puts on every answer, also on one in plain text.
func passedAPIServer(header http.Header) bool {
	return header.Get("Audit-Id") != "" || header.Get("X-Kubernetes-Pf-Flowschema-Uid") != "" || header.Get("Cache-Control") == "no-cache, private"
}

func decodeStatus(content []byte) (status metav1.Status, ok bool) {
	if message, isProtobuf := strings.CutPrefix(string(content), ProtobufMagic); isProtobuf {
		var envelope runtime.Unknown
		ok = envelope.Unmarshal([]byte(message)) == nil && status.Unmarshal(envelope.Raw) == nil
	} else {
		ok = json.Unmarshal(content, &status) == nil
	}
	return status, ok && status.Message != ""
}
