package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// keepMemoryLow collects garbage sooner once the heap is large. By default, Go lets it grow to twice what is in use.
// The limit rises with what is in use, as a fixed one would have the collector run without pause on a huge log.
func keepMemoryLow() {
	const usual = 190 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(live)
		limit := uint64(usual)
		if inUse := live[0].Value.Uint64(); inUse > usual/8*7 {
			limit = inUse / 2 * 3
		}
		debug.SetMemoryLimit(int64(limit))
	}
}
