package host

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
)

func TestTheCollectorIsLimitedAsSoonAsAnOutputOpens(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // With no collections and no ticks, only the output can wake the pacer.
	var m Memory
	limits := make(chan int64, 2)
	go m.pace(t.Context(), nil, func(limit int64, _ int) { limits <- limit })
	require.EqualValues(t, int64(math.MaxInt64), <-limits)
	m.Add(budget.New(budget.Default))
	require.EqualValues(t, budget.Default*9/10, <-limits)
}

func TestOnlyAHeapThatStaysTooLargeLiftsTheCollectorsLimitPastTheBound(t *testing.T) {
	const allowed = 128 << 20
	for _, c := range []struct{ lasting, live, limit int64 }{
		{60 << 20, 60 << 20, allowed * 9 / 10},
		{60 << 20, 96 << 20, 128 << 20},
		{120 << 20, 120 << 20, 144 << 20},
		{60 << 20, 300 << 20, 144 << 20},
		{130 << 20, 140 << 20, 148 << 20},
		{300 << 20, 300 << 20, 400 << 20},
	} {
		limit, _ := heap{allowed: allowed, live: c.live, lasting: c.lasting}.settings()
		require.Equal(t, c.limit, limit, "%+v", c)
	}
}
