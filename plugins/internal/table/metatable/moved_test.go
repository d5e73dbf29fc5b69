package metatable_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
)

func TestMovedKeysReachTheRecordIndexInPortionsThatFitTheBudget(t *testing.T) {
	t.Parallel()
	const rows, limit, leastChange = 10_000, 2 << 20, 100
	s, c := NewStore(), global.config()
	c.MergesEagerly, c.Memory = true, table.NewMemory(limit)
	global.create(t, s)
	w := NewWriter(t, s, c)
	for commit := range 2 {
		var lines []string
		for n := range rows {
			lines = append(lines, Ride(fmt.Sprint("k", commit, "-", n), 1, ""))
		}
		Upsert(t, w, lines...)
	}
	at := Upsert(t, w, Ride("new", 1, ""), Deletion("n", "k0-7", 2), Deletion("n", "k1-7", 2)).Instant
	require.Len(t, Vacated(t, s, at), 1)
	logs := 0
	for name := range Content(t, s) {
		if strings.Contains(name, "record_index/.record-index-0000-0_"+at) {
			logs++
		}
	}
	require.GreaterOrEqual(t, logs, rows*leastChange/int(c.Memory.Task()))
	RequireSound(t, s)
}
