package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPartitionsThatAlwaysComeLastGetTheirTurn(t *testing.T) {
	const partitions, limit, rounds = 32, 800, 320
	for _, size := range []int64{50, 100, 450, 2000} {
		var q fetchQueue
		read := make([]int, partitions)
		for range rounds {
			held := int64(0)
			for p := range read {
				if q.admits(fmt.Append(nil, p, read[p]), held, limit) {
					held += size
					read[p]++
				}
			}
			require.Less(t, held, limit+2*size)
			q.polled()
		}
		require.GreaterOrEqual(t, slices.Min(read), rounds/partitions-1, "batches of %d bytes: %v", size, read)
	}
}

func TestABatchThatNeverComesAgainHoldsUpNothing(t *testing.T) {
	const limit = 800
	var q fetchQueue
	require.False(t, q.admits([]byte("revoked"), limit, limit))
	require.True(t, q.admits([]byte("next"), limit/2-1, limit))
	for range patientPolls + 1 {
		q.polled()
	}
	require.Empty(t, q.waiting)
}
