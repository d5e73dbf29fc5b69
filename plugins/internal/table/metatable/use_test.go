package metatable_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// inTwentyZones writes the key k<n> to the partition zone=<n>, and returns the rows.
func inTwentyZones(t *testing.T, s storage.Storage, c Config) []string {
	var lines []string
	for n := range 20 {
		lines = append(lines, RideIn(fmt.Sprint(n), fmt.Sprint("k", n), 1))
	}
	Upsert(t, NewWriter(t, s, c), lines...)
	return Rows(t, s)
}

func TestAfterARestartAKeyIsFoundThroughTheRecordIndex(t *testing.T) {
	s := NewStore()
	global.create(t, s)
	inTwentyZones(t, s, global.config())
	watched, since := Watched(s)
	result := Upsert(t, NewWriter(t, watched, global.config()), RideIn("new", "k7", 2))
	require.Equal(t, [3]int{0, 1, 0}, Counts(result))
	for _, call := range since() {
		require.Regexp(t, "zone=(7|new)($|/)", call)
	}
	require.Len(t, Rows(t, s), 20)
	requireSettled(t, s)
}

func TestAWriterThatGoesOnStopsReadingTheRecordIndex(t *testing.T) {
	s := NewStore()
	global.create(t, s)
	inTwentyZones(t, s, global.config())
	var reads atomic.Int64
	w := NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if op == "Read" && strings.Contains(name, "/record_index/") {
			reads.Add(1)
		}
		return run()
	}}, global.config())
	for v := range 8 {
		if v == 4 {
			require.Positive(t, reads.Swap(0))
		}
		Upsert(t, w, RideIn("3", "k7", 2+v))
	}
	require.Zero(t, reads.Load())
}

func TestAWholeTableIsListedThroughTheIndex(t *testing.T) {
	s, c := NewStore(), enabled(global.config())
	want := inTwentyZones(t, s, c)
	watched, since := Watched(s)
	listings := func() []string {
		return slices.DeleteFunc(since(), func(call string) bool { return !strings.HasPrefix(call, "List") })
	}
	require.Equal(t, want, Rows(t, watched))
	require.Empty(t, listings())
	Upsert(t, NewWriter(t, watched, c), RideIn("7", "k7", 2))
	require.Equal(t, []string{"List zone=7"}, listings())
}

func TestAReadDoesNotDependOnAnIndexThatIsStaleOrDamaged(t *testing.T) {
	for name, spoil := range map[string]func(*memory.Storage, string) error{
		"stale": func(s *memory.Storage, log string) error { return s.Delete(Ctx, log) },
		"gone":  func(s *memory.Storage, _ string) error { return s.DeleteAll(Ctx, timeline.MetadataTableFolder) },
	} {
		t.Run(name, func(t *testing.T) {
			s, c := NewStore(), enabled(global.config())
			inTwentyZones(t, s, c)
			at := Upsert(t, NewWriter(t, s, c), RideIn("7", "k7", 2), RideIn("new", "z", 2)).Instant
			want := Rows(t, s)
			require.NoError(t, spoil(s, timeline.MetadataTableFolder+"/files/"+logfile.Name{FileID: "files-0000-0", Instant: at, Version: 1, Token: logfile.Token(at)}.String()))
			require.NotEmpty(t, Faults(t, s))
			require.Equal(t, want, Rows(t, s))
		})
	}
}

func TestAFileThatTheIndexHasAndStorageLacksIsReportedAsLost(t *testing.T) {
	s, c := NewStore(), enabled(oldest.config())
	inTwentyZones(t, s, c)
	for name := range Content(t, s) {
		if strings.HasPrefix(name, "zone=7/") && strings.HasSuffix(name, ".parquet") {
			require.NoError(t, s.Delete(Ctx, name))
		}
	}
	RequireUnreadable(t, s, table.Query{}, "missing file: zone=7/")
	require.ErrorContains(t, WriteWithRetries(NewWriter(t, s, c), Microbatch(column.Upsert, Later)), "missing file: zone=7/")
}

func TestAPartitionThatHasLostItsFilesIsDroppedFromTheRecordIndex(t *testing.T) {
	eachKind(t, []kind{global, newest}, func(t *testing.T, k kind) {
		s := NewStore()
		k.create(t, s)
		inTwentyZones(t, s, k.config())
		for name := range Content(t, s) {
			if strings.HasPrefix(name, "zone=7/") && strings.HasSuffix(name, ".parquet") {
				require.NoError(t, s.Delete(Ctx, name))
			}
		}
		Drop(t, s, "zone=7")
		RequireSound(t, s)
	})
}

func TestAKeyThatIsTooLongForTheRecordIndexIsABadRecord(t *testing.T) {
	s := NewStore()
	global.create(t, s)
	longest := strings.Repeat("k", metatable.MaxKeySize)
	result := Upsert(t, NewWriter(t, s, global.config()), Ride(longest, 1, ""), Ride(longest+"k", 1, ""))
	require.Len(t, result.Bad.Records, 1)
	require.Contains(t, result.Bad.Records[0].Reason, "record index takes at most 32767")
	require.Len(t, Rows(t, s), 1)
	requireSettled(t, s)
}

