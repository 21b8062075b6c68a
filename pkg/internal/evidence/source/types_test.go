package source

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestResolveTakesKubectlsSpellings(t *testing.T) {
	knative := Type{schema.GroupVersionResource{Group: "serving.knative.dev", Version: "v1", Resource: "services"}, "Service", true}
	types := &Types{Served: []Served{
		{Type: Services, Aliases: []string{"service", "svc"}, Versions: []string{"v1"}},
		{Type: Deployments, Aliases: []string{"", "deploy"}, Versions: []string{"v1"}},
		{Type: knative, Aliases: []string{"ksvc"}, Versions: []string{"v1", "v1beta1"}},
	}}
	for spelling, want := range map[string]Type{
		"svc": Services, "Service": Services, "services.v1.": Services, "services.": Services,
		"deployment": Deployments, "deploy.apps": Deployments, "Deployment.v1.apps": Deployments,
		"ksvc": knative, "service.serving": knative, "services.v1beta1.serving.knative.dev": knative.At("v1beta1"),
	} {
		if got, err := types.Resolve(spelling); got != want || err != nil {
			t.Errorf("%s is %v, %v", spelling, got, err)
		}
	}
	for _, spelling := range []string{"", "widgets", "deployments.batch", "services.v9.serving.knative.dev"} {
		if _, err := types.Resolve(spelling); !errors.Is(err, ErrUnknownType) {
			t.Errorf("%q gives %v", spelling, err)
		}
	}
	for _, group := range []string{"cluster.x-k8s.io", "postgresql.cnpg.io"} {
		types.Served = append(types.Served, Served{Type: Type{schema.GroupVersionResource{Group: group, Version: "v1", Resource: "clusters"}, "Cluster", true}})
	}
	if _, err := types.Resolve("cluster"); err == nil || errors.Is(err, ErrUnknownType) || !strings.Contains(err.Error(), "clusters.postgresql.cnpg.io") {
		t.Errorf("a name of two custom types gives %v", err)
	}
	if got, err := types.Resolve("cluster.postgresql"); got.Group != "postgresql.cnpg.io" {
		t.Errorf("with its group it is %v, %v", got, err)
	}
	types.Failed = map[schema.GroupVersion]error{{Group: "example.com", Version: "v1"}: errors.New("down")}
	if _, err := types.Resolve("widgets"); err == nil || errors.Is(err, ErrUnknownType) {
		t.Errorf("with partial discovery, a type must not count as missing: %v", err)
	}
}
