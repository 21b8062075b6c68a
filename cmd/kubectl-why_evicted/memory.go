package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// keepMemoryLow collects garbage by a limit once the heap is large. By default, Go lets it grow to twice
// what is in use, which is too often at first and too late in the end.
// The limit rises with what is in use, as a fixed one would have the collector run without pause on a huge log.
func keepMemoryLow() {
	const large, usual = 24 << 20, 180 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(live)
		limit, inUse := uint64(usual), live[0].Value.Uint64()
		if inUse > usual/8*7 {
			limit = inUse / 2 * 3
		}
		if inUse > large {
			debug.SetGCPercent(-1)
		}
		debug.SetMemoryLimit(int64(limit))
	}
}