func TestTheIndexesAddTwoRoundTripsToACommit(t *testing.T) {
	EachLayout(t, func(t *testing.T, version int) {
		roundTrips := func(c Config) (n int) {
			synctest.Test(t, func(t *testing.T) {
				c.Version = version
				rounds := new(storagetest.Rounds)
				w := NewWriter(t, rounds.Wrap(NewStore(), ""), c)
				for v := range 3 {
					if calls := rounds.Calls(); v > 0 {
						n = -calls[len(calls)-1].Round
					}
					Upsert(t, w, Ride("a", v, ""), RideIn("s", "b", v))
				}
				n += rounds.Calls()[len(rounds.Calls())-1].Round
			})
			return n
		}
		// One of the two is a move, which is two requests on S3.
		require.Equal(t, roundTrips(Zones)+2, roundTrips(enabled(Zones)))
	})
}

func TestAFileIsReadBackForItsStatisticsOnlyOnceItIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := NewStore(), enabled(Declared(t, "fare:double"))
		c.Version = 9
		Upsert(t, NewWriter(t, s, c), Fare("a", "n", `"NaN"`), Fare("b", "n", "1"))
		var stored, readBack atomic.Value
		result := Upsert(t, NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
			if op == "Close" && strings.HasPrefix(name, "zone=") {
				stored.Store(name)
				time.Sleep(time.Second)
			} else if op == "Open" && stored.Load() == name {
				readBack.Store(name)
			}
			return run()
		}}, c), Fare("b", "n", "2"))
		require.Equal(t, Stats(t, s, result.Instant)[0].Path, readBack.Load(), "the footer has no bounds for a column with a NaN")
		requireSettled(t, s)
	})
}

func TestTheIndexesAreTrueAgainOnceALossIsAccepted(t *testing.T) {
	eachKind(t, []kind{oldest, newest, global}, func(t *testing.T, k kind) {
		for _, lost := range []string{"^zone=n/.*", "^zone=s/[^.]", `^\.hoodie/(timeline/)?\d`} {
			s := NewStore()
			k.prepare(t, s)
			at := Upsert(t, NewWriter(t, s, k.config()), change...).Instant
			Upsert(t, NewWriter(t, s, k.config()), RideIn("w", "z", 1))
			for name := range Content(t, s) {
				if regexp.MustCompile(lost).MatchString(name) && strings.Contains(strings.ReplaceAll(name, "-", ""), at) {
					require.NoError(t, s.Delete(Ctx, name))
				}
			}
			AcceptLoss(t, s)
			RequireSound(t, s)
			requireEveryFileListed(t, s)
		}
	})
}

func TestTheIndexesAreTrueAgainOnceTheLossOfAMergeIsAccepted(t *testing.T) {
	eachKind(t, []kind{oldest, newest, global}, func(t *testing.T, k kind) {
		for _, lost := range []string{"^zone=n/VACATED", `^\.hoodie/(timeline/)?\d`} {
			s, c := NewStore(), k.config()
			c.MergesEagerly = true
			k.create(t, s)
			var at string
			for n := range 3 {
				at = Upsert(t, NewWriter(t, s, c), Ride(fmt.Sprint("k", n), 1, "")).Instant
			}
			Upsert(t, NewWriter(t, s, c), RideIn("w", "z", 1))
			pattern := regexp.MustCompile(strings.ReplaceAll(lost, "VACATED", Vacated(t, s, at)[0]))
			for name := range Content(t, s) {
				if pattern.MatchString(name) && strings.Contains(name, at) {
					require.NoError(t, s.Delete(Ctx, name))
				}
			}
			AcceptLoss(t, s)
			RequireSound(t, s)
			requireEveryFileListed(t, s)
		}
	})
}

func TestATableWithoutPartitionsUsesItsRecordIndexToo(t *testing.T) {
	s, c := NewStore(), enabled(global.config())
	c.PartitionBy, c.FileSize = nil, 1
	Upsert(t, NewWriter(t, s, c), Ride("a", 1, ""))
	Upsert(t, NewWriter(t, s, c), deleted("n", "a", 2))
	global.addIndexes(t, s)
	for n := range 5 {
		Upsert(t, NewWriter(t, s, c), Ride(fmt.Sprint("k", n), 1, ""))
	}
	var mu sync.Mutex
	opened := map[string]bool{}
	result := Upsert(t, NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if op == "Open" && strings.HasSuffix(name, ".parquet") {
			mu.Lock()
			opened[name[:strings.Index(name, "_")]] = true
			mu.Unlock()
		}
		return run()
	}}, c), Ride("k3", 2, ""))
	require.Equal(t, [3]int{0, 1, 0}, Counts(result))
	require.LessOrEqual(t, len(opened), 2, "beside the key's file, only one may be read for the table's schema")
	require.Len(t, Rows(t, s), 5)
}

func TestADroppedPartitionWhoseFolderWasRemovedIsMarkedAgain(t *testing.T) {
	s, c := NewStore(), enabled(global.config())
	Upsert(t, NewWriter(t, s, c), RideIn("a", "a", 1), RideIn("b", "b", 1))
	Drop(t, s, "zone=a")
	require.NoError(t, s.DeleteAll(Ctx, "zone=a"))
	Upsert(t, NewWriter(t, s, c), RideIn("a", "z", 1))
	require.Contains(t, Content(t, s), "zone=a/"+timeline.PartitionMarker)
}
