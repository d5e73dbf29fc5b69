package merge

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// release stands for the releases of Hudi that merge logs alike.
type release int

const (
	hudi0 release = iota
	// hudi10 is only a guess. Hudi 1.1 leaves an older table's properties as they are, and writes the same commits and logs as 1.0.
	hudi10
	hudi11
)

// releaseOf returns the release by whose rules a slice's logs go. Hudi 1.x can write the same bytes to a version 6 table as 0.x and
// mean other rows, so the commit of the newest block that is not ours decides. That is read only if the answer can matter.
func releaseOf(ctx context.Context, t *timeline.Timeline, slice view.Slice, blocks []block) (release, error) {
	p, hudi1 := t.Properties, hudi11
	if p.SpellsOrderingAsBeforeHudi11() {
		hudi1 = hudi10
	}
	if p.HasCompletionTimes() {
		return hudi1, nil
	}
	orderIsAlike := len(p.Ordering()) == 0 || p.OrdersByEventTime() && !slices.ContainsFunc(blocks, func(b block) bool { return b.hasOrderedDelete })
	if orderIsAlike && !p.HasChangePayload() && !p.FillsNullsByCommitTime() {
		return hudi0, nil
	}
	for _, b := range slices.Backward(blocks) {
		if b.isForeignIn(slice) {
			if isHudi0, err := t.IsSpelledAsByHudi0(ctx, b.instant); isHudi0 || err != nil {
				return hudi0, err
			}
			return hudi1, nil
		}
	}
	return hudi0, nil
}

func (b block) isForeignIn(slice view.Slice) bool {
	return !slices.ContainsFunc(slice.Logs, func(log view.Log) bool { return log.Commit() == b.instant })
}

// mayDiffer reports whether the rules of Hudi 1.0 and 1.1 can make different rows of a slice's blocks.
func mayDiffer(older, newer logRule, slice view.Slice, blocks []block) bool {
	return slices.ContainsFunc(blocks, func(b block) bool {
		return older.baseWinsTies != newer.baseWinsTies && b.isForeignIn(slice) ||
			older.rowLosesToDelete != newer.rowLosesToDelete && b.hasOrderedDelete
	})
}

// checkSameRows returns a permanent error unless the rules of Hudi 1.0 and 1.1 give a slice the same values.
// It reads all columns only if some key has another winner in each, or may have been filled from other versions.
func checkSameRows(ctx context.Context, v *view.View, slice view.Slice, changesBy func(release) (*Changes, error)) error {
	var files [2]*basefile.File
	logged, suspects := map[string]bool{}, map[string]bool{}
	for n, by := range []release{hudi10, hudi11} {
		c, err := changesBy(by)
		if err != nil {
			return err
		}
		if err := c.noteKeys(logged, suspects); err != nil {
			return err
		}
		base, err := OpenBase(ctx, v, slice, c.loan)
		if err != nil {
			return err
		}
		defer base.Close() // Closing the merged file would close the logs too, which the caller still needs.
		if files[n], err = c.Apply(base); err != nil {
			return err
		}
	}
	otherWinners, err := keysThatDiffer(files, schema.Schema{schema.Text(schema.CommitSeqno)}, logged)
	if maps.Copy(suspects, otherWinners); err != nil || len(suspects) == 0 {
		return err
	}
	_, table, err := v.Timeline().Schema(ctx, v.AsOf)
	if err != nil {
		return err
	}
	disputed, err := keysThatDiffer(files, table, suspects)
	if len(disputed) == 0 {
		return err
	}
	newest := v.Timeline().Store().URI(path.Join(slice.Partition, slice.Logs[len(slice.Logs)-1].String()))
	return fault.Permanentf("cannot merge %s and the other logs of its file group: Hudi 1.0 and 1.1 give different rows for the key %q, "+
		"and the table does not show which has written them; have Spark compact the table", newest, slices.Min(slices.Collect(maps.Keys(disputed))))
}

// noteKeys adds each key that the logs mention to logged. If rows are filled from other versions, it adds those of the delete blocks to suspects.
func (c *Changes) noteKeys(logged, suspects map[string]bool) error {
	for _, b := range c.blocks {
		if b.isDeletes && c.stack != nil {
			if err := eachRow(b.file, nil, func(key string, _ []byte) { suspects[key] = true }); err != nil {
				return err
			}
		}
	}
	return c.Each(func(key []byte, _ bool) { logged[string(key)] = true })
}

// keysThatDiffer returns those of the wanted keys whose rows in two files differ in some fields, or that only one file has.
func keysThatDiffer(files [2]*basefile.File, fields schema.Schema, wanted map[string]bool) (map[string]bool, error) {
	// The hashes of a key's rows in the first file are added, and those in the second are taken away.
	sums := map[string]uint64{}
	for n, f := range files {
		err := eachRow(f, fields, func(key string, row []byte) {
			if !wanted[key] {
				return
			} else if n == 0 {
				sums[key] += xxhash.Sum64(row)
			} else {
				sums[key] -= xxhash.Sum64(row)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	differ := map[string]bool{}
	for key, sum := range sums {
		if sum != 0 {
			differ[key] = true
		}
	}
	return differ, nil
}

// eachRow passes the record key of each row of a file to visit, with some of its fields as JSON.
func eachRow(f *basefile.File, fields schema.Schema, visit func(key string, row []byte)) error {
	f, err := f.Split(append(slices.Clip(fields), keyField)...)
	if err != nil {
		return err
	}
	var row []byte
	for group := range f.RowGroups() {
		keys, err := f.ReadFlat(group, schema.Text(schema.RecordKey))
		if err != nil {
			return err
		}
		cursors, err := f.Cursors(group, fields)
		if err != nil {
			return err
		}
		for i := range keys.Len() {
			row = column.AppendObject(row[:0], cursors)
			visit(string(keys.Bytes(i)), row)
		}
	}
	return nil
}
