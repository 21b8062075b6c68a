package whyevicted_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/cmd/whyevicted"
)

// serveDaemonSet is an API server that has the DaemonSet "agent" and a node that it does not select.
// It lists some events in "shop", and sends others to a watch. The result is the flags that reach it.
func serveDaemonSet(t *testing.T, listed, watched []string) []string {
	objects := map[string]string{
		"/version":                                       `{"gitVersion":"v1.34.0"}`,
		"/api/v1/namespaces/shop":                        line("{kind: Namespace, metadata: {name: shop}}"),
		"/api/v1/namespaces/kube-system":                 line("{kind: Namespace, metadata: {name: kube-system}}"),
		"/api/v1/nodes/n1":                               nodeInPool("batch"),
		"/apis/apps/v1/namespaces/shop/daemonsets/agent": daemonSet,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var items, changes []string
		if r.URL.Path == "/api/v1/namespaces/shop/events" {
			items, changes = listed, watched
		}
		switch {
		case r.URL.Query().Has("watch"):
			for _, object := range changes {
				fmt.Fprintf(w, `{"type":"ADDED","object":%s}`, strings.Replace(object, `"metadata":{}`, `"metadata":{"uid":"e1"}`, 1))
			}
			_ = http.NewResponseController(w).Flush() // it fails only if the client has gone
			<-r.Context().Done()
		case r.URL.Query().Has("limit"):
			fmt.Fprintf(w, `{"metadata":{"resourceVersion":"1"},"items":[%s]}`, strings.Join(items, ","))
		case objects[r.URL.Path] != "":
			fmt.Fprint(w, objects[r.URL.Path])
		default:
			w.Header().Set("Audit-Id", "1")
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "config")
	content := line("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL)
	if err := os.WriteFile(kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"daemonset/agent", "-n", "shop", "--kubeconfig", kubeconfig, "-o", "json"}
}

func TestEventsLeadToTheOwnerAndTheNode(t *testing.T) {
	got := run(t, "", serveDaemonSet(t, []string{born(0, daemonPod+"/u1"), daemonDeleted}, nil)...)
	var found v1.Explanation
	if json.Unmarshal([]byte(got.stdout), &found) != nil || verdicts(&found) != "node-mismatch likely" {
		t.Errorf("got %+v", got)
	}
}

// stopAt ends a context once it has been sent the text.
type stopAt struct {
	text string
	stop context.CancelFunc
}

func (s stopAt) Write(content []byte) (int, error) {
	if bytes.Contains(content, []byte(s.text)) {
		s.stop()
	}
	return len(content), nil
}

func TestAWatchExplainsWhatItIsSent(t *testing.T) {
	args := append(serveDaemonSet(t, []string{born(0, daemonPod+"/u1")}, []string{daemonDeleted}), "--watch")
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var stdout, stderr bytes.Buffer
	code := whyevicted.Run(ctx, args, strings.NewReader(""), io.MultiWriter(&stdout, stopAt{"node-mismatch", stop}), &stderr)
	if code != 0 || !strings.Contains(stdout.String(), "node-mismatch") {
		t.Errorf("got %d, %q: %s", code, &stderr, &stdout)
	}
}
