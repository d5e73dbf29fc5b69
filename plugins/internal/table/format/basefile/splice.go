package basefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
)

// splicer edits the encoded bytes of a PLAIN chunk that has no nulls. A page in which no value changes is copied
// without being compressed again.
type splicer struct {
	*encoder
	old      *format.ColumnMetaData
	incoming *column.Column
	edits    []column.Edit
	// taken counts the values of incoming that have been written.
	taken int
	// width is the size of a value in bytes, or zero for values that are prefixed with their length.
	width int
}

// splice encodes a chunk of f with edits applied, without decoding its values, and reports whether that was possible.
// It is not possible if an edit overwrites or removes the chunk's minimum or maximum, since finding the new one takes
// all the values.
func (w *Writer) splice(f *File, meta *format.ColumnMetaData, incoming *column.Column, edits []column.Edit) (spliced bool, err error) {
	width, plain := map[format.Type]int{format.ByteArray: 0, format.Int32: 4, format.Int64: 8, format.Double: 8}[meta.Type]
	replaced := 0
	for _, edit := range edits {
		if edit.Row != column.Removed {
			replaced++
		}
	}
	if !plain || incoming.MaxRep > 0 || incoming.MaxDef > 1 || incoming.Len() > replaced || incoming.Nulls() > 0 ||
		meta.Statistics.NullCount > 0 || meta.Codec != w.encoder.codec ||
		len(meta.Statistics.MinValue) == 0 || mayBeCut(meta.Statistics.MinValue) || mayBeCut(meta.Statistics.MaxValue) {
		return false, nil
	}
	s := splicer{encoder: &w.encoder, old: meta, incoming: incoming, edits: edits, width: width}
	err = f.decoding(func() error {
		s.begin(s.bounds(), int(meta.NumValues)-len(edits)+replaced, 0)
		chunk := bytes.NewBuffer(w.raw[:0])
		chunk.Grow(int(min(meta.TotalCompressedSize, f.Size())) + bytes.MinRead)
		_, err := chunk.ReadFrom(io.NewSectionReader(f.source, meta.DataPageOffset, meta.TotalCompressedSize))
		w.raw = chunk.Bytes()
		if err == nil {
			spliced, err = s.pages(w.raw)
		}
		return err
	})
	return spliced, err
}

// bounds returns a column of the incoming values and the chunk's old minimum and maximum. Its extremes are those of the
// edited chunk.
func (s *splicer) bounds() *column.Column {
	c := column.NewColumn(s.incoming.Leaf, s.incoming.Len()+2)
	c.AppendRows(s.incoming, 0, s.incoming.Len())
	for _, bound := range [][]byte{s.old.Statistics.MinValue, s.old.Statistics.MaxValue} {
		appendBound(c, bound)
	}
	return c
}

// isBound reports whether a PLAIN-encoded value may be the chunk's minimum or maximum.
func (s *splicer) isBound(value []byte) bool {
	if s.width == 0 {
		value = value[4:]
	}
	// Statistics write a zero as -0 or +0 whichever the column had, so any zero may be a bound.
	isZero := s.incoming.Type.Kind == schema.Double && math.Float64frombits(binary.LittleEndian.Uint64(value)) == 0
	return isZero || bytes.Equal(value, s.old.Statistics.MinValue) || bytes.Equal(value, s.old.Statistics.MaxValue)
}

// pages copies or edits each page of the chunk, and reports whether splicing was possible.
func (s *splicer) pages(chunk []byte) (bool, error) {
	first := 0
	for len(chunk) > 0 {
		var header format.PageHeader
		r := new(thrift.CompactProtocol).NewReaderFromBytes(chunk)
		if err := thrift.NewDecoder(r).Decode(&header); err != nil {
			return false, err
		}
		page := chunk[: r.BytesRead()+int(header.CompressedPageSize) : len(chunk)]
		rows := int(header.DataPageHeader.V.NumValues)
		body := page[r.BytesRead():]
		changed := false
		if n, _ := slices.BinarySearchFunc(s.edits, first+rows, func(e column.Edit, row int) int { return e.Stored - row }); n > 0 {
			if int32(crc32.ChecksumIEEE(body)) != header.CRC {
				return false, errors.New("a page does not match its checksum")
			}
			var err error
			if s.scratch, err = parquet.LookupCompressionCodec(s.codec).Decode(s.scratch[:cap(s.scratch)], body); err != nil {
				return false, err
			}
			var possible bool
			changed, possible = s.edit(s.scratch, first, rows, s.edits[:n])
			if !possible {
				return false, nil
			}
			s.edits = s.edits[n:]
		}
		if !changed {
			s.chunk = append(s.chunk, page...)
			s.meta.TotalUncompressedSize += int64(r.BytesRead()) + int64(header.UncompressedPageSize)
		}
		chunk = chunk[len(page):]
		first += rows
	}
	s.meta.TotalCompressedSize = int64(len(s.chunk))
	if first != int(s.old.NumValues) {
		return false, errors.New("a column is cut short")
	}
	return true, nil
}

// edit applies edits to one uncompressed page, which holds rows rows starting at row first. If that changes any value,
// it adds the page's new values to the chunk. Otherwise the caller copies the old page.
func (s *splicer) edit(values []byte, first, rows int, edits []column.Edit) (changed, possible bool) {
	for _, edit := range edits {
		if edit.Row == column.Removed {
			rows--
		}
	}
	s.edited = s.edited[:0]
	if s.incoming.MaxDef > 0 {
		values = values[4+binary.LittleEndian.Uint32(values):]
	}
	for _, edit := range edits {
		start := s.size(values, edit.Stored-first)
		old := values[start : start+s.size(values[start:], 1)]
		s.edited = append(s.edited, values[:start]...)
		values = values[start+len(old):]
		first = edit.Stored + 1
		at := len(s.edited)
		if edit.Row != column.Removed {
			s.edited = appendPlainValues(s.edited, s.incoming, s.taken, s.taken+1)
			s.taken++
		}
		if !bytes.Equal(s.edited[at:], old) {
			changed = true
			if s.isBound(old) {
				return false, false
			}
		}
	}
	if changed {
		s.edited = append(s.edited, values...)
		s.addPages(s.edited, rows, len(edits))
	}
	return changed, true
}

// shortPageRows is the length of the pages into which a page with few edits is cut.
const shortPageRows = 1 << 10

// addPages adds the values of an edited page to the chunk. A page that has had few edits is likely to get few from the next
// commits too. It is cut into short ones, so that those commits can copy most of them.
func (s *splicer) addPages(values []byte, rows, edits int) {
	cut := edits*shortPageRows <= rows
	for rows > 0 {
		taken, size := rows, len(values)
		if cut && rows >= 2*shortPageRows {
			taken, size = shortPageRows, s.size(values, shortPageRows)
		}
		rows -= taken
		s.page = s.page[:0]
		if s.incoming.MaxDef > 0 {
			s.page = appendNoNulls(s.page, taken)
		}
		s.page, values = append(s.page, values[:size]...), values[size:]
		s.dataPage(taken, format.Plain)
	}
}

// size returns the bytes that the first n values take.
func (s *splicer) size(values []byte, n int) (size int) {
	if s.width > 0 {
		return n * s.width
	}
	for range n {
		size += 4 + int(binary.LittleEndian.Uint32(values[size:]))
	}
	return size
}
