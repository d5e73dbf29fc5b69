package kafka

import (
	"bytes"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// mostScratch is the size of the largest buffer that is kept for the next batch.
const mostScratch = 4 << 20

// zstdDecompressor decompresses into a buffer that it reuses, and returns a copy. Producers mostly leave the decompressed size out of a
// zstd frame. A new buffer would then grow by steps, which allocates five times the batch, and leaves a quarter more than the budget counts.
// It is safe for concurrent use.
type zstdDecompressor struct {
	inner   kgo.Decompressor
	scratch sync.Pool
}

func newZstdDecompressor() *zstdDecompressor {
	d := new(zstdDecompressor)
	d.inner = kgo.DefaultDecompressor(d)
	return d
}

func (d *zstdDecompressor) decompress(src []byte) ([]byte, error) {
	out, err := d.inner.Decompress(src, kgo.CodecZstd)
	if err != nil || cap(out) > mostScratch {
		return out, err
	}
	defer d.PutDecompressBytes(out)
	return bytes.Clone(out), nil
}

// GetDecompressBytes implements kgo.PoolDecompressBytes.
func (d *zstdDecompressor) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if kept, ok := d.scratch.Get().(*[]byte); ok {
		return *kept
	}
	return nil
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (d *zstdDecompressor) PutDecompressBytes(buffer []byte) { d.scratch.Put(&buffer) }
