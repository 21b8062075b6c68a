// Package memo computes a value once, however many goroutines ask for it.
package memo

import "sync"

// Map computes each key's value once. The zero value is ready to use.
type Map[K comparable, V any] struct {
	entries sync.Map
}

// Get returns the key's value, computing it if this is the first call.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValue(compute))
	return entry.(func() V)() //nolint:forcetypeassert // nothing else is stored
}

// Value is a Map of a single value.
type Value[V any] struct {
	once  sync.Once
	value V
}

// Get returns the value, computing it if this is the first call.
func (v *Value[V]) Get(compute func() V) V {
	v.once.Do(func() { v.value = compute() })
	return v.value
}
