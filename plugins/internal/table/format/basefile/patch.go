package basefile

import (
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
)

// Patch describes the changes that the log files of a file slice make to its base file.
type Patch struct {
	// Logs has the rows that Edits and Added refer to.
	Logs *Logs
	// Edits replace or remove rows of the base file, and are sorted by stored row.
	Edits []column.Edit
	// Added has the rows whose keys are not in the base file.
	Added column.Rows
	// Fill is nil unless those rows may take fields from other versions of their keys.
	Fill *Fill
}

// NoRow stands for a row that is not there.
const NoRow = -1

// Fill completes partial updates.
type Fill struct {
	// Beneath has, for a row of the logs, the next row that it may take fields from.
	Beneath map[int32]int32
	// Sources returns a function that says which row of the logs has a field for a row of the patch. That may be NoRow.
	Sources func(want schema.Field) (func(row int32) int32, error)
	// Choose returns the value of a field in the row of an edit, given those of the logs and of the base file.
	// A cell has no leaves if there is no such value. For an added row, the edit's stored row is NoRow.
	Choose func(want schema.Field, edit column.Edit, logged, stored column.Cell) (column.Cell, error)
}

type patched struct {
	Patch
	base   *File
	groups []outline
	// planned is the expanded outline of the row group that was last asked for, which is plannedGroup.
	planned      *rowGroup
	plannedGroup int
	// route is nil until it is needed. With a Fill, each field has a route of its own.
	route *route
	// gathered has the fields that have been read from the logs.
	gathered map[string]*gathered
}

// Apply returns a File that reads like base with the patch applied. base is nil if the slice has only logs. Closing the
// result closes base and the logs.
func (p Patch) Apply(base *File) *File {
	groups := outlines(base, p.Edits, p.Added, maxGroupRows)
	return &File{loan: p.Logs.spill.loan, patch: &patched{Patch: p, base: base, groups: groups, gathered: map[string]*gathered{}}}
}

// plan returns the plan for a row group. Only one is kept, since the plans of all row groups would take twice the memory of the patch.
func (p *patched) plan(group int) rowGroup {
	if p.planned == nil || p.plannedGroup != group {
		p.planned, p.plannedGroup = new(p.groups[group].expand(p.base)), group
	}
	return *p.planned
}

func (p *patched) read(group int, want schema.Field) (leaves []*column.Column, err error) {
	g := p.plan(group)
	if g.old < 0 {
		return p.logged(group, want)
	}
	leaves, err = p.base.Read(g.old, want)
	if err != nil || g.untouched() {
		return leaves, err
	}
	logged, err := p.logged(group, want)
	if err != nil {
		return nil, err
	}
	for i := range leaves {
		leaves[i] = column.Merge(leaves[i], logged[i], g.edits)
	}
	return leaves, nil
}

// logged returns one field of the log rows that belong in a row group.
func (p *patched) logged(group int, want schema.Field) ([]*column.Column, error) {
	if len(p.plan(group).rows) == 0 {
		return column.Nulls(want, 0), nil
	}
	leaves, places, err := p.collect(group, want)
	if err != nil {
		return nil, err
	} else if p.Fill != nil {
		return p.complete(p.plan(group), want, leaves, places)
	}
	for i, c := range leaves {
		leaves[i] = c.Take(places)
	}
	return leaves, nil
}

// complete is the end of logged for a patch with a Fill.
func (p *patched) complete(g rowGroup, want schema.Field, logged []*column.Column, places column.Rows) (_ []*column.Column, err error) {
	var stored []*column.Column
	if len(g.rows) > g.added {
		if stored, err = p.base.Read(g.old, want); err != nil {
			return nil, err
		}
	}
	leaves, edits := column.NewColumns(want, len(g.rows)), g.edits
	for n, row := range g.rows {
		for len(edits) > 0 && isRemoval(edits[0]) {
			edits = edits[1:]
		}
		var fromLogs, fromBase column.Cell
		edit := column.Edit{Stored: NoRow, Row: row}
		if len(edits) > 0 {
			fromBase = column.Cell{Leaves: stored, Row: edits[0].Stored}
			edit.Stored, edits = g.first+edits[0].Stored, edits[1:]
		}
		if places[n] != NoRow {
			fromLogs = column.Cell{Leaves: logged, Row: int(places[n])}
		}
		cell, err := p.Fill.Choose(want, edit, fromLogs, fromBase)
		if err != nil {
			return nil, err
		}
		for i, c := range leaves {
			c.AppendRows(cell.Leaves[i], cell.Row, cell.Row+1)
		}
	}
	return leaves, nil
}

// weigh is Logs.weigh, in which a partial update weighs as much as the heaviest version beneath it.
func (p *patched) weigh(s scale) (rows []float32, held int64, err error) {
	if rows, held, err = p.Logs.weigh(s); err != nil || p.Fill == nil {
		return rows, held, err
	}
	for group := range p.groups {
		for _, top := range p.plan(group).rows {
			for row, more := p.Fill.Beneath[top]; more; row, more = p.Fill.Beneath[row] {
				rows[top] = max(rows[top], rows[row])
			}
		}
	}
	return rows, held, nil
}

// keySource returns the file whose key range and bloom filter cover all the keys of f. It returns nil if there is none,
// because logs have added keys.
func (f *File) keySource() *File {
	if f.patch == nil {
		return f
	} else if len(f.patch.Added) > 0 {
		return nil
	}
	return f.patch.base
}
