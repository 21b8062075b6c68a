//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

const (
	kinds      = 100
	namespaces = 100
	// stuck is how many custom objects are left waiting on a finalizer.
	stuck = 25
)

// creation is the path and the body of one object.
type creation func(i int) (path, body string)

// create makes the objects with the numbers from first to before end.
func create(ctx context.Context, api *client, each creation, first, end int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i := first; i < end; i++ {
		group.Go(func() error {
			path, body := each(i)
			return lab.Until(ctx, func() error { return api.send(ctx, http.MethodPost, path, body) }) // new types and namespaces take a moment
		})
	}
	return group.Wait()
}

// grow adds 30,000 objects for each unit of scale.
func grow(ctx context.Context, api *client, fromScale, toScale int) error {
	for _, batch := range []struct {
		count int
		each  creation
	}{
		{10_000, pod}, {5_000, payload("configmaps", "data")}, {5_000, payload("secrets", "stringData")},
		{5_000, func(i int) (string, string) { return thing(i, metadata("thing", i)) }}, {5_000, event},
	} {
		if err := create(ctx, api, batch.each, batch.count*fromScale, batch.count*toScale); err != nil {
			return err
		}
	}
	return nil
}

// touch writes to one object of each scanned type that takes several pages. The API server's cache
// serves later pages only of a type that has been written to since etcd was last compacted.
func touch(ctx context.Context, api *client) error {
	for _, object := range []string{"pods/pod-0", "configmaps/configmaps-0", "secrets/secrets-0"} {
		if err := api.send(ctx, http.MethodPatch, inNamespace(0, "/api/v1", object), fmt.Sprintf(`{"metadata":{"annotations":{"touched":%q}}}`, rand.Text())); err != nil {
			return err
		}
	}
	return nil
}

// populate fills the cluster with 100 CRDs and 30,000 objects.
func populate(ctx context.Context, api *client) error {
	if err := errors.Join(create(ctx, api, namespace, 0, namespaces), create(ctx, api, definition, 0, kinds), grow(ctx, api, 0, 1)); err != nil {
		return err
	}
	for n := range stuck {
		path, body := thing(n*29, fmt.Sprintf(`{"name":"stuck-%d","finalizers":["example.com/cleanup"]}`, n))
		if err := api.send(ctx, http.MethodPost, path, body); err != nil {
			return err
		}
		if err := api.send(ctx, http.MethodDelete, fmt.Sprintf("%s/stuck-%d", path, n), ""); err != nil {
			return err
		}
	}
	return nil
}

func inNamespace(i int, prefix, plural string) string {
	return fmt.Sprintf("%s/namespaces/team-%d/%s", prefix, i%namespaces, plural)
}

func metadata(name string, i int) string {
	return fmt.Sprintf(`{"name":"%s-%d","labels":{"app.kubernetes.io/name":"app-%d","tier":"backend"}}`, name, i, i%500)
}

// twenty is 20 comma-separated items, each with its number and 40 characters.
func twenty(format string) string {
	items := make([]string, 20)
	for n := range items {
		items[n] = fmt.Sprintf(format, n, strings.Repeat("x", 40))
	}
	return strings.Join(items, ",")
}

func groupOf(kind int) string { return fmt.Sprintf("g%d.example.com", kind/5) }

func namespace(i int) (string, string) {
	return "/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":"team-%d"}}`, i)
}

func definition(kind int) (string, string) {
	return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{"metadata":{"name":"thing%ds.%s"},"spec":{"group":%[2]q,
"scope":"Namespaced","names":{"plural":"thing%[1]ds","kind":"Thing%[1]d"},"versions":[{"name":"v1","served":true,"storage":true,
"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`, kind, groupOf(kind))
}

func thing(i int, metadata string) (string, string) {
	kind, status := i/7%kinds, ""
	if kind%4 == 0 { // most types of a real cluster are empty, or keep no status
		status = `,"status":{"conditions":[{"type":"Ready","status":"True"}]}`
	}
	return inNamespace(i, "/apis/"+groupOf(kind)+"/v1", fmt.Sprintf("thing%ds", kind)),
		fmt.Sprintf(`{"apiVersion":"%s/v1","kind":"Thing%d","metadata":%s,"spec":{%s}%s}`, groupOf(kind), kind, metadata, twenty(`"key%d":%q`), status)
}

func pod(i int) (string, string) {
	return inNamespace(i, "/api/v1", "pods"), fmt.Sprintf(`{"metadata":%s,"spec":{"schedulerName":"none","containers":[{"name":"app",
"image":"example.com/app:1","resources":{"requests":{"cpu":"100m","memory":"128Mi"}},"env":[%s]}]}}`, metadata("pod", i), twenty(`{"name":"SETTING_%d","value":%q}`))
}

func payload(plural, field string) creation {
	return func(i int) (string, string) {
		random := make([]byte, 6144)
		_, _ = rand.Read(random)
		return inNamespace(i, "/api/v1", plural), fmt.Sprintf(`{"metadata":%s,%q:{"file":%q}}`, metadata(plural, i), field, base64.StdEncoding.EncodeToString(random))
	}
}

func event(i int) (string, string) {
	return inNamespace(i, "/api/v1", "events"), fmt.Sprintf(`{"metadata":{"name":"event-%d"},"reason":"Pulled","type":"Normal",
"message":"Image is present","involvedObject":{"kind":"Pod","name":"pod-%[1]d","namespace":"team-%d"}}`, i, i%namespaces)
}
