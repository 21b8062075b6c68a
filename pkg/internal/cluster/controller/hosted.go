package controller

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
)

const hosted = "the cluster's provider can run it outside the cluster: "

// hostSign says why the cluster's provider may be running the controller, or is empty.
func (s *Search) hostSign(ctx context.Context, row catalogue.Row) string {
	if len(row.HostedWith) == 0 {
		return ""
	}
	types, err := s.from.Types(ctx)
	if err != nil {
		return hosted + "the provider is not known"
	}
	for _, served := range types.Served {
		if slices.Contains(row.HostedWith, served.Group) {
			return hosted + "the cluster has the API " + served.Group
		}
	}
	if slices.ContainsFunc(row.HostedWith, func(mark string) bool { return strings.Contains(types.Version, mark) }) {
		return hosted + "the cluster's version is " + types.Version
	}
	return ""
}

// hostLabel returns a label that such a provider has put on the object, or is empty.
func hostLabel(row catalogue.Row, labels map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if domain, _, _ := strings.Cut(key, "/"); slices.Contains(row.HostedWith, domain) {
			return key
		}
	}
	return ""
}
