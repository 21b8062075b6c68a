package scripts

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/standin"
)

func serve(ts *testscript.TestScript, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	ctx, endRequests := context.WithCancel(context.Background())
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.StartTLS()
	ts.Defer(func() {
		endRequests() // Close waits for those that hang
		server.Close()
	})
	return server
}

func deny(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "frozen \x1b[31muntil\nMonday"}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// webhook NAME OPERATIONS RESOURCE SERVER intercepts requests in $NS, or in the
// namespace ns. SERVER is missing (a Service), refused (a port) or denying.
func webhook(ts *testscript.TestScript, _ bool, args []string) {
	name, namespace := args[0], cmp.Or(options(args[4:])["ns"], ts.Getenv("NS"))
	client := map[string]string{
		"missing": fmt.Sprintf(`{service: {namespace: default, name: %s}}`, name),
		"refused": `{url: "https://127.0.0.1:1/"}`,
	}[args[3]]
	if args[3] == "denying" {
		server := serve(ts, deny)
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		client = fmt.Sprintf(`{url: %q, caBundle: %s}`, server.URL, base64.StdEncoding.EncodeToString(authority))
	}
	// The rule for LimitRanges shows when the API server has noticed the webhook.
	createForNow(ts, manifest(ts, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s},
webhooks: [{name: %[1]s.example.com, clientConfig: %s, sideEffects: None, admissionReviewVersions: [v1],
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{operations: [%s], apiGroups: ["*"], apiVersions: ["*"], resources: [%q], scope: Namespaced}, {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [limitranges]}]}]}`,
		name, client, namespace, args[1], args[2]))
	probe := manifest(ts, `{apiVersion: v1, kind: LimitRange, metadata: {name: probe, namespace: %s}}`, namespace)
	ts.Check(lab.Until(context.Background(), func() error {
		if _, err := worldOf(ts).clientFor(probe).Create(context.Background(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return errors.New("the webhook is not called yet")
		}
		return nil
	}))
}

// apiservice GROUP SERVER registers an aggregated API, with the Service
// default/NAME, where NAME is the group's first word. The option ns makes it
// name a wrong namespace. SERVER is missing, for no such Service, or a mode of
// standin.AggregatedAPI.
func apiService(ts *testscript.TestScript, _ bool, args []string) {
	group, mode, port := args[0], args[1], "443"
	name, _, _ := strings.Cut(group, ".")
	if mode != "missing" {
		address, err := url.Parse(serve(ts, standin.AggregatedAPI(group, mode)).URL)
		ts.Check(err)
		port = address.Port()
		createForNow(ts, manifest(ts, `{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: default}, spec: {type: ExternalName, externalName: localhost}}`, name))
	}
	createForNow(ts, manifest(ts, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.%s},
spec: {group: %[1]s, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: %s, name: %s, port: %s}}}`,
		group, cmp.Or(options(args[2:])["ns"], "default"), name, port))
}
