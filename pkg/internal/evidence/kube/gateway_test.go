package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

func TestOnlyTheAPIServerCanSayThatSomethingIsAbsent(t *testing.T) {
	const status = `{"kind":"Status","message":"pods \"web\" not found","code":404}`
	for name, c := range map[string]struct {
		header, body string
		isAbsent     bool
	}{
		"a status":                  {body: status, isAbsent: true},
		"a group that it lacks":     {header: "Audit-Id", body: "404 page not found", isAbsent: true},
		"a gateway without a route": {body: "404 page not found"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if c.header != "" {
					w.Header().Set(c.header, "1")
				}
				w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
				http.Error(w, c.body, http.StatusNotFound)
			}))
			defer server.Close()
			connection, err := Connect(&rest.Config{Host: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			_, err = connection.Send(t.Context(), Request{Method: http.MethodGet, Path: "/api/v1/pods"})
			if err == nil || source.IsAbsent(err) != c.isAbsent {
				t.Errorf("got %v", err)
			}
			if connection.Now().Year() == 2001 {
				t.Error("the clock was set from an error")
			}
		})
	}
}
