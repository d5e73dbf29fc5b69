package cli

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
)

// leastRoom is for all but the index, under a limit that has it.
const leastRoom = 320 << 20

// paceCollector keeps garbage within the outputs' memory limits until ctx ends, unless
// GOMEMLIMIT is set. Where other components hold more than that, it gives them room
// rather than collect all the time.
func paceCollector(ctx context.Context, budgets *budget.Process) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for os.Getenv("GOMEMLIMIT") == "" {
		limit := int64(math.MaxInt64)
		if sum, indexed := budgets.Sums(); sum > 0 {
			metrics.Read(live)
			// The index holds no pointers, so it makes a collection no dearer, and earns no room for garbage.
			rest := max(int64(live[0].Value.Uint64())-indexed, 0)
			limit = indexed + max(min(sum*9/10-indexed, max(rest*9/4, leastRoom)), rest*4/3)
		}
		debug.SetMemoryLimit(limit)
		select {
		case <-ctx.Done():
			debug.SetMemoryLimit(math.MaxInt64)
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}
