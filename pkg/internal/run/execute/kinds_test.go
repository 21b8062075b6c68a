package execute

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// declaredKinds reads the API's source, so that no new kind can be forgotten here.
func declaredKinds(t *testing.T) []v1.ActionKind {
	file, err := parser.ParseFile(token.NewFileSet(), "../../../api/v1/action.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var kinds []v1.ActionKind
	for node := range ast.Preorder(file) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue {
			continue
		}
		if name, isNamed := spec.Type.(*ast.Ident); isNamed && name.Name == "ActionKind" {
			kinds = append(kinds, v1.ActionKind(strings.Trim(types.ExprString(spec.Values[0]), `"`)))
		}
	}
	if len(kinds) < len(apiWrites)+len(etcdWrites) {
		t.Fatalf("found only %v", kinds)
	}
	return kinds
}

func TestEveryKindHasACompleteRow(t *testing.T) {
	for _, kind := range declaredKinds(t) {
		traits := action.TraitsOf(kind)
		onAPI, onEtcd := apiWrites[kind], etcdWrites[kind]
		switch traits.Store {
		case action.APIServer:
			if onAPI.request == nil || onAPI.isDone == nil || traits.Verb == "" {
				t.Errorf("%s lacks its request, its test of being done or its permission", kind)
			}
		case action.Etcd:
			if onEtcd.request == nil || onEtcd.isDone == nil {
				t.Errorf("%s lacks its request or its test of being done", kind)
			}
		case action.NoStore:
		default:
			t.Errorf("%s has no traits", kind)
		}
		if !traits.LeavesNothing && traits.Inverse == "" && traits.WhyFinal == "" {
			t.Errorf("%s has no inverse, and no reason for that", kind)
		}
	}
}

func TestEachPermissionIsThatOfTheRequest(t *testing.T) {
	verbs := map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
	for kind, write := range apiWrites {
		step := v1.Action{Kind: kind, Target: target, Finalizer: "mine", Field: "/spec/size", From: fieldpath.JSON(0), To: fieldpath.JSON(1)}
		from := draft{step: step}
		if kind != v1.ActionCreate {
			from.object = &unstructured.Unstructured{}
			if err := from.object.UnmarshalJSON([]byte(`{"apiVersion":"v1","kind":"Namespace","spec":{"size":0,"finalizers":["mine"]}}`)); err != nil {
				t.Fatal(err)
			}
			from.changes = newPatch(from.object)
		}
		request, err := write.request(from)
		wanted := permissionFor(step)
		path := strings.TrimRight("/api/v1/"+wanted.Resource+"/"+wanted.Name+"/"+wanted.Subresource, "/")
		if err != nil || verbs[request.Method] != wanted.Verb || request.Path != path {
			t.Errorf("%s sends %s %s, and checks %s %s: %v", kind, request.Method, request.Path, wanted.Verb, path, err)
		}
	}
}

func TestADeferredEvictionNeedsTheRightToEvict(t *testing.T) {
	for granted, want := range map[string]v1.Rehearsal{"create pods/eviction": v1.RehearsalDeferred, "patch pods/": v1.RehearsalForbidden} {
		executor := executorOn(t, func(w http.ResponseWriter, request *http.Request) {
			var review authorizationv1.SelfSubjectAccessReview
			_ = json.NewDecoder(request.Body).Decode(&review)
			asked := review.Spec.ResourceAttributes
			review.Status.Allowed = asked.Verb+" "+asked.Resource+"/"+asked.Subresource == granted
			_ = json.NewEncoder(w).Encode(review)
		})
		steps := []v1.Action{action.Evict(source.Pods.Named("shop", "web"), "node", "")}
		steps[0].Rehearsal = v1.RehearsalDeferred
		executor.RehearseAll(t.Context(), steps)
		if steps[0].Rehearsal != want {
			t.Errorf("with %s: %s (%s)", granted, steps[0].Rehearsal, steps[0].Detail)
		}
	}
}
