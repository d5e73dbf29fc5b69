package view_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
)

func TestTheSlicesThatAreRememberedThroughCompactionsEqualAListing(t *testing.T) {
	EachLayout(t, func(t *testing.T, version int) {
		s, random := NewStore(), rand.New(rand.NewPCG(1, uint64(version)))
		c := Logging(version, 3)
		w := NewWriter(t, s, c)
		own, compacted := w.Table.Services(), 0
		for v := range 120 {
			row := RideIn(fmt.Sprint("z", random.IntN(2)), fmt.Sprint(random.IntN(2)), v)
			switch step := random.IntN(10); {
			case step < 6:
				Upsert(t, w, row)
			case step < 7:
				require.NoError(t, WriteWithRetries(w, Microbatch(column.Delete, row)))
			case step < 9: // A plan that is only scheduled lets logs come while it is pending.
				own.Compaction.ScheduleOnly = random.IntN(2) == 0
				report, err := own.Run(Ctx)
				require.NoError(t, err)
				compacted += report.Compacted
			default:
				c.Compaction.ScheduleOnly = random.IntN(3) > 0
				RunServices(t, s, c)
			}
			require.NoError(t, w.Table.Transactions.WithLock(Ctx, txn.Exclusive, func(_ context.Context, l *txn.Lock) error {
				require.Equal(t, show(t, loadState(t, s)).Slices, show(t, l.State).Slices)
				return nil
			}))
		}
		require.Greater(t, compacted, 4)
	})
}
