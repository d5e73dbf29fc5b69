package merge_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/merge"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// It measures the whole heap, and so must not run in parallel.
func TestAMergeHoldsFewBytesForEachChangedRow(t *testing.T) {
	const rows, loan, mostForARow = 100_000, 512 << 10, 36
	s := NewStore()
	w := NewWriter(t, s, Logging(6, 20))
	for version := range 2 {
		var lines []string
		for id := range rows {
			lines = append(lines, Ride(fmt.Sprint("k", id), version, ""))
		}
		Upsert(t, w, lines...)
	}
	v, err := view.New(Ctx, LoadTimeline(t, s), view.Options{})
	require.NoError(t, err)
	require.NoError(t, v.Walk(Ctx, func(_ string, p view.Partition) error {
		require.Len(t, p.Slices, 1)
		require.NotEmpty(t, p.Slices[0].Logs)
		before, key := liveBytes(), schema.Text(schema.RecordKey)
		f, err := merge.OpenFor(Ctx, v, p.Slices[0], budget.Fixed(loan), key)
		require.NoError(t, err)
		defer f.Close()
		_, err = f.Read(0, key)
		require.Less(t, liveBytes()-before, int64(loan+rows*mostForARow))
		return err
	}))
	runtime.KeepAlive(w)
}
