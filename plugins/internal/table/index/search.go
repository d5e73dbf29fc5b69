package index

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/merge"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// search is the state of one call of Find.
type search struct {
	Probe
	index *Index
	group *group
	files *view.View
	slice view.Slice
	found Found

	// These are set by open. At first, file is the base file, or nil if the slice has none. After merge, it is the base
	// file with the logs applied.
	changes *merge.Changes
	file    *basefile.File
	merged  bool
	loan    *budget.Loan

	// reserved is the part of the index's share that is held for the rows being loaded, so that searches cannot together load more than fits.
	reserved int64
}

func (s *search) key(row int32) []byte { return s.Keys.column.Bytes(int(row)) }

// run searches in the cheapest way that is available. It tries the key range first, and then the cached hashes. It
// checks matching hashes against cached keys if there are any, and otherwise against the files.
func (s *search) run(ctx context.Context) error {
	keyRange := s.group.keyRange
	if !keyRange.Overlaps(s.Keys.keyRange) || !s.hasKeyIn(s.Keys.narrow(s.Rows, keyRange), keyRange) {
		return nil
	}
	r := s.index.memory.rows(s.group)
	if r != nil && r.loose {
		if len(s.Keys.among(r.hashes)) == 0 && !s.Keys.hasAny(r.deleted) {
			return nil
		}
		r = nil
		s.index.memory.keep(s.index, s.group, nil)
	}
	if r == nil {
		var err error
		r, err = s.inFiles(ctx)
		if r == nil {
			return err
		}
	}
	if s.Keys.hasAny(r.deleted) {
		s.noteDeleted(func(row int32) bool { return r.deleted[s.Keys.hashes[row]] })
	}
	places := s.Keys.among(r.hashes)
	if len(places) == 0 {
		return nil
	}
	if !r.hasValuesFor(s.Probe) && s.file == nil && s.wantsValues(len(r.hashes)) {
		var err error
		if r, err = s.load(ctx, true); err != nil {
			return err
		}
		places = s.Keys.among(r.hashes)
	}
	if r.hasValuesFor(s.Probe) {
		r.match(s.Probe, places, &s.found)
		return nil
	}
	return s.check(ctx, r, places)
}

func (s *search) hasKeyIn(rows column.Rows, r basefile.KeyRange) bool {
	return slices.ContainsFunc(rows, func(row int32) bool { return r.MayHold(s.key(row)) })
}

// wantsValues reports whether the keys and precombine values of that many rows are likely to fit in memory.
func (s *search) wantsValues(rows int) bool {
	return s.index.memory.room(int64(rows)*cmp.Or(s.group.valuesSize, usualValuesSize), true)
}

// reserve takes room in the index's share until release, and reports whether there was any.
func (s *search) reserve(size int64, values bool) bool {
	fits := s.index.memory.reserve(size, values)
	if fits {
		s.reserved += size
	}
	return fits
}

func (s *search) release() {
	s.index.memory.Indexed.Add(-s.reserved)
	s.reserved = 0
}

// noteDeleted adds to the result the keys of the probe's rows for which deleted returns true.
func (s *search) noteDeleted(deleted func(row int32) bool) {
	for _, row := range s.Rows {
		if deleted(row) {
			key, _ := s.Keys.number(s.key(row), s.Keys.hashes[row])
			s.found.Deleted = append(s.found.Deleted, key)
		}
	}
}

// inFiles handles a slice that is not cached. If caching it is worthwhile and there is room, it loads and returns the
// slice's rows, and the caller searches those. Otherwise it searches the files itself and returns nil. A slice is not
// cached if its first search is answered by the footer alone, so that a short run does not read the keys of the whole
// table.
func (s *search) inFiles(ctx context.Context) (*rows, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	stored := 0
	searchedBefore := s.group.searched
	var candidates column.Rows
	s.group.searched = true
	if s.file != nil {
		stored = s.file.Rows()
		candidates = s.candidates()
		if len(s.slice.Logs) == 0 {
			s.group.keyRange = s.file.KeyRange()
		}
	}
	isDeleted, err := s.inLogs()
	if err != nil {
		return nil, err
	}
	logged := len(isDeleted) > 0
	likely := logged || len(candidates) > 0
	if (likely || searchedBefore) && s.reserve(int64(stored)*hashSize, false) {
		return s.load(ctx, likely && s.wantsValues(stored))
	}
	if logged {
		s.noteDeleted(func(row int32) bool { return isDeleted[string(s.key(row))] })
	}
	if !likely {
		return nil, nil
	}
	if err := s.merge(ctx); err != nil {
		return nil, err
	}
	first := 0
	for group := range s.file.RowGroups() {
		end := first + s.file.GroupRows(group)
		if !s.changes.Empty() || s.groupMayHold(group, candidates) {
			places := make([]int, end-first)
			for i := range places {
				places[i] = first + i
			}
			if err := s.scan(group, first, places, nil); err != nil {
				return nil, err
			}
		}
		first = end
	}
	return nil, nil
}

// inLogs has an entry for each key of the batch that the logs mention, which is true if they delete it.
func (s *search) inLogs() (map[string]bool, error) {
	isDeleted := map[string]bool{}
	return isDeleted, s.changes.Each(func(key []byte, deleted bool) {
		if _, found := s.Keys.number(key, s.Keys.hash(key)); found {
			isDeleted[string(key)] = deleted
		}
	})
}

