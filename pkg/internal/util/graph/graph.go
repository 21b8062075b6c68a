// Package graph follows references, such as those between objects and their owners.
package graph

// Walk returns all that next leads to from the start, nearest first and
// without the start. References can form a circle, so each is visited once.
// Next may read from a source or look in memory, and may lead up or down.
func Walk[T comparable](start T, next func(T) []T) []T {
	found := []T{start}
	seen := map[T]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, neighbour := range next(found[i]) {
			if !seen[neighbour] {
				seen[neighbour] = true
				found = append(found, neighbour)
			}
		}
	}
	return found[1:]
}
