package decode

import (
	"fmt"
	"runtime"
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
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	batch := Decode(Rules{Schema: declare(t, "id", "bigint", "body", "string")}, messages)
	runtime.ReadMemStats(&after)
	require.Empty(t, batch.Bad)
	require.Equal(t, len(messages), batch.Len())
	require.Less(t, int(after.TotalAlloc-before.TotalAlloc), 2*size(messages))
}
