package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// keepMemoryLow collects garbage sooner once the heap is large. By default, Go lets it grow to twice what is in use.
// The limit rises with what is in use, as a fixed one would have the collector run without pause on a huge log.
func keepMemoryLow() {
	const usual = 200 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(live)
		debug.SetMemoryLimit(max(usual, int64(live[0].Value.Uint64()/8*9))) //nolint:gosec // no heap is that large
	}
}
