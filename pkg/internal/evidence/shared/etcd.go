package shared

import (
	"context"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
)

type etcdReader struct {
	etcd.Reader
	listings memo.Map[string, answer[etcd.Listing]]
	statuses memo.Map[[2]string, answer[etcd.Status]]
}

type answer[T any] struct {
	value T
	err   error
}

// Etcd remembers what etcd answered through each route.
func Etcd(reader etcd.Reader) etcd.Reader { return &etcdReader{Reader: reader} }

func (r *etcdReader) Members(ctx context.Context, route etcd.Route) (etcd.Listing, error) {
	found := r.listings.Get(route.Key(), func() (a answer[etcd.Listing]) {
		a.value, a.err = r.Reader.Members(ctx, route)
		return a
	})
	return found.value, found.err
}

func (r *etcdReader) Status(ctx context.Context, route etcd.Route, address string) (etcd.Status, error) {
	found := r.statuses.Get([2]string{route.Key(), address}, func() (a answer[etcd.Status]) {
		a.value, a.err = r.Reader.Status(ctx, route, address)
		return a
	})
	return found.value, found.err
}
