package metatable_test

import (
	"fmt"
	"io"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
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

// A merge's files are stored in two steps, and the commit is staged beside the second.
func TestAMergeWhoseFilesAreSlowOrFailKeepsTheRecordIndexTrue(t *testing.T) {
	for _, failing := range []int32{0, 1, 2} {
		synctest.Test(t, func(t *testing.T) {
			s, c := NewStore(), global.config()
			c.MergesEagerly = true
			global.create(t, s)
			Upsert(t, NewWriter(t, s, c), Ride("a", 1, ""))
			Upsert(t, NewWriter(t, s, c), Ride("b", 1, ""))
			var closed atomic.Int32
			w := NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
				if op == "Close" && strings.HasPrefix(name, "zone=") {
					if time.Sleep(time.Second); closed.Add(1) == failing {
						return ErrInjected
					}
				}
				return run()
			}}, c)
			require.NoError(t, WriteWithRetries(w, Microbatch(column.Upsert, Ride("c", 1, ""))))
			require.Len(t, Vacated(t, s, LoadTimeline(t, s).NewestWrite().Time), 1)
			require.Len(t, Rows(t, s), 3)
			requireSettled(t, s)
		})
	}
}

// Execute stores the file that takes a merge's rows before it stages, so only a caller of StageEarly can show that each index waits.
func TestEachIndexWaitsForAFileThatItReadsBack(t *testing.T) {
	for _, index := range []string{metatable.RecordIndex, metatable.BloomFilters, metatable.ColumnStats} {
		t.Run(index, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := NewStore()
				global.create(t, s)
				stat := Stats(t, s, Upsert(t, NewWriter(t, s, global.config()), Ride("a", 1, "")).Instant)[0]
				content := Content(t, s)[stat.Path]
				EditProperties(t, s, "hoodie.table.metadata.partitions=files,"+index)

				tx, ctx, err := NewWriter(t, s, global.config()).Table.Transactions.Begin(Ctx, txn.Request{})
				require.NoError(t, err)
				defer func() { require.NoError(t, tx.End(ctx, nil)) }()
				require.NoError(t, tx.Start(ctx))
				stat.Path = path.Join(stat.Partition, view.BaseFileName(stat.FileID, "0"+view.MergeToken, tx.Instant()))
				staged := make(chan error, 1)
				require.NoError(t, tx.WriteFile(ctx, stat.Path, txn.NextBaseFile, func(out io.Writer) error {
					tx.Describe(stat.Path, metatable.File{MovedRows: 1})
					go func() { staged <- tx.StageEarly(ctx, timeline.Edit{Written: []timeline.WriteStat{stat}}) }()
					synctest.Wait()
					_, err := io.WriteString(out, content)
					return err
				}))
				require.NoError(t, <-staged)
			})
		})
	}
}
