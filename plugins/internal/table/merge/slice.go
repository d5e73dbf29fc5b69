package merge

import (
	"context"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// Read passes each row of a view to visit as a JSON object of the given fields, which is valid until
// visit returns. Unless since is empty, it passes only the rows written after that instant time. It
// holds a part of one slice in memory at a time.
func Read(ctx context.Context, v *view.View, fields schema.Schema, since string, visit func(row []byte) error) error {
	return v.SlicesSince(ctx, since, func(slice view.Slice) error { return readSlice(ctx, v, slice, fields, since, visit) })
}

func readSlice(ctx context.Context, v *view.View, slice view.Slice, fields schema.Schema, since string, visit func([]byte) error) error {
	f, err := OpenFor(ctx, v, slice, nil, fields...)
	if err != nil {
		return err
	}
	defer f.Close()
	var row []byte
	for group := range f.RowGroups() {
		var written *column.Column
		if since != "" {
			if written, err = f.ReadFlat(group, schema.Text(schema.CommitTime)); err != nil {
				return err
			}
		}
		wanted := func(i int) bool { return since == "" || string(written.Bytes(i)) > since }
		end := f.GroupRows(group)
		for end > 0 && !wanted(end-1) {
			end--
		}
		if end == 0 {
			continue
		}
		cursors, err := f.Cursors(group, fields)
		if err != nil {
			return err
		}
		for i := range end {
			row = column.AppendObject(row[:0], cursors) // This advances the cursors, so it cannot be skipped.
			if wanted(i) {
				if err := visit(row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Count decodes the given fields of a slice, and returns its number of rows.
func Count(ctx context.Context, v *view.View, slice view.Slice, loan *budget.Loan, fields schema.Schema) (int, error) {
	f, err := OpenFor(ctx, v, slice, loan, fields...)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	for group := range f.RowGroups() {
		for _, field := range fields {
			if _, err := f.Read(group, field); err != nil {
				return 0, err
			}
		}
	}
	return f.Rows(), nil
}

// Keys passes each record key of a slice to visit.
func Keys(ctx context.Context, v *view.View, slice view.Slice, visit func(key []byte)) error {
	f, err := OpenFor(ctx, v, slice, nil, keyField)
	if err != nil {
		return err
	}
	defer f.Close()
	for group := range f.RowGroups() {
		keys, err := f.ReadFlat(group, keyField)
		if err != nil {
			return err
		}
		for i := range keys.Len() {
			visit(keys.Bytes(i))
		}
	}
	return nil
}

// OpenBase opens a slice's base file with the view's columns, or returns nil if it has none.
func OpenBase(ctx context.Context, v *view.View, slice view.Slice, loan *budget.Loan) (*basefile.File, error) {
	if slice.Name == "" {
		return nil, nil
	}
	store := v.Timeline().Store()
	f, err := basefile.Open(ctx, store, slice.Path())
	if err != nil {
		return nil, err
	}
	evolution, err := v.Evolve(ctx, store.URI(slice.Path()), f.Schema, slice.BaseInstant())
	if err != nil {
		f.Close()
		return nil, err
	}
	f.Evolve(evolution)
	f.KeepWithin(loan)
	return f, nil
}

// Open returns a slice's rows as one file, within a loan. Its row groups can be of any size, so a caller that reads them needs OpenFor.
func Open(ctx context.Context, v *view.View, slice view.Slice, loan *budget.Loan) (*basefile.File, error) {
	c, err := ReadLogs(ctx, v, slice, loan)
	if err != nil {
		return nil, err
	}
	base, err := OpenBase(ctx, v, slice, loan)
	if err != nil {
		c.Close()
		return nil, err
	}
	merged, err := c.Apply(base)
	if err != nil {
		c.Close()
		base.Close()
	}
	return merged, err
}

// OpenFor is Open with row groups of which the given fields fit in the loan.
func OpenFor(ctx context.Context, v *view.View, slice view.Slice, loan *budget.Loan, fields ...schema.Field) (*basefile.File, error) {
	whole, err := Open(ctx, v, slice, loan)
	if err != nil {
		return nil, err
	}
	split, err := whole.Split(fields...)
	if err != nil {
		whole.Close()
	}
	return split, err
}
