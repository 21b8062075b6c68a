//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// width is how many requests are under way at once.
const width = 8

type client struct {
	http   *http.Client
	server string
}

func connect(kubeconfig string) (*client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.DisableCompression, config.NextProtos = true, []string{"http/1.1"} // the cheapest on loopback
	transport, err := rest.HTTPClientFor(config)
	return &client{transport, config.Host}, err
}

func (c *client) send(ctx context.Context, method, path, body string) error {
	return c.call(ctx, method, path+"?fieldValidation=Ignore", body, "application/vnd.kubernetes.protobuf,application/json", io.Discard)
}

func (c *client) call(ctx context.Context, method, path, body, accept string, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Accept": {accept}, "Content-Type": {"application/json"}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		said, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s", method, path, said)
	}
	_, err = io.Copy(into, response.Body)
	return err
}

// floor is the least that a scan can cost: it asks for the metadata of every
// object but events, and parses none of it.
func floor(ctx context.Context, api *client) error {
	var lists errgroup.Group
	lists.SetLimit(width)
	for _, root := range []string{"/api", "/apis"} {
		var answer strings.Builder
		var groups apidiscovery.APIGroupDiscoveryList
		if err := api.call(ctx, http.MethodGet, root, "", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", &answer); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(answer.String()), &groups); err != nil {
			return err
		}
		for _, group := range groups.Items {
			for _, served := range group.Versions[0].Resources {
				if slices.Contains(served.Verbs, "list") && slices.Contains(served.Verbs, "delete") && served.Resource != "events" {
					lists.Go(func() error {
						return api.call(ctx, http.MethodGet, path.Join(root, group.Name, group.Versions[0].Version, served.Resource), "",
							"application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", io.Discard)
					})
				}
			}
		}
	}
	return lists.Wait()
}
