package services

import (
	"context"
	"io"
	"path"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/merge"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// rewriteStat describes the file that rewrite makes of a slice. The name is the same in
// every run of a plan, so a later run finds an earlier one's work.
func rewriteStat(tx *txn.Txn, slice view.Slice) timeline.WriteStat {
	name := view.BaseFileName(slice.FileID, "0-0-0", tx.Instant())
	return timeline.WriteStat{FileID: slice.FileID, Partition: slice.Partition, Path: path.Join(slice.Partition, name), PrevCommit: slice.Instant}
}

// rewrite writes a slice's rows, with its logs merged, as the next base file of its group. The alteration may be nil.
func (r *Runner) rewrite(ctx context.Context, tx *txn.Txn, v *view.View, slice view.Slice, loan *budget.Loan, altered *column.Alteration) (timeline.WriteStat, error) {
	stat := rewriteStat(tx, slice)
	t := v.Timeline()
	_, columns, err := t.Schema(ctx, v.AsOf)
	if err != nil {
		return stat, err
	}
	if altered != nil {
		columns = altered.Schema
	}
	rows, err := merge.Open(ctx, v, slice, loan)
	if err != nil {
		return stat, err
	}
	defer rows.Close()
	next := basefile.Version{
		Old: rows, Altered: altered, Schema: columns, Table: t.Properties[timeline.PropName], Compression: r.Compaction.Compression,
		Instant: tx.Instant(), Partition: slice.Partition, Name: path.Base(stat.Path),
	}
	err = tx.WriteFile(ctx, stat.Path, txn.NextBaseFile, func(out io.Writer) (err error) {
		stat.FileSize, err = next.Write(ctx, out)
		return err
	})
	rows.Uncache()
	stat.NumWrites = int64(rows.Rows())
	stat.TotalWriteBytes = stat.FileSize
	return stat, err
}
