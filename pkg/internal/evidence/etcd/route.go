package etcd

// Key tells the route from the others of its cluster.
func (r Route) Key() string {
	if r.Pod != nil {
		return r.Pod.Ref.Name
	}
	return r.Endpoint
}
