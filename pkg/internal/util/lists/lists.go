// Package lists has the few list operations that the standard library lacks.
package lists

// Distinct keeps the first item of each key, in order.
func Distinct[T any, K comparable](items []T, key func(T) K) []T {
	var distinct []T
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k] = true
			distinct = append(distinct, item)
		}
	}
	return distinct
}

// Unique keeps the first of equal items, in order.
func Unique[T comparable](items []T) []T { return Distinct(items, func(item T) T { return item }) }

// Group collects the items of each key, in order of first appearance.
func Group[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	positions := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := positions[k]; !seen {
			positions[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[k]] = append(groups[positions[k]], item)
	}
	return groups
}

// Map converts each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Filter returns the items to keep, and leaves the list as it is.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
