package index

import (
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
)

// rows is the cached rows of one file slice, in the order in which the slice is read.
type rows struct {
	hashes []uint64
	// deleted has the hashes of the keys that a log deletes.
	deleted map[uint64]bool
	// values is nil if only hashes are cached. A matching hash must then be checked against the files.
	values *values
	// loose is set once a peer's commit has been followed. The hashes then cover the slice's keys, but say nothing of their places.
	loose bool
	// surplus counts the loose hashes that may no longer stand for a row of their own.
	surplus int
}

// values has each row's record key and, unless orderBy is empty, its precombine value.
type values struct {
	keys, order cells
	orderBy     column.OrderFields
}

// These estimate memory in bytes: for a row's hash, for a typical row's key and precombine value, and for a deleted
// key.
const (
	hashSize        = 8
	usualValuesSize = 28
	deletedSize     = 24
)

func (r *rows) size() int64 {
	return int64(hashSize*cap(r.hashes)+deletedSize*len(r.deleted)) + r.values.size()
}

func (v *values) size() int64 {
	if v == nil {
		return 0
	}
	return int64(cap(v.keys.data) + cap(v.order.data))
}

// hasValuesFor reports whether r has the keys and the precombine field that a probe needs.
func (r *rows) hasValuesFor(p Probe) bool {
	return r.values != nil && r.values.orderBy.Same(p.OrderBy)
}

// set caches the key and the precombine value of row i, from the given entry of two columns. keys is nil if the row
// keeps its key. If a value does not fit in a cell, the values of all rows are dropped.
func (r *rows) set(i int, keys, order *column.Column, entry int) {
	room := cap(r.hashes)
	v := r.values
	if v == nil {
		return
	}
	fits := true
	if keys != nil {
		fits = v.keys.set(i, room, keys, entry)
	}
	if fits && v.orderBy.Len() > 0 {
		fits = v.order.set(i, room, order, entry)
	}
	if !fits {
		r.values = nil
	}
}

// read loads all the rows of f, and widens keyRange to include their keys.
func (r *rows) read(f *basefile.File, hash func([]byte) uint64, keyRange *basefile.KeyRange) error {
	r.hashes = make([]uint64, 0, f.Rows())
	for group := range f.RowGroups() {
		keys, err := f.ReadFlat(group, schema.Text(schema.RecordKey))
		var order *column.Column
		if err == nil && r.values != nil {
			order, err = f.ReadOrder(group, r.values.orderBy)
		}
		if err != nil {
			return err
		}
		for i := range keys.Len() {
			keyRange.Add(keys.Bytes(i))
			r.set(len(r.hashes), keys, order, i)
			r.hashes = append(r.hashes, hash(keys.Bytes(i)))
		}
	}
	return nil
}

// match compares the cached keys at the given positions with the probe's keys, and adds those that match to found.
func (r *rows) match(p Probe, places []int, found *Found) {
	var scratch cell
	if p.OrderBy.Len() > 0 {
		found.Order = p.OrderBy.NewColumn(len(places))
	}
	for _, at := range places {
		if key, ok := p.Keys.number(r.values.keys.text(at, &scratch), r.hashes[at]); ok {
			found.Matches = append(found.Matches, Match{Stored: at, Key: key})
			if found.Order != nil {
				r.values.order.appendTo(found.Order, at, &scratch)
			}
		}
	}
}

// grow is like slices.Grow, but adds only a sixteenth of spare capacity, since that counts against the memory budget.
func grow[T byte | uint64](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, len(s)+n+len(s)/16), s...)
}

// without removes from s, in place, the rows that the edits delete. Each row takes width elements.
func without[T byte | uint64](s []T, width int, edits []column.Edit) []T {
	kept := 0
	next := 0
	for _, edit := range edits {
		if edit.Row == column.Removed {
			if next > 0 {
				copy(s[kept:], s[next:edit.Stored*width])
			}
			kept = kept + edit.Stored*width - next
			next = (edit.Stored + 1) * width
		}
	}
	if next == 0 {
		return s
	}
	return append(s[:kept], s[next:]...)
}