// candidates returns rows with all the keys that the base file's footer does not rule out, or none if it rules them all out.
func (s *search) candidates() (kept column.Rows) {
	keyRange := s.file.KeyRange()
	rows := s.Keys.narrow(s.Rows, keyRange)
	if !s.hasKeyIn(rows, keyRange) {
		return nil
	}
	// With more keys to look for than the file has rows, reading its keys is cheaper than testing the bloom filter.
	if len(rows) >= s.file.Rows() {
		return rows
	}
	bloom := s.file.Bloom()
	for _, row := range rows {
		if key := s.key(row); keyRange.MayHold(key) && (bloom == nil || bloom.MayHold(key)) {
			kept = append(kept, row)
		}
	}
	return kept
}

// groupMayHold reports whether the key of any of the rows is within the statistics of a row group.
func (s *search) groupMayHold(group int, rows column.Rows) bool {
	least, greatest, known := s.file.Bounds(group, schema.RecordKey)
	return slices.ContainsFunc(rows, func(row int32) bool {
		return !known || bytes.Compare(s.key(row), least) >= 0 && bytes.Compare(s.key(row), greatest) <= 0
	})
}

// load reads the slice's key hashes into the cache, along with the keys and precombine values if withValues is set.
func (s *search) load(ctx context.Context, withValues bool) (*rows, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	r := &rows{deleted: map[uint64]bool{}}
	keyRange := basefile.KeyRange{}
	// The size of the values shows only as they are read, so their room is taken then.
	width, refused := int64(0), false
	mayWiden := func(by int) bool {
		width += int64(by)
		refused = !s.reserve(int64(by)*int64(s.file.Rows()), true)
		return !refused
	}
	if withValues {
		r.values = &values{keys: cells{mayWiden: mayWiden}, order: cells{mayWiden: mayWiden}, orderBy: s.OrderBy}
	}
	err := s.changes.Each(func(key []byte, deleted bool) {
		if deleted {
			keyRange.Add(key)
			r.deleted[s.Keys.hash(key)] = true
		}
	})
	if err == nil {
		err = s.merge(ctx)
	}
	if err == nil {
		err = r.read(s.file, s.Keys.hash, &keyRange)
	}
	if err != nil {
		return nil, err
	}
	s.group.keyRange = keyRange
	switch {
	case r.values != nil:
		r.values.keys.mayWiden, r.values.order.mayWiden = nil, nil
		s.group.valuesSize = width
	case refused:
		s.group.valuesSize = max(s.group.valuesSize, width)
	case withValues: // Some value is too long for a cell. This size never fits, and so prevents another attempt.
		s.group.valuesSize = math.MaxInt32
	}
	s.release()
	s.index.memory.keep(s.index, s.group, r)
	return r, nil
}

// check reads the keys at the given positions from the files, to see which matching hashes are real matches.
func (s *search) check(ctx context.Context, r *rows, places []int) error {
	if err := s.merge(ctx); err != nil {
		return err
	} else if s.file.Rows() != len(r.hashes) {
		return s.group.errChanged(s.slice)
	}
	first := 0
	for group := 0; len(places) > 0; group++ {
		end := first + s.file.GroupRows(group)
		if n, _ := slices.BinarySearch(places, end); n > 0 {
			if err := s.scan(group, first, places[:n], r.hashes); err != nil {
				return err
			}
			places = places[n:]
		}
		first = end
	}
	return nil
}

// scan reads the keys of a row group that starts at row first, and adds those at the given positions to the result if
// the probe has them. If hashes is not nil, it also verifies that the keys have those cached hashes.
func (s *search) scan(group, first int, places []int, hashes []uint64) error {
	keys, err := s.file.ReadFlat(group, schema.Text(schema.RecordKey))
	if err != nil {
		return err
	}
	var matched column.Rows
	for _, at := range places {
		hash := s.Keys.hash(keys.Bytes(at - first))
		if hashes != nil && hashes[at] != hash {
			return s.group.errChanged(s.slice)
		} else if key, ok := s.Keys.number(keys.Bytes(at-first), hash); ok {
			s.found.Matches = append(s.found.Matches, Match{Stored: at, Key: key})
			matched = append(matched, int32(at-first))
		}
	}
	if len(matched) == 0 || s.OrderBy.Len() == 0 {
		return nil
	}
	order, err := s.file.ReadOrder(group, s.OrderBy)
	if err != nil {
		return err
	} else if s.found.Order == nil {
		s.found.Order = column.NewColumn(order.Leaf, len(matched))
	}
	s.found.Order.AppendTaken(order, matched)
	return nil
}

// open reads the slice's logs and its base file's footer, once.
func (s *search) open(ctx context.Context) (err error) {
	if s.changes != nil {
		return nil
	}
	if s.loan, err = s.index.memory.Lend(ctx, s.slice.Work()); err != nil {
		return err
	}
	if s.changes, err = merge.ReadLogs(ctx, s.files, s.slice, s.loan); err == nil {
		s.file, err = merge.OpenBase(ctx, s.files, s.slice, s.loan)
	}
	return err
}

// merge opens the slice if necessary, and replaces s.file with the base file merged with the logs.
func (s *search) merge(ctx context.Context) error {
	if err := s.open(ctx); err != nil || s.merged {
		return err
	}
	merged, err := s.changes.Apply(s.file)
	if err == nil {
		merged, err = merged.Split(append(schema.Schema{schema.Text(schema.RecordKey)}, s.OrderBy.Fields()...)...)
	}
	if err == nil {
		s.file = merged
		s.merged = true
	}
	return err
}

// close releases the files and the memory. If the logs have blocks of a pending write, it also invalidates the cache,
// since that write can commit without changing any of the slice's files.
func (s *search) close() {
	if s.changes != nil && s.changes.Uncommitted {
		s.group.forget()
	}
	s.release()
	s.file.Close()
	s.changes.Close()
	s.loan.Return()
}
