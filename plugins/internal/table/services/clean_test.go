package services_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/logfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/inspect"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/services"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

func TestRetentionCountsFromWhenADeadWritersCommitIsPublished(t *testing.T) {
	s := NewStore()
	Upsert(t, NewWriter(t, s, Zones), Before...)
	DieBefore(t, s, "Move", "")
	for name := range storagetest.Files(t, s) {
		Backdate(t, s, time.Hour, name)
	}
	MakeHistory(t, s, 10)
	require.Zero(t, RunServices(t, s, Retaining(15*time.Minute, 10)).Cleaned)
}

func TestAFileFromAWriterThatSleptPastArchivalIsFoundAndRemoved(t *testing.T) {
	s, late := NewStore(), `{"id":"late","v":1,"zone":"w"}`
	MakeHistory(t, s, 1)
	var woke, dead atomic.Bool
	_, err := NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if dead.Load() || strings.HasSuffix(name, ".staged") {
			dead.Store(true)
			return ErrInjected
		}
		if op == "PutNew" && strings.Contains(name, ".marker.") && !woke.Swap(true) {
			require.NoError(t, s.Put(Ctx, lock.File, []byte(`{"expired":true,"owner":"x"}`)))
			Upsert(t, NewWriter(t, s, Zones), late)
			MakeHistory(t, s, 35)
			require.NotZero(t, RunServices(t, s, Retaining(0, 1)).Archived)
		}
		return run()
	}}, Zones).Write(Ctx, Microbatch(column.Upsert, late))
	require.ErrorIs(t, err, ErrInjected)
	verdict, err := inspect.Verify(Ctx, s, "")
	require.NoError(t, err)
	require.Contains(t, strings.Join(verdict.Faults, "\n"), "orphaned file")

	MakeHistory(t, s, 1)
	require.Len(t, Rows(t, s), 3)
	RequireSound(t, s)
}

func TestTableServicesLeaveWhatRetentionNeeds(t *testing.T) {
	s := Folder(t, t.TempDir())
	instants := MakeHistory(t, s, 40)
	want := Rows(t, s)
	require.Zero(t, RunServices(t, s, Retaining(time.Hour, 1)))

	require.Equal(t, services.Report{Cleaned: 10, Archived: 11}, RunServices(t, s, Retaining(0, 30)))
	require.Contains(t, QueryRows(t, s, table.Query{AsOf: instants[10]}), Ride("a", 10, ""))
	_, err := table.NewReader(Ctx, s, table.Query{AsOf: instants[9]})
	require.ErrorContains(t, err, "retains nothing before "+instants[10])

	require.Equal(t, services.Report{Cleaned: 29, Archived: 10}, RunServices(t, s, Retaining(0, 1)))
	require.Equal(t, want, Rows(t, s))
	require.Equal(t, 2, CountFiles(t, s, ".parquet"))
	require.Len(t, LoadTimeline(t, s).Writes(), 20)
	blocks, damaged := logfile.Parse([]byte(storagetest.Files(t, s)[".hoodie/archived/.commits_.archive.1_1-0-1"]))
	require.Len(t, blocks, 2)
	require.False(t, damaged)
	RequireSound(t, s)
}

func TestASavepointAndAPendingWriteAreRespected(t *testing.T) {
	s := NewStore()
	instants := MakeHistory(t, s, 45)
	require.NoError(t, s.Put(Ctx, ".hoodie/"+instants[15]+".savepoint", nil))
	RunServices(t, s, Retaining(0, 1))
	require.Equal(t, 3, CountFiles(t, s, ".parquet"))
	require.Equal(t, 1, CountFiles(t, s, "_"+instants[15]+".parquet"))
	require.Equal(t, instants[15], LoadTimeline(t, s).First())

	s = NewStore()
	instants = MakeHistory(t, s, 3)
	pending := instants[1] + "0"
	for _, name := range []string{pending + ".commit.requested", ".heartbeat/" + pending} {
		require.NoError(t, s.Put(Ctx, ".hoodie/"+name, nil))
	}
	_, err := NewWriter(t, s, Retaining(0, 1)).Table.Services().Run(Ctx)
	require.ErrorContains(t, err, "heartbeat is fresh")
	require.Equal(t, 4, CountFiles(t, s, ".parquet"))
}

