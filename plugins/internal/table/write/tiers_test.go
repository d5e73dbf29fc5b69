package write_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/ingest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/write"
)

// mixedStream makes batches of new keys and changes to earlier ones, and keeps the rows that they leave.
type mixedStream struct {
	random *rand.Rand
	// window is how many of the newest keys the changes go to.
	window, keys, version int
	rows                  map[int]string
}

func newMixedStream(window int) *mixedStream {
	return &mixedStream{random: rand.New(rand.NewPCG(1, 2)), window: window, rows: map[int]string{}}
}

// next returns a batch, and the rows that it writes. A fifth of its changes are deletes.
func (m *mixedStream) next(added, changed int) (lines, written []string) {
	latest := map[int]string{}
	for n := range added + changed {
		key := m.keys
		if m.version++; n < added {
			m.keys++
		} else {
			key -= 1 + m.random.IntN(min(m.keys, m.window))
		}
		id := fmt.Sprintf("k%05d", key)
		if n >= added && m.random.IntN(5) == 0 {
			lines = append(lines, Deletion("n", id, m.version))
			delete(m.rows, key)
			delete(latest, key)
			continue
		}
		lines = append(lines, Ride(id, m.version, Noise(m.random, 2000)))
		m.rows[key], latest[key] = lines[n], lines[n]
	}
	return lines, slices.Sorted(maps.Values(latest))
}

func (m *mixedStream) table() []string { return slices.Sorted(maps.Values(m.rows)) }

func liveSlices(t *testing.T, s storage.Storage) []view.Slice {
	v, err := view.New(Ctx, LoadTimeline(t, s), view.Options{})
	require.NoError(t, err)
	p, err := v.Partition(Ctx, "zone=n")
	require.NoError(t, err)
	return p.Slices
}

// requireKeysInFooters checks what Spark's bloom index goes by, and that no two rows share a sequence number.
func requireKeysInFooters(t *testing.T, s storage.Storage) {
	numbers := map[string]bool{}
	for _, slice := range liveSlices(t, s) {
		f, err := basefile.Open(Ctx, s, slice.Path())
		require.NoError(t, err)
		bloom, keyRange := f.Bloom(), f.KeyRange()
		for group := range f.RowGroups() {
			read := func(name string) *column.Column {
				c, err := f.ReadFlat(group, schema.Text(name))
				require.NoError(t, err)
				return c
			}
			keys, sequence, files := read(schema.RecordKey), read(schema.CommitSeqno), read(schema.FileName)
			for i := range keys.Len() {
				key, number := string(keys.Bytes(i)), string(sequence.Bytes(i))
				require.True(t, bloom.MayHold([]byte(key)) && keyRange.Min <= key && key <= keyRange.Max, key)
				require.Equal(t, slice.Name, string(files.Bytes(i)))
				require.False(t, numbers[number], number)
				numbers[number] = true
			}
		}
		f.Close()
	}
}

func TestRowsThatMoveBetweenFileGroupsStayAsTheyAre(t *testing.T) {
	t.Parallel()
	for name, window := range map[string]int{"recent": 30, "scattered": 1e6} {
		t.Run(name, func(t *testing.T) {
			EachKind(t, []int{6, 9}, func(t *testing.T, c Config) {
				s, stream, merges := NewStore(), newMixedStream(window), 0
				w, previous := NewWriter(t, s, c), ""
				for commit := range 50 {
					if commit%20 == 19 {
						w = NewWriter(t, s, c)
					}
					lines, written := stream.next(8, 3)
					instant := Upsert(t, w, lines...).Instant
					if len(Vacated(t, s, instant)) > 0 {
						merges++
						require.Equal(t, stream.table(), Rows(t, s))
						require.Equal(t, written, QueryRows(t, s, table.Query{Since: previous}))
						requireKeysInFooters(t, s)
					}
					previous = instant
				}
				require.Positive(t, merges)
				require.Equal(t, stream.table(), Rows(t, s))
				RequireTidy(t, s)
				RequireSound(t, s)
			})
		})
	}
}

func TestWhatAMixedStreamWritesFollowsItsBatches(t *testing.T) {
	t.Parallel()
	s, stream := NewStore(), newMixedStream(40)
	w, written := NewWriter(t, s, Zones), int64(0)
	for range 150 {
		lines, _ := stream.next(8, 3)
		for _, stat := range Stats(t, s, Upsert(t, w, lines...).Instant) {
			written += stat.FileSize
		}
	}
	live := int64(0)
	for _, slice := range liveSlices(t, s) {
		live += slice.Size
	}
	require.Less(t, written, 20*live) // One growing file would take 75 times.
	require.LessOrEqual(t, len(liveSlices(t, s)), 6)
}

func TestAMixedStreamLeavesFewLogsOnItsSmallFiles(t *testing.T) {
	t.Parallel()
	s, stream, most := NewStore(), newMixedStream(100), 0
	w := NewWriter(t, s, Logging(9, 20))
	for range 60 {
		lines, _ := stream.next(8, 6)
		Upsert(t, w, lines...)
		for _, slice := range liveSlices(t, s) {
			most = max(most, len(slice.Logs))
		}
	}
	require.Equal(t, 4, most)
	require.Equal(t, stream.table(), Rows(t, s))
}

