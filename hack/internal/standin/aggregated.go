package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AggregatedAPI serves version v1beta1 of the group, in one of these modes:
//
//	healthy       it serves no types
//	masters-only  it answers as metrics-server 0.3.7 does on Kubernetes 1.22 and later
//	hanging       it has 20 types, and never answers a list
func AggregatedAPI(group, mode string) http.HandlerFunc {
	path := "/apis/" + group + "/v1beta1"
	types := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList", APIVersion: "v1"}, GroupVersion: group + "/v1beta1"}
	types.APIResources = []metav1.APIResource{{Name: "readings", Kind: "Reading", Verbs: []string{"get"}}}
	for i := range map[string]int{"hanging": 20}[mode] {
		types.APIResources = append(types.APIResources, metav1.APIResource{Name: fmt.Sprint("slow", i), Kind: fmt.Sprint("Slow", i), Namespaced: true, Verbs: []string{"list", "delete"}})
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case mode == "masters-only" && !slices.Contains(r.Header.Values("X-Remote-Group"), "system:masters"):
			http.Error(w, fmt.Sprintf("Internal Server Error: %q: the server could not find the requested resource", r.URL.Path), http.StatusInternalServerError)
		case r.URL.Path == path:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(types)
		case strings.HasPrefix(r.URL.Path, path+"/"):
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}
}
