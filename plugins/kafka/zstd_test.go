package kafka

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

func TestZstdBatchesShareNoMemoryAndTakeOnlyTheirSize(t *testing.T) {
	d := newZstdDecompressor()
	var wanted, got [][]byte
	for n, size := range []int{1 << 20, 600 << 10, 2 * mostScratch, 1 << 20, 1 << 20} {
		batch := bytes.Repeat([]byte{byte(n)}, size)
		var frame bytes.Buffer
		w, err := zstd.NewWriter(&frame)
		require.NoError(t, err)
		_, err = w.Write(batch)
		require.NoError(t, err)
		require.NoError(t, w.Close())

		_, err = d.decompress(frame.Bytes()[:frame.Len()-1])
		require.Error(t, err)
		out, err := d.decompress(frame.Bytes())
		require.NoError(t, err)
		if size < mostScratch {
			require.Equal(t, size, cap(out))
		}
		wanted, got = append(wanted, batch), append(got, out)
	}
	for n := range wanted {
		require.True(t, bytes.Equal(wanted[n], got[n]), "batch %d", n)
	}
}
