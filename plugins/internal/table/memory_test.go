package table

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

// watched returns s, and a function that gives the reads and listings outside .hoodie since it was last called.
func watched(s storage.Storage) (storage.Storage, func() []string) {
	var mu sync.Mutex
	var calls []string
	hooked := storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if (op == "Read" || op == "Open" || op == "List") && !strings.HasPrefix(name, timeline.MetaFolder) {
			mu.Lock()
			calls = append(calls, op+" "+name)
			mu.Unlock()
		}
		return run()
	}}
	return hooked, func() (since []string) {
		since, calls = calls, nil
		return since
	}
}

func ridesOf(from, to, step, v int) (lines []string) {
	for i := from; i < to; i += step {
		lines = append(lines, ride(fmt.Sprintf("k%05d", i), v, ""))
	}
	return lines
}

func TestASteadyMergeOnReadWriterReadsAndListsNothing(t *testing.T) {
	t.Parallel()
	s, config := folder(t, t.TempDir()), zones
	config.Type, config.Index = MergeOnRead, GlobalIndex
	hooked, calls := watched(s)
	w := newWriter(t, hooked, config)
	upsert(t, w, ridesOf(0, 1000, 1, 5)...)
	upsert(t, w, ridesOf(0, 1000, 7, 6)...)
	require.NotEmpty(t, calls())

	result := upsert(t, w, append(ridesOf(0, 1000, 2, 5), `{"id":"k00001","_hoodie_is_deleted":true}`)...)
	require.Equal(t, []int{428, 72, 1}, []int{result.Updated, result.Stale, result.Deleted})
	require.Equal(t, 2, upsert(t, w, ridesOf(998, 1000, 1, 9)...).Updated)
	require.Empty(t, calls())
	require.Len(t, rows(t, s), 999)
}

func TestNewKeysOpenOnlyTheFileThatTakesThem(t *testing.T) {
	t.Parallel()
	s, config := folder(t, t.TempDir()), zones
	config.FileSize = 10_000
	hooked, calls := watched(s)
	w := newWriter(t, hooked, config)
	require.Greater(t, len(stats(t, s, upsert(t, w, ridesOf(0, 6000, 2, 1)...).Instant)), 3)
	calls()
	require.Equal(t, 10, upsert(t, w, ridesOf(1, 6000, 600, 1)...).Inserted)
	require.LessOrEqual(t, len(calls()), 1)
}

func TestTablesShareOneLimitAndIdleRowsMakeWay(t *testing.T) {
	t.Parallel()
	config := zones
	config.Memory, config.FileSize = NewMemory(30_000), 10_000 // room for 1,500 hashes
	first, second := folder(t, t.TempDir()), folder(t, t.TempDir())
	w := newWriter(t, first, config)
	upsert(t, w, ridesOf(0, 1200, 1, 1)...)
	held := config.Memory.Indexed.Load()
	require.Greater(t, held, int64(9000))

	hooked, calls := watched(second)
	other := newWriter(t, hooked, config)
	upsert(t, other, ridesOf(0, 2400, 2, 1)...)
	require.LessOrEqual(t, config.Memory.Indexed.Load(), config.Memory.Index())
	require.Equal(t, 1200, upsert(t, other, ridesOf(0, 2400, 2, 0)...).Stale, "what does not fit is found in the files")

	for n := range 5 { // the first table's stream moves on to other keys
		upsert(t, w, ride(fmt.Sprint("z", n), 1, ""))
	}
	for range 3 {
		upsert(t, other, ridesOf(0, 2400, 100, 0)...)
		upsert(t, w, ride("z0", 0, ""))
	}
	calls()
	require.Equal(t, 24, upsert(t, other, strings.Split(strings.ReplaceAll(strings.Join(ridesOf(1, 2400, 100, 1), "\n"), `"v":1`, `"_hoodie_is_deleted":true`), "\n")...).Stale)
	require.Empty(t, calls())

	w.Close()
	other.Close()
	require.Zero(t, config.Memory.Indexed.Load())
}

func TestAPartitionThatWasDeletedByHandIsNoticed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := folder(t, dir)
	w := newWriter(t, s, zones)
	upsert(t, w, ride("a", 1, ""))
	require.NoError(t, os.RemoveAll(dir+"/zone=n"))
	require.NoError(t, persist(w, microbatch("", ride("a", 2, ""))))
	require.Equal(t, []string{ride("a", 2, "")}, rows(t, s))
}
