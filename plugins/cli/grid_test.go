package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/local"
)

func TestAGridAlignsByWhatATerminalShows(t *testing.T) {
	var out strings.Builder
	g := newGrid(&out, "city", "n", "note")
	g.right = []int{1}
	for _, row := range [][]string{{"東京", "1", "wide"}, {"e\u0301", "22", ""}, {"👍🏽", "", "a\tb"}, {"\u009b", "4", "\x1b[2J\u202e\xff"}} {
		require.NoError(t, g.add(row...))
	}
	require.NoError(t, g.flush())
	require.Equal(t, []string{
		"city     n  note",
		"東京     1  wide",
		"e\u0301       22",
		`👍🏽          a\tb`,
		`\u009b   4  \x1b[2J\u202e\xff`,
		"",
	}, strings.Split(out.String(), "\n"))
}

func TestRowsTooWideForTheTerminalTakeALineAField(t *testing.T) {
	for limit, want := range map[int]string{10: "id  city\n1   東京都\n2   x\n", 9: "id    1\ncity  東京都\n\nid    2\ncity  x\n"} {
		var out strings.Builder
		g := newGrid(&out, "id", "city")
		g.limit = limit
		require.NoError(t, g.add("1", "東京都"))
		require.NoError(t, g.add("2", "x"))
		require.NoError(t, g.flush())
		require.Equal(t, want, out.String())
	}
}

// screen passes on each write.
type screen chan string

func (s screen) Write(text []byte) (int, error) {
	s <- string(text)
	return len(text), nil
}

func TestProgressFitsOneLineAndIsCleared(t *testing.T) {
	store, err := local.New(t.TempDir())
	require.NoError(t, err)
	m := &meter{Storage: store}
	_, err = m.List(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, m.Delete(t.Context(), "a", "b"))
	require.NoError(t, m.Delete(t.Context(), ".hoodie/marker"))
	require.Equal(t, "Cleaning: 1m1s, 1 folder listed, 2 files deleted", m.line("Cleaning", 61500*time.Millisecond))

	out := make(screen, 1000)
	stop := m.show(out, 10, "Cleaning")
	require.Equal(t, "\r\x1b[KCleaning:", <-out)
	stop()
	for len(out) > 1 {
		<-out
	}
	require.Equal(t, "\r\x1b[K", <-out)
}
