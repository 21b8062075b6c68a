package source

import "sync"

// Memo computes each key's value once, however many goroutines ask for it.
// The zero value is ready to use.
type Memo[K comparable, V any] struct {
	entries sync.Map
}

// Get returns the key's value, computing it if this is the first call.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValue(compute))
	return entry.(func() V)() //nolint:forcetypeassert // nothing else is stored
}

// Once is a Memo of a single value.
type Once[V any] struct {
	once  sync.Once
	value V
}

// Get returns the value, computing it if this is the first call.
func (o *Once[V]) Get(compute func() V) V {
	o.once.Do(func() { o.value = compute() })
	return o.value
}
