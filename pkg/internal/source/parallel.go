package source

import "golang.org/x/sync/errgroup"

// InParallel calls do for 0 to count-1, a few at a time, and waits for all.
func InParallel(count int, do func(index int)) { inParallel(8, count, do) }

// AllAtOnce is InParallel for reads that may hang, which then cost one
// deadline between them. The source itself bounds the load on the server.
func AllAtOnce(count int, do func(index int)) { inParallel(-1, count, do) }

func inParallel(width, count int, do func(index int)) {
	var group errgroup.Group
	group.SetLimit(width)
	for index := range count {
		group.Go(func() error {
			do(index)
			return nil
		})
	}
	_ = group.Wait() // nothing returns an error
}
