package capture

import (
	"context"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
)

// Etcd answers as the members did, through their pods.
func (c *Capture) Etcd() etcd.Reader { return etcdReader{c} }

type etcdReader struct{ *Capture }

func (etcdReader) Endpoints() []string { return nil }

func (r etcdReader) Members(ctx context.Context, route etcd.Route) (listing etcd.Listing, err error) {
	err = r.ask(&listing, func(origin *Origin) (any, error) { return origin.Etcd.Members(ctx, route) }, "etcd members", route.Key())
	return listing, err
}

func (r etcdReader) Status(ctx context.Context, route etcd.Route, address string) (status etcd.Status, err error) {
	err = r.ask(&status, func(origin *Origin) (any, error) { return origin.Etcd.Status(ctx, route, address) }, "etcd status", address)
	return status, err
}

func (r etcdReader) Room(ctx context.Context, route etcd.Route, size int64) (room int64, err error) {
	err = r.ask(&room, func(origin *Origin) (any, error) { return origin.Etcd.Room(ctx, route, size) }, "etcd room", route.Key())
	return room, err
}

func (r etcdReader) SnapshotPlace(route etcd.Route) string {
	place := "the member's data folder"
	_ = r.ask(&place, func(origin *Origin) (any, error) { return origin.Etcd.SnapshotPlace(route), nil }, "etcd snapshot place", route.Key())
	return place
}