func TestVersionsExpireThoughAnotherWriterArchivedTheirCommits(t *testing.T) {
	s := NewStore()
	Upsert(t, NewWriter(t, s, Zones), Before...)
	current := Stats(t, s, LoadTimeline(t, s).First())[0]
	content := []byte(storagetest.Files(t, s)[current.Path])
	for _, instant := range []string{"20200101000000000", "20200102000000000"} {
		require.NoError(t, s.Put(Ctx, "zone=n/"+current.FileID+"_0-0-0_"+instant+".parquet", content))
	}
	require.Equal(t, 1, RunServices(t, s, Retaining(24*time.Hour, 1)).Cleaned)
	require.Zero(t, CountFiles(t, s, "_20200101000000000.parquet"))
}

func TestAFencedWritersLateFileGoesBeforeArchivalPassesIt(t *testing.T) {
	s := NewStore()
	Upsert(t, NewWriter(t, s, Zones), Before...)
	DieBefore(t, s, "Put", ".staged")
	dead, files := LoadTimeline(t, s).Pending()[0].Time, storagetest.Files(t, s)
	MakeHistory(t, s, 35)
	want := Rows(t, s)
	for name, content := range files {
		if strings.HasSuffix(name, dead+".parquet") {
			require.NoError(t, s.Put(Ctx, name, []byte(content)))
		}
	}
	RunServices(t, s, Retaining(0, 1))
	require.Greater(t, LoadTimeline(t, s).First(), dead)
	require.Equal(t, want, Rows(t, s))
}

func TestEachCallOfCleaningAndArchivalCanFail(t *testing.T) {
	t.Parallel()
	var want []string
	calls := FailEachCall(t, func(t *testing.T, s *memory.Storage) {
		MakeHistory(t, s, 31)
		want = Rows(t, s)
	}, func(t *testing.T, s storage.Storage) {
		_, _ = NewWriter(t, s, Retaining(0, 1)).Table.Services().Run(Ctx)
	}, func(t *testing.T, s *memory.Storage) {
		require.Equal(t, want, Rows(t, s))
		RunServices(t, s, Retaining(0, 1))
		require.Equal(t, want, Rows(t, s))
		require.Equal(t, 2, CountFiles(t, s, ".parquet"))
		require.Empty(t, LoadTimeline(t, s).Pending())
		require.Less(t, len(LoadTimeline(t, s).Writes()), 30)
	})
	require.Greater(t, calls, 40)
}

func TestACommitCostsTheSameHoweverOldTheTable(t *testing.T) {
	t.Parallel()
	synctest.Test(t, checkCostOfOldTable) // By a real clock a busy machine can look like slow storage, on which a streak saves calls.
}

func checkCostOfOldTable(t *testing.T) {
	var calls, listed atomic.Int64
	s := NewStore()
	w := NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if calls.Add(1); op == "List" {
			entries, _ := s.List(Ctx, name)
			listed.Add(int64(len(entries)))
		}
		return run()
	}}, Retaining(0, 10))
	runner, costs := w.Table.Services(), map[int][2]int64{}
	for i := range 200 {
		if i%10 == 0 {
			calls.Store(0)
			listed.Store(0)
		}
		Upsert(t, w, Ride("a", i, ""))
		time.Sleep(time.Second)
		if i%10 == 9 {
			_, err := runner.Run(Ctx)
			require.NoError(t, err)
			costs[i] = [2]int64{calls.Load(), listed.Load()}
		}
	}
	require.Equal(t, costs[99], costs[199])
}

// A table that Spark made in another zone gets instants a millisecond apart, so two writers easily choose the same time.
func TestACleanerThatFrozeDoesNotTakeTheTimeOfItsSuccessorsCommit(t *testing.T) {
	t.Parallel()
	FreezeAtEachCall(t, func(t *testing.T, s *memory.Storage) { MakeHistory(t, s, 2) }, func(t *testing.T, s storage.Storage) {
		_, _ = NewWriter(t, s, Retaining(0, 1)).Table.Services().Run(Ctx)
	}, func(t *testing.T, s *memory.Storage) { Upsert(t, NewWriter(t, s, Zones), Later) }, func(t *testing.T, s *memory.Storage) {
		require.Contains(t, Rows(t, s), Later)
		commit := LoadTimeline(t, s).NewestWrite().Time
		require.NotContains(t, Content(t, s), ".hoodie/"+commit+".clean.requested")
	})
}
