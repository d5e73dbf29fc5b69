package basefile

import (
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
)

// Moved is the rows that a Version takes over from another file group. They keep their commit times and sequence numbers.
type Moved struct {
	// File is nil if there are none.
	File *File
	// Edits replace or remove rows of File, as those of a Version do.
	Edits []column.Edit
}

// Rows returns how many rows are left after the edits.
func (m Moved) Rows() (rows int) {
	for _, g := range outlines(m.File, m.Edits, nil, maxGroupRows) {
		rows += g.size
	}
	return rows
}

// after appends the moved row groups to a file's own. The first joins the last of those if that is small, as new rows would.
func (m Moved) after(own []rowGroup, limit int) []rowGroup {
	moved := rowGroups(m.File, m.Edits, nil, limit)
	if len(own) > 0 && len(moved) > 0 {
		if last := &own[len(own)-1]; isSmall(last.size, limit) && last.size+moved[0].size <= limit {
			last.joined, last.size, moved = &moved[0], last.size+moved[0].size, moved[1:]
		}
	}
	return append(own, moved...)
}

// Keys passes the record keys that are left after the edits to visit, a row group at a time.
func (m Moved) Keys(visit func(*column.Column)) error {
	for _, g := range rowGroups(m.File, m.Edits, nil, maxGroupRows) {
		keys, err := m.File.ReadFlat(g.old, schema.Text(schema.RecordKey))
		if err != nil {
			return err
		}
		if removals := slices.DeleteFunc(g.edits, func(e column.Edit) bool { return !isRemoval(e) }); len(removals) > 0 {
			keys = column.Merge(keys, column.NewColumn(keys.Leaf, 0), removals)
		}
		visit(keys)
	}
	return nil
}

// writeJoined writes field i of a row group that a moved one joins. written is the number of incoming rows in the earlier row groups.
func (v *Version) writeJoined(w *Writer, g rowGroup, i int, f schema.Field, written int, keys *keySummary) error {
	moved, err := g.joined.file.Read(g.joined.old, f)
	if err != nil {
		return err
	}
	for n, replacements := range v.incoming(w.buffers, i, f, g.joined.rows, written+len(g.rows)) {
		if !g.joined.untouched() {
			moved[n] = column.Merge(moved[n], replacements, g.joined.edits)
		}
	}
	leaves := v.incoming(w.buffers, i, f, g.rows, written)
	if f.Name == schema.RecordKey {
		keys.add(leaves[0], len(g.rows)-g.added)
	}
	for n, c := range leaves {
		c.AppendRows(moved[n], 0, moved[n].Rows())
	}
	if g.old >= 0 {
		return w.carry(g.file, g.old, f, leaves, g.edits)
	}
	for _, c := range leaves {
		w.Column(c)
	}
	return nil
}