func TestFileGroupsThatEveryBatchChangesAreMergedOnceTheyCrowdTheirPartition(t *testing.T) {
	t.Parallel()
	s, stream, merges := NewStore(), newMixedStream(1e6), 0
	w := NewWriter(t, s, Logging(9, 20))
	for range 90 {
		lines, _ := stream.next(10, 0)
		for key := range stream.keys {
			if key%25 == 0 { // Every file group has one of these.
				stream.version++
				stream.rows[key] = Ride(fmt.Sprintf("k%05d", key), stream.version, "changed")
				lines = append(lines, stream.rows[key])
			}
		}
		merges += len(Vacated(t, s, Upsert(t, w, lines...).Instant))
	}
	require.Positive(t, merges)
	require.Len(t, liveSlices(t, s), 8)
	require.Equal(t, stream.table(), Rows(t, s))
	requireKeysInFooters(t, s)
	RequireSound(t, s)
}

func TestReplicasMergeOnlyTheirOwnFileGroupsAndFindEachOthersMovedRows(t *testing.T) {
	t.Parallel()
	s, stream, merges := NewStore(), newMixedStream(1e6), 0
	replicas := []*ingest.Writer{NewWriter(t, s, Zones), NewWriter(t, s, Zones)}
	for commit := range 80 {
		lines, _ := stream.next(8, commit/60*5)
		result, err := replicas[commit%2].Write(Ctx, FromPartitions([]int32{int32(commit % 2)}, lines...))
		require.NoError(t, err)
		if commit < 60 {
			tags := map[string]bool{}
			for _, stat := range Stats(t, s, result.Instant) {
				tags[write.SourceTag(stat.FileID)] = true
			}
			require.Len(t, tags, 1)
			merges += len(Vacated(t, s, result.Instant))
		}
	}
	require.Greater(t, merges, 1)
	require.Equal(t, stream.table(), Rows(t, s))
}

// beforeMerge makes a table whose next batch of new rows merges two file groups.
func beforeMerge(t *testing.T, s storage.Storage, c Config) *mixedStream {
	stream := newMixedStream(1)
	for _, added := range []int{150, 10, 70} {
		lines, _ := stream.next(added, 0)
		Upsert(t, NewWriter(t, s, c), lines...)
	}
	require.Len(t, liveSlices(t, s), 2)
	return stream
}

func TestAMergeIsAllOrNothing(t *testing.T) {
	t.Parallel()
	var before []string
	row := Ride("z", 1, "")
	FailEachCall(t,
		func(t *testing.T, s *memory.Storage) { before = beforeMerge(t, s, Zones).table() },
		func(t *testing.T, s storage.Storage) {
			_, _ = NewWriter(t, s, Zones).Write(Ctx, Microbatch(column.Upsert, row))
		},
		func(t *testing.T, s *memory.Storage) {
			require.Equal(t, before, slices.DeleteFunc(Rows(t, s), func(r string) bool { return r == row }))
			ExpireLease(t, s)
			AgeHeartbeats(t, s)
			Upsert(t, NewWriter(t, s, Zones), row)
			require.Equal(t, append(slices.Clone(before), row), Rows(t, s))
			require.Len(t, liveSlices(t, s), 2)
			RequireTidy(t, s)
		})
}

func TestNoRowMovesInATableThatSparkMayBeWriting(t *testing.T) {
	t.Parallel()
	s := NewStore()
	beforeMerge(t, s, Zones)
	shared := Defaults(Zones)
	shared.Shared = true
	w, err := ingest.NewWriter(s, shared)
	require.NoError(t, err)
	instant := Upsert(t, w, Ride("z", 1, "")).Instant
	require.Empty(t, Vacated(t, s, instant))
	require.Len(t, Stats(t, s, instant), 1)
}

func TestADeleteThatLookedForRowsWhereTheyWereStopsTheRun(t *testing.T) {
	t.Parallel()
	s := NewStore()
	beforeMerge(t, s, Zones)
	w := NewWriter(t, s, Zones)
	merge := Upsert(t, w, Ride("z", 1, "")).Instant
	stats := Stats(t, s, merge)
	stat := stats[slices.IndexFunc(stats, func(each timeline.WriteStat) bool { return each.FileID == Vacated(t, s, merge)[0] })]

	// Spark finds none of its keys in the vacated group, and writes that again as it is.
	tl := LoadTimeline(t, s)
	spark := tl.Instant(tl.Clock(time.Now().Add(time.Second)), timeline.Commit)
	content := Content(t, s)[stat.Path]
	stat.Path, stat.PrevCommit = path.Join(stat.Partition, strings.Replace(path.Base(stat.Path), merge, spark.Time, 1)), merge
	require.NoError(t, s.Put(Ctx, stat.Path, []byte(content)))
	metadata, err := json.Marshal(timeline.CommitMetadata{Operation: timeline.OperationDeletePrepped, Stats: map[string][]timeline.WriteStat{stat.Partition: {stat}}})
	require.NoError(t, err)
	spark.State = timeline.Completed
	require.NoError(t, s.Put(Ctx, spark.Path(), metadata))

	problem := fmt.Sprintf("misdirected commit: %s looked for rows in the file group %s in \"zone=n\" after commit %s had moved them", spark.Time, stat.FileID, merge)
	for _, w := range []*ingest.Writer{w, NewWriter(t, s, Zones)} {
		RequireStopped(t, s, w, Microbatch(column.Upsert, Ride("y", 1, "")), problem)
	}
	require.Contains(t, Faults(t, s), problem)
	AcceptLoss(t, s)
	Upsert(t, NewWriter(t, s, Zones), Ride("y", 1, ""))
	RequireSound(t, s)
}
