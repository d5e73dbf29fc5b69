package readahead

import (
	"bytes"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
)

func TestReadsAnywhereMatchTheFile(t *testing.T) {
	data, random := make([]byte, 5<<20+7), rand.NewChaCha8([32]byte{})
	_, _ = random.Read(data)
	f := New(int64(len(data)), bytes.Clone(data[len(data)-100:]), budget.NewTransfers(30<<20), func(p []byte, offset int64) error {
		copy(p, data[offset:offset+int64(len(p))])
		return nil
	})
	for r, i := rand.New(random), 0; i < 100; i++ {
		p, offset := make([]byte, r.IntN(2<<20)), r.IntN(len(data))
		n, err := f.ReadAt(p, int64(offset))
		require.True(t, bytes.Equal(data[offset:min(len(data), offset+len(p))], p[:n]))
		if n < len(p) {
			require.ErrorIs(t, err, io.EOF)
		} else {
			require.NoError(t, err)
		}
	}
}

func TestRequestsAndMemoryAreBounded(t *testing.T) {
	const size, page = 120 << 20, 256 << 10
	for columns, want := range map[int64]int{1: 32, 4: 36, 20: 140} {
		requests := 0
		f := New(size, nil, nil, func([]byte, int64) error { requests++; return nil })
		p := make([]byte, page)
		for at := int64(0); at < size/columns; at += page {
			for column := range columns {
				_, err := f.ReadAt(p, column*size/columns+at)
				require.NoError(t, err)
			}
			held := 0
			for _, w := range f.windows {
				held += len(w.data)
			}
			require.LessOrEqual(t, held, mostKept)
		}
		require.LessOrEqual(t, requests, want, "%d columns read in turns", columns)
	}
}

func TestFilesKeepWithinTheirShareAndFreeIt(t *testing.T) {
	const size, page, limit, columns = 120 << 20, 256 << 10, 10 << 20, 20
	share, reads := budget.NewTransfers(10*limit), 0
	var files []*File
	for range 3 {
		files = append(files, New(size, make([]byte, Window), share, func([]byte, int64) error {
			if reads++; reads%7 == 0 {
				return io.ErrClosedPipe
			}
			return nil
		}))
	}
	p := make([]byte, page)
	for at := int64(0); at < 8*page; at += page {
		for n := range int64(columns * len(files)) {
			_, _ = files[n/columns].ReadAt(p, n%columns*size/columns+at)
			held := 0
			for _, f := range files {
				for _, w := range f.windows {
					held += len(w.data)
				}
			}
			require.EqualValues(t, held, share.Held())
			require.LessOrEqual(t, held, limit+(len(files)-1)*leastKept)
		}
	}
	for _, f := range files {
		require.NoError(t, f.Close())
		_, _ = f.ReadAt(p, 0)
	}
	require.Zero(t, share.Held())
}

func TestReadersThatTakeOverEachOthersWindowsGetTheFilesBytes(t *testing.T) {
	data := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, share := range []*budget.Transfers{nil, budget.NewTransfers(0)} {
		f := New(int64(len(data)), nil, share, func(p []byte, offset int64) error {
			copy(p, data[offset:])
			return nil
		})
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() {
				got, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(data, got))
			})
		}
		readers.Wait()
	}
}
