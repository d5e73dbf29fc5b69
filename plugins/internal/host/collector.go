package host

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// leastGarbage keeps a small heap from being collected more often to save a few megabytes.
const leastGarbage = 64 << 20

// PaceCollector tunes Go's garbage collector until ctx ends, so that the heap stays within the sum of the
// outputs' memory limits. It does nothing if GOMEMLIMIT or GOGC is set. If other components
// hold more than that sum, it raises the limit, or the collector would run all the time.
func (m *Memory) PaceCollector(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for os.Getenv("GOMEMLIMIT")+os.Getenv("GOGC") == "" {
		limit, percent := int64(math.MaxInt64), int64(100)
		if sum, indexed := m.Sums(); sum > 0 {
			metrics.Read(sample)
			live := max(int64(sample[0].Value.Uint64()), 1)
			rest := max(live-indexed, 0)
			// The index holds no pointers, so it adds nothing to the cost of a collection, and is left out when allowing for garbage.
			garbage := rest
			if m.fewPointers.Load() {
				garbage = max(rest/3, min(rest, leastGarbage), min(2*rest, sum/3-live))
			}
			limit, percent = max(sum*9/10, indexed+rest*4/3), max(100*garbage/live, 25)
		}
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(int(percent))
		select {
		case <-ctx.Done():
			return
		case <-nextCollection():
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// nextCollection returns a channel that is closed after the next collection, which is when the size of the live heap changes.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new([16]byte), func(done chan struct{}) { close(done) }, done) // A smaller object could share its memory with one that lives on.
	return done
}
