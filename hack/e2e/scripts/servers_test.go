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
	"k8s.io/apimachinery/pkg/types"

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

// admitting starts a webhook's server, and returns its clientConfig. It refuses the requests that isAllowed does not allow.
func admitting(ts *testscript.TestScript, isAllowed func(context.Context, *admissionv1.AdmissionRequest) bool) string {
	server := serve(ts, func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: isAllowed(r.Context(), review.Request), Result: &metav1.Status{Message: "frozen \x1b[31muntil\nMonday"},
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`{url: %q, caBundle: %s}`, server.URL, base64.StdEncoding.EncodeToString(authority))
}

// comeback DEPLOYMENT TYPE/NAME starts the Deployment in the middle of a write to
// the object. That write goes through once the Deployment has a pod.
func comeback(ts *testscript.TestScript, _ bool, args []string) {
	cluster, namespace := worldOf(ts).typed, ts.Getenv("NS")
	kind, name, _ := strings.Cut(args[1], "/")
	client := admitting(ts, func(ctx context.Context, request *admissionv1.AdmissionRequest) bool {
		if request.Name != name || *request.DryRun {
			return request.Operation == admissionv1.Update
		}
		_, err := cluster.AppsV1().Deployments(namespace).Patch(ctx, args[0], types.MergePatchType, []byte(`{"spec":{"replicas":1}}`), metav1.PatchOptions{})
		return err == nil && lab.Until(ctx, func() error {
			pods, err := cluster.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "run=" + args[0]})
			if err == nil && len(pods.Items) == 0 {
				return errors.New("it has no pod yet")
			}
			return err
		}) == nil
	})
	register(ts, args[0], namespace, "UPDATE", kind+"s", client)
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
		client = admitting(ts, func(context.Context, *admissionv1.AdmissionRequest) bool { return false })
	}
	register(ts, name, namespace, args[1], args[2], client)
}

// register returns once the API server calls the webhook, which must refuse a LimitRange.
func register(ts *testscript.TestScript, name, namespace, operations, resource, client string) {
	// The rule for LimitRanges shows when the API server has noticed the webhook.
	createForNow(ts, manifest(ts, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s},
webhooks: [{name: %[1]s.example.com, clientConfig: %s, sideEffects: None, admissionReviewVersions: [v1],
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{operations: [%s], apiGroups: ["*"], apiVersions: ["*"], resources: [%q], scope: Namespaced}, {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [limitranges]}]}]}`,
		name, client, namespace, operations, resource))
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
