// Package storagetest holds the suite that every storage passes, a storage that
// injects faults into another, and the tables that Spark wrote.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// Run checks the contract of storage.Storage. Each call of open returns an empty storage.
func Run(t *testing.T, open func(*testing.T) storage.Storage) {
	for name, test := range map[string]func(*testing.T, storage.Storage){
		"missing files":            missingFiles,
		"put and list":             putAndList,
		"streams and ranged reads": streams,
		"one PutNew wins":          onePutNewWins,
		"Swap loses no update":     swapLosesNoUpdate,
		"move":                     move,
		"delete":                   deletes,
		"a large file":             largeFile,
		"a long listing":           longListing,
		"a listing in parts":       listingInParts,
		"a move and a call":        moveThen,
		"deleting known files":     deleteKnown,
		"the end of a listing":     endOfListing,
		"Swap of a missing file":   swapOfMissingFile,
		"Expire keeps files":       expireKeepsFiles,
		"reads see whole files":    readsSeeWholeFiles,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

// Files returns the content of every file in s by name.
func Files(t require.TestingT, s storage.Storage) map[string]string {
	files := map[string]string{}
	require.NoError(t, storage.Walk(background, s, "", nil, func(name string, _ storage.Entry) {
		data, _, err := s.Read(background, name)
		require.NoError(t, err)
		files[name] = string(data)
	}))
	return files
}

func missingFiles(t *testing.T, s storage.Storage) {
	_, _, err := s.Read(t.Context(), "a/b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = s.Open(t.Context(), "a/b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	entries, err := s.List(t.Context(), "a")
	require.NoError(t, err)
	require.Empty(t, entries)
	require.NoError(t, s.Delete(t.Context(), "a/b"))
	require.NoError(t, s.DeleteAll(t.Context(), "a"))
}

func putAndList(t *testing.T, s storage.Storage) {
	const odd = "zone=x%2Fy +Köln#?/f"
	require.NoError(t, s.Put(t.Context(), "a/f", []byte("one")))
	require.NoError(t, s.Put(t.Context(), "a/f", []byte("three")))
	require.NoError(t, s.PutNew(t.Context(), "a/b/empty", nil))
	require.NoError(t, s.PutNew(t.Context(), odd, []byte("odd")))
	require.ErrorIs(t, s.PutNew(t.Context(), "a/f", []byte("x")), fs.ErrExist)
	require.Equal(t, map[string]string{"a/f": "three", "a/b/empty": "", odd: "odd"}, Files(t, s))

	entries, err := s.List(t.Context(), "a")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	for _, e := range entries {
		require.Equal(t, e.Name == "b", e.Dir)
		if !e.Dir {
			require.EqualValues(t, 5, e.Size)
			require.False(t, e.Modified.IsZero())
		}
	}
}

func streams(t *testing.T, s storage.Storage) {
	w, err := s.Create(t.Context(), "a/big")
	require.NoError(t, err)
	for _, part := range []string{"0123", "456789"} {
		_, err = io.WriteString(w, part)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	w.Abort()

	f, err := s.Open(t.Context(), "a/big")
	require.NoError(t, err)
	require.EqualValues(t, 10, f.Size())
	buf := make([]byte, 4)
	_, err = f.ReadAt(buf, 3)
	require.NoError(t, err)
	require.Equal(t, "3456", string(buf))
	n, err := f.ReadAt(buf, 8)
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, "89", string(buf[:n]))
	require.NoError(t, f.Close())

	w, err = s.Create(t.Context(), "a/empty")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	f, err = s.Open(t.Context(), "a/empty")
	require.NoError(t, err)
	require.Zero(t, f.Size())
	require.NoError(t, f.Close())
}

func onePutNewWins(t *testing.T, s storage.Storage) {
	var winners atomic.Int32
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() {
			if err := s.PutNew(t.Context(), "a/f", []byte{byte(i)}); err == nil {
				winners.Add(1)
			} else {
				assert.ErrorIs(t, err, fs.ErrExist)
			}
		})
	}
	racers.Wait()
	require.EqualValues(t, 1, winners.Load())
}

func swapLosesNoUpdate(t *testing.T, s storage.Storage) {
	const racers, steps = 4, 10
	require.NoError(t, s.PutNew(t.Context(), "a/count", []byte("0")))
	_, first, err := s.Read(t.Context(), "a/count")
	require.NoError(t, err)

	var running sync.WaitGroup
	for range racers {
		running.Go(func() {
			for done := 0; done < steps; {
				data, version, err := s.Read(t.Context(), "a/count")
				if !assert.NoError(t, err) {
					return
				}
				n, _ := strconv.Atoi(string(data))
				_, err = s.Swap(t.Context(), "a/count", version, []byte(strconv.Itoa(n+1)))
				if err == nil {
					done++
				} else if !errors.Is(err, storage.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	_, err = s.Swap(t.Context(), "a/count", first, []byte("stale"))
	require.ErrorIs(t, err, storage.ErrConflict)
	require.Equal(t, map[string]string{"a/count": strconv.Itoa(racers * steps)}, Files(t, s))
}

func move(t *testing.T, s storage.Storage) {
	const from = "zone=x%2Fy +Köln#?/from"
	require.NoError(t, s.Put(t.Context(), from, []byte("x")))
	require.NoError(t, s.Move(t.Context(), from, "b/to"))
	require.ErrorIs(t, s.Move(t.Context(), from, "b/again"), fs.ErrNotExist)
	require.Equal(t, map[string]string{"b/to": "x"}, Files(t, s))
}

func deletes(t *testing.T, s storage.Storage) {
	for _, name := range []string{"a/1", "a/b/2", "ab/3", "c/4", "c/5"} {
		require.NoError(t, s.Put(t.Context(), name, nil))
	}
	require.NoError(t, s.DeleteAll(t.Context(), "a"))
	require.NoError(t, s.Delete(t.Context(), "c/4", "c/missing"))
	_ = s.Delete(t.Context(), "c") // A file system refuses, and an object store finds nothing of that name.
	require.Equal(t, map[string]string{"ab/3": "", "c/5": ""}, Files(t, s))
}

// Noise returns bytes that differ from place to place.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// largeFile takes three parts on S3.
func largeFile(t *testing.T, s storage.Storage) {
	data := Noise(17<<20 + 3)
	w, err := s.Create(t.Context(), "a/big")
	require.NoError(t, err)
	_, err = io.Copy(w, struct{ io.Reader }{bytes.NewReader(data)})
	require.NoError(t, err)
	require.NoError(t, w.Close())

	f, err := s.Open(t.Context(), "a/big")
	require.NoError(t, err)
	require.EqualValues(t, len(data), f.Size())
	var readers sync.WaitGroup
	for _, from := range []int{0, 5<<20 + 1, len(data) - 9} {
		readers.Go(func() {
			got, err := io.ReadAll(io.NewSectionReader(f, int64(from), f.Size()))
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(data[from:], got), "from %d", from)
		})
	}
	readers.Wait()
	require.NoError(t, f.Close())
}

// LongListing is how many entries the suite puts in a folder. Give a store pages
// shorter than that.
const LongListing = 30

func endOfListing(t *testing.T, s storage.Storage) {
	var want []string
	for i := range LongListing {
		name := fmt.Sprintf("%02d.x", i)
		require.NoError(t, s.Put(t.Context(), "a/"+name, nil))
		want = append(want, name)
	}
	require.NoError(t, errors.Join(s.Put(t.Context(), "a/folder/f", nil), s.Put(t.Context(), "b/99", nil)))
	for after, first := range map[string]int{"": 0, "05": 5, "05.x": 6, "z": LongListing} {
		entries, err := s.ListAfter(t.Context(), "a", after)
		require.NoError(t, err)
		var names []string
		for _, e := range entries {
			names = append(names, e.Name)
		}
		require.ElementsMatch(t, want[first:], names, after)
	}
}

func longListing(t *testing.T, s storage.Storage) {
	var want, got []string
	for i := range LongListing {
		want = append(want, strconv.Itoa(i))
		require.NoError(t, s.PutNew(t.Context(), "a/"+want[i]+[]string{"", "/f", "/g/h"}[i%3], nil))
	}
	entries, err := s.List(t.Context(), "a")
	require.NoError(t, err)
	for _, e := range entries {
		got = append(got, e.Name)
	}
	require.ElementsMatch(t, want, got)
	require.NoError(t, s.DeleteAll(t.Context(), "a"))
	require.Empty(t, Files(t, s))
}

func swapOfMissingFile(t *testing.T, s storage.Storage) {
	require.NoError(t, s.Put(t.Context(), "a/f", []byte("old")))
	_, version, err := s.Read(t.Context(), "a/f")
	require.NoError(t, err)
	version, err = s.Swap(t.Context(), "a/f", version, []byte("new"))
	require.NoError(t, err)
	version, err = s.Swap(t.Context(), "a/f", version, []byte("newer"))
	require.NoError(t, err)

	require.NoError(t, s.Delete(t.Context(), "a/f"))
	_, err = s.Swap(t.Context(), "a/f", version, []byte("back"))
	require.ErrorIs(t, err, storage.ErrConflict)
	require.Empty(t, Files(t, s))
}

func expireKeepsFiles(t *testing.T, s storage.Storage) {
	later := time.Now().Add(time.Hour)
	require.NoError(t, s.Expire(t.Context(), later))
	require.NoError(t, s.Put(t.Context(), ".hoodie/.hidden", []byte("x")))
	require.NoError(t, s.Expire(t.Context(), later))
	require.Equal(t, map[string]string{".hoodie/.hidden": "x"}, Files(t, s))
}

func readsSeeWholeFiles(t *testing.T, s storage.Storage) {
	versions := []string{"short", strings.Repeat("long", 1000)}
	require.NoError(t, s.Put(t.Context(), "f", []byte(versions[0])))
	var done atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		defer done.Store(true)
		for i := range 10 {
			assert.NoError(t, s.Put(t.Context(), "f", []byte(versions[i%2])))
		}
	})
	for !done.Load() {
		data, _, err := s.Read(t.Context(), "f")
		require.NoError(t, err)
		require.Contains(t, versions, string(data))
	}
}
