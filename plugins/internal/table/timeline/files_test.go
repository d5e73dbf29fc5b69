package timeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

func TestATimelineThatIsListedAgainIsThatOfAFreshListing(t *testing.T) {
	dir, p := t.TempDir(), Properties{PropTimezone: "UTC"}
	s := folder(t, dir, "hoodie.properties")
	inFolder := func(name string) string { return filepath.Join(dir, MetaFolder, name) }
	for n := range longTimeline {
		require.NoError(t, os.WriteFile(inFolder(fmt.Sprint(500+n, ".commit")), nil, 0o666))
	}
	// Other writers' times are before, among and after those, and of other lengths.
	times := rapid.SampledFrom([]string{"100", "510", "5100", "900", "901"})
	endings := rapid.SampledFrom([]string{".commit.requested", ".inflight", ".commit", "_950.deltacommit", ".rollback", ".savepoint", ".commit.tmp"})
	earlier, err := Load(t.Context(), s, p)
	require.NoError(t, err)
	listings := []*Timeline{earlier}

	rapid.Check(t, func(t *rapid.T) {
		for range rapid.IntRange(0, 4).Draw(t, "changes") {
			name := inFolder(times.Draw(t, "time") + endings.Draw(t, "ending"))
			switch rapid.IntRange(0, 3).Draw(t, "change") { // A file that is missing makes no change.
			case 0:
				_ = os.Remove(name)
			case 1:
				_ = os.Chtimes(name, time.Time{}, time.Unix(rapid.Int64Range(1, 9).Draw(t, "date"), 0))
			case 2:
				_ = os.Rename(name, inFolder(times.Draw(t, "time")+endings.Draw(t, "ending")))
			default:
				require.NoError(t, os.WriteFile(name, make([]byte, rapid.IntRange(0, 2).Draw(t, "size")), 0o666))
			}
		}
		got, err := listings[max(len(listings)-rapid.IntRange(1, 3).Draw(t, "age"), 0)].Relist(t.Context(), p)
		require.NoError(t, err)
		want, err := Load(t.Context(), s, p)
		require.NoError(t, err)
		require.Equal(t, want.files, got.files)
		require.Equal(t, want.Instants, got.Instants)
		require.Equal(t, want.Savepoints, got.Savepoints)
		require.Empty(t, got.NotIn(want))
		listings = append(listings, got)
	})
}

func TestEachPartOfAListingFitsAPage(t *testing.T) {
	var entries []storage.Entry
	for n := range 2_000 {
		for _, state := range []string{"commit.requested", "inflight", "commit"} {
			entries = append(entries, storage.Entry{Name: fmt.Sprintf("2024010100%07d.%s", n, state)})
		}
	}
	cuts := sortListing(MetaFolder, entries).pageCuts()
	require.Len(t, cuts, 6)
	parts := make([]int, len(cuts)+1)
	for _, e := range entries {
		part, _ := slices.BinarySearch(cuts, e.Name)
		parts[part]++
	}
	require.Less(t, slices.Max(parts), storage.PageSize)
}
