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
// outputs' memory limits. It does nothing if GOMEMLIMIT or GOGC is set.
func (m *Memory) PaceCollector(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT")+os.Getenv("GOGC") != "" {
		return
	}
	m.pace(ctx, time.Tick(250*time.Millisecond), func(limit int64, percent int) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	})
}

// pace passes the collector's settings to set at each tick, after each collection, and whenever a budget is added. An output
// fills its memory sooner than a tick comes.
func (m *Memory) pace(ctx context.Context, ticks <-chan time.Time, set func(limit int64, percent int)) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	// These are the least sizes of the live heap since the last tick, and between the two last.
	least, leastBefore := int64(math.MaxInt64), int64(0)
	for {
		added := m.nextAdd()
		metrics.Read(sample)
		h := heap{live: max(int64(sample[0].Value.Uint64()), 1), fewPointers: m.fewPointers.Load()}
		least = min(least, h.live)
		h.lasting = min(least, leastBefore)
		h.allowed, h.indexed = m.Sums()
		set(h.settings())
		select {
		case <-ctx.Done():
			return
		case <-added:
		case <-nextCollection():
		case <-ticks:
			least, leastBefore = math.MaxInt64, least
		}
	}
}

// nextCollection returns a channel that is closed after the next collection, which is when the size of the live heap changes.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new([16]byte), func(done chan struct{}) { close(done) }, done) // A smaller object could share its memory with one that lives on.
	return done
}

// heap is what the collector's settings depend on.
type heap struct {
	// allowed is the sum of the outputs' limits, and indexed is the size of their key indexes.
	allowed, indexed int64
	// live is what the last collection kept, and lasting is the least that any has kept for at least a tick.
	live, lasting int64
	fewPointers   bool
}

// settings returns the values for GOMEMLIMIT and GOGC.
func (h heap) settings() (limit int64, percent int) {
	if h.allowed == 0 {
		return math.MaxInt64, 100
	}
	// The index holds no pointers, so it adds nothing to the cost of a collection, and is left out when allowing for garbage.
	rest := max(h.live-h.indexed, 0)
	garbage := rest
	if h.fewPointers {
		garbage = max(rest/3, min(rest, leastGarbage), min(2*rest, h.allowed/3-h.live))
	}
	// The limit rises with what is live, or the collector would run all the time. But a collection also keeps all that is allocated
	// while it runs, so one high figure proves nothing. Only one that lasts shows that other components hold more than is allowed.
	ceiling := h.allowed*9/8 + 2*max(h.lasting-h.allowed, 0)
	limit = min(max(h.allowed*9/10, h.indexed+rest*4/3), ceiling)
	return limit, int(max(100*garbage/h.live, 25))
}
