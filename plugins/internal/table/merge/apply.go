package merge

import (
	"cmp"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
)

// Apply returns the slice's rows, given its base file or nil. Closing the result closes that file and the logs.
func (c *Changes) Apply(base *basefile.File) (_ *basefile.File, err error) {
	if c.Empty() && base != nil {
		c.Close()
		return base, nil
	}
	m := baseMerger{Changes: c, onTop: map[int]bool{}}
	if base != nil {
		if m.base, err = base.Split(c.deciding...); err != nil {
			return nil, err
		}
	}
	err = c.eachShare(m.add)
	if c.only = nil; err != nil {
		return nil, err
	}
	patch := basefile.Patch{Logs: c.logs, Edits: m.edits, Added: make(column.Rows, len(m.added))}
	slices.SortFunc(patch.Edits, func(a, b column.Edit) int { return cmp.Compare(a.Stored, b.Stored) })
	// New rows are ordered by rank, so that a row keeps its position when a later log updates it.
	slices.Sort(m.added)
	for i, ranked := range m.added {
		patch.Added[i] = int32(uint32(ranked))
	}
	if c.stack != nil {
		f := filler{Changes: c, onTop: m.onTop}
		patch.Fill = &basefile.Fill{Beneath: c.stack, Sources: f.sources, Choose: f.choose}
	}
	return patch.Apply(base), nil
}

// baseMerger sets the winners of the logs against the rows of the base file.
type baseMerger struct {
	*Changes
	base  *basefile.File
	edits []column.Edit
	// added has the rank and then the row of each key that the base file lacks.
	added []uint64
	// onTop has the stored rows that have won, and take only the fields that they lack from the logs.
	onTop map[int]bool
}

func (m *baseMerger) add(w *winners) error {
	for group, first := 0, 0; m.base != nil && group < m.base.RowGroups(); group++ {
		if err := m.addGroup(w, group, first); err != nil {
			return err
		}
		first += m.base.GroupRows(group)
	}
	for _, v := range w.versions {
		if !v.isStored && v.row != column.Removed {
			m.added = append(m.added, uint64(v.rank)<<32|uint64(v.row))
		}
	}
	// The shares are alike, so the first tells how much room all need. Growing by steps would take over twice as much at once.
	if w.share == 0 {
		rest := func(first int) int { return first * int(w.shares-1) * 21 / 20 }
		m.edits, m.added = slices.Grow(m.edits, rest(len(m.edits))), slices.Grow(m.added, rest(len(m.added)))
	}
	return nil
}

func (m *baseMerger) addGroup(w *winners, group, first int) error {
	keys, err := m.base.ReadFlat(group, keyField)
	if err != nil {
		return err
	}
	var stored *orders
	for i := range keys.Len() {
		hash, inShare := w.hash(keys.Bytes(i))
		if !inShare {
			continue
		}
		latest := w.find(keys.Bytes(i), hash)
		if latest == nil {
			continue
		}
		if stored == nil {
			if stored, err = m.readOrders(group); err != nil {
				return err
			}
		}
		latest.isStored = true
		wins := m.rule.beatsBase(w.placeOf(latest), place{orders: stored, at: int32(i)})
		isFilled := !wins && m.rule.lateRowsFill && latest.row != column.Removed
		if isFilled {
			m.onTop[first+i] = true
		}
		if wins || isFilled {
			m.edits = append(m.edits, column.Edit{Stored: first + i, Row: latest.row})
		}
	}
	return nil
}

func (m *baseMerger) readOrders(group int) (*orders, error) {
	if !m.rule.baseCanWin() {
		return new(orders), nil
	}
	return m.rule.readOrders(func(f schema.Field) (*column.Column, error) { return m.base.ReadFlat(group, f) })
}
