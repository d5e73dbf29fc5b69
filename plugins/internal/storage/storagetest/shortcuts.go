package storagetest

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

func listingInParts(t *testing.T, s storage.Storage) {
	for i := range LongListing {
		require.NoError(t, s.Put(t.Context(), fmt.Sprintf("a/%02d%s", i, []string{"", ".x", "/f"}[i%3]), nil))
	}
	want, err := s.List(t.Context(), "a")
	require.NoError(t, err)
	require.Len(t, want, LongListing)
	for _, cuts := range [][]string{nil, {"05"}, {"03", "04", "05", "06"}, {"01", "25"}, {"+", "04.x", "z"}} {
		got, err := storage.ListInParts(t.Context(), s, "a", cuts)
		require.NoError(t, err)
		require.ElementsMatch(t, want, got, cuts)
	}
}

func moveThen(t *testing.T, s storage.Storage) {
	require.NoError(t, s.Put(t.Context(), "a/from", []byte("content")))
	calls := 0
	then := func() {
		calls++
		data, _, err := s.Read(t.Context(), "to")
		assert.NoError(t, err)
		assert.Equal(t, "content", string(data))
	}
	require.NoError(t, storage.MoveThen(t.Context(), s, "a/from", "to", then))
	require.ErrorIs(t, storage.MoveThen(t.Context(), s, "a/from", "to", then), fs.ErrNotExist)
	require.Equal(t, 1, calls)
}

func deleteKnown(t *testing.T, s storage.Storage) {
	known := []string{"a/b/f", "a/g"}
	for _, name := range append([]string{"ab"}, known...) {
		require.NoError(t, s.Put(t.Context(), name, nil))
	}
	require.NoError(t, storage.DeleteKnown(t.Context(), s, "a", append(known, "a/missing")))
	require.Equal(t, map[string]string{"ab": ""}, Files(t, s))
}
