package txn_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
)

func TestAnInstantFarBackOnALongTimelineIsSeenAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := Folder(t, dir)
	w := NewWriter(t, s, Zones)
	first := Upsert(t, w, Ride("a", 0, "")).Instant
	for v := range 70 {
		Upsert(t, w, Ride("a", v, ""))
	}
	early := first + "5" // It sorts between the first two commits.
	requested := filepath.Join(dir, ".hoodie", early+".commit.requested")
	require.NoError(t, os.WriteFile(requested, nil, 0o666))

	m := Microbatch(column.Upsert, Ride("a", 100, ""))
	_, err := w.Write(Ctx, m)
	require.ErrorContains(t, err, early+" is pending without a heartbeat")
	require.NoError(t, os.Remove(requested))
	require.NoError(t, WriteWithRetries(w, m))
	require.Equal(t, []string{Ride("a", 100, "")}, Rows(t, s))
	RequireSound(t, s)
}

func TestATableThatIsYoungerThanItsRetentionIsListedOnlyOnce(t *testing.T) {
	t.Parallel()
	var listings atomic.Int64
	s := storagetest.Hooked{Storage: NewStore(), Hook: func(op, name string, run func() error) error {
		if op == "List" && strings.HasPrefix(name, "zone=") {
			listings.Add(1)
		}
		return run()
	}}
	w := NewWriter(t, s, Retaining(168*time.Hour, 1))
	services := w.Table.Services()
	rounds := func(n int) int64 {
		for v := range n {
			Upsert(t, w, Ride("a", v, ""))
			_, err := services.Run(Ctx)
			require.NoError(t, err)
		}
		return listings.Swap(0)
	}
	require.Positive(t, rounds(2))
	require.Zero(t, rounds(20))
}

func TestEachCallCanFailWhereOnlyTheTimelinesChangesAreListed(t *testing.T) {
	t.Parallel()
	want := slices.Concat([]string{Ride("a", 63, "")}, Added, []string{Later, RideIn("s", "old", 1)})
	AtEachCall(t, func(t *testing.T, s *memory.Storage) { MakeHistory(t, s, 64) }, func(t *testing.T, s *memory.Storage, inject Injector) {
		// The first commit reads the table, and has no faults.
		watched := &storagetest.Watched{Storage: s}
		w := NewWriter(t, watched, Zones)
		Upsert(t, w, Later)
		DieBefore(t, s, "Put", ".staged")
		before := watched.Partial()
		watched.Storage = inject(func(distance int, run func() error) error {
			if err := run(); distance != 0 {
				return err
			}
			return ErrInjected
		})
		require.NoError(t, WriteWithRetries(w, Microbatch(column.Insert, Added...)))
		require.Greater(t, watched.Partial(), before+3)
		require.ElementsMatch(t, want, Rows(t, s))
		Upsert(t, NewWriter(t, s, Zones), Later)
		RequireTidy(t, s)
	})
}

func TestOnlyACompactionsPlanAndRunListAPartition(t *testing.T) {
	EachLayout(t, func(t *testing.T, version int) {
		s := NewStore()
		watched, calls := Watched(s)
		w := NewWriter(t, watched, Logging(version, 4))
		services := w.Table.Services()
		compacted := 0
		for v := range 17 {
			Upsert(t, w, Ride("a", v, ""))
			report, err := services.Run(Ctx)
			require.NoError(t, err)
			compacted += report.Compacted
			if listings := len(slices.DeleteFunc(calls(), func(call string) bool { return call != "List zone=n" })); v > 1 {
				require.Equal(t, 3*report.Compacted, listings, "to plan, to look for lost files, and to look for another run's")
			}
		}
		require.Equal(t, 4, compacted)
		require.Equal(t, []string{Ride("a", 16, "")}, Rows(t, s))
		RequireSound(t, s)
	})
}
