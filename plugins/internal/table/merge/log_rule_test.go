package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/logfile"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// sparkLogsOldDelete deletes the key "a" with the ordering value 4, in the file group of a version 6 table's first commit. It returns the time.
func sparkLogsOldDelete(t *testing.T, s storage.Storage, first, moreStats string) string {
	tl := LoadTimeline(t, s)
	at, err := tl.NextTime(time.Now())
	require.NoError(t, err)

	content := logfile.DeletesContent("zone=n", []string{"a"})
	copy(content[len(content)-3:], []byte{6, 8}) // This makes the ordering value the long 4.
	log := logfile.Block{Type: logfile.Deletes, Headers: map[logfile.Header]string{logfile.InstantTime: at}, Content: content}.Append(nil)
	name := logfile.Name{FileID: Stats(t, s, first)[0].FileID, Instant: first, Version: 1, Token: "_0-1-2"}
	require.NoError(t, s.Put(Ctx, "zone=n/"+name.String(), log))
	commit := fmt.Appendf(nil, `{"partitionToWriteStats":{"zone=n":[{%s"fileId":%q,"path":"zone=n/%s","partitionPath":"zone=n","prevCommit":%q,"fileSizeInBytes":%d}]}}`,
		moreStats, name.FileID, name, first, len(log))
	require.NoError(t, s.Put(Ctx, tl.Instant(at, timeline.DeltaCommit).In(timeline.Completed).Path(), commit))
	return at
}

func TestAnOldDeleteAppliesOnlyIfHudi0HasLoggedIt(t *testing.T) {
	t.Parallel()
	for _, release := range []struct {
		moreStats string
		want      []string
	}{
		{"", []string{Ride("b", 5, "")}},
		{`"numUpdates":0,`, []string{Ride("a", 5, ""), Ride("b", 5, "")}},
	} {
		s := NewStore()
		first := Upsert(t, NewWriter(t, s, Logging(6, 20)), Ride("a", 5, ""), Ride("b", 5, "")).Instant
		at := sparkLogsOldDelete(t, s, first, release.moreStats)
		require.Equal(t, release.want, Rows(t, s))

		want := append([]string{ArchivePast(t, s, at)}, release.want...)
		require.ElementsMatch(t, want, Rows(t, s))

		_, _, err := Maintainer(t, s).CompactNow(Ctx, 1)
		require.NoError(t, err)
		require.Equal(t, 3, CountFiles(t, s, ".parquet"))
		require.ElementsMatch(t, want, Rows(t, s))
	}
}

func TestADeleteOnWhichHudi10And11DifferStopsTheMerge(t *testing.T) {
	t.Parallel()
	c := Logging(6, 20)
	withStored := func(v int) storage.Storage {
		s := NewStore()
		first := Upsert(t, NewWriter(t, s, c), Ride("a", v, ""), Ride("b", 5, "")).Instant
		EditProperties(t, s, timeline.PropPayload+"="+timeline.PartialEventTimePayload)
		sparkLogsOldDelete(t, s, first, `"numUpdates":0,`)
		return s
	}
	watched, calls := Watched(withStored(3))
	require.Equal(t, []string{Ride("b", 5, "")}, Rows(t, watched))
	require.Len(t, slices.DeleteFunc(calls(), func(call string) bool { return !strings.Contains(call, ".log.") }), 1)

	const reason = `Hudi 1.0 and 1.1 give different rows for the key "a"`
	s := withStored(5)
	RequireUnreadable(t, s, table.Query{}, reason)
	RequireStopped(t, s, NewWriter(t, s, c), Microbatch(column.Upsert, Ride("b", 6, "")), reason)
}
