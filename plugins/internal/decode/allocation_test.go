package decode

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
)

// It counts what the whole process allocates, and so must not run in parallel.
func TestAFewWideRowsAllocateLittleMoreThanTheirColumns(t *testing.T) {
	messages := make([]Message, 1900)
	for n := range messages {
		messages[n].Operation = column.Insert
		messages[n].Value = fmt.Appendf(nil, `{"id":%d,"body":%q}`, n, strings.Repeat("wide", 2048))
	}
	var batch *column.Batch
	decoding := allocatedBy(func() { batch = Decode(Rules{Schema: declare(t, "id", "bigint", "body", "string")}, messages) })
	// Under the race detector, growing a slice allocates twice its size.
	var room []byte
	once := allocatedBy(func() { room = slices.Grow(room, size(messages)) })
	require.Empty(t, batch.Bad)
	require.Equal(t, len(messages), batch.Len())
	require.Less(t, decoding, 2*once)
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
