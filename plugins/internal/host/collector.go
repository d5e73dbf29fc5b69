package host

import (
	"context"
	"math"
	"os"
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

// pace passes the collector's settings to set at each tick, and whenever a budget is added. An output
// fills its memory sooner than a tick comes.
func (m *Memory) pace(ctx context.Context, ticks <-chan time.Time, set func(limit int64, percent int)) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	h := heap{}
	for {
		added := m.nextAdd()
		metrics.Read(sample)
		h.liveBefore, h.live, h.fewPointers = h.live, max(int64(sample[0].Value.Uint64()), 1), m.fewPointers.Load()
		h.allowed, h.indexed = m.Sums()
		set(h.settings())
		select {
		case <-ctx.Done():
			return
		case <-added:
		case <-ticks:
		}
	}
}

// heap is what the collector's settings depend on.
type heap struct {
	// allowed is the sum of the outputs' limits, and indexed is the size of their key indexes.
	allowed, indexed int64
	// live is what the last collection kept, and liveBefore is what that was a tick earlier.
	live, liveBefore int64
	fewPointers      bool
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
		garbage = max(rest/2, min(rest, leastGarbage))
	}
	// The limit rises with what is live, or the collector would run all the time. But a collection also keeps all that is allocated
	// while it runs, so one high figure proves nothing. Only one that lasts shows that other components hold more than is allowed.
	limit = max(h.allowed*9/10, h.indexed+rest*4/3)
	if min(h.live, h.liveBefore) <= h.allowed {
		limit = min(limit, h.allowed*9/8)
	}
	return limit, int(max(100*garbage/h.live, 25))
}
