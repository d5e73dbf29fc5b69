package write

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/logfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
)

// writeLog writes the group's new and updated rows as a data block, and its deletes as a delete block.
// A delete has no ordering value, since the lookup has already decided that it wins.
func (f fileWriter) writeLog(ctx context.Context, _ *budget.Loan, stat *timeline.WriteStat) error {
	rows := f.rows()
	rows.Name, rows.InLog, rows.Inserts = f.Slice.FileID, true, slices.Clone(f.Inserts)
	for _, edit := range f.Edits {
		if edit.Row != column.Removed {
			rows.Inserts = append(rows.Inserts, edit.Row)
		}
	}
	slices.Sort(rows.Inserts[len(f.Inserts):]) // Neighbours in the batch are alike, and compress better together.

	var parts [][]byte
	headers := map[logfile.Header]string{logfile.InstantTime: f.tx.Instant(), logfile.Schema: rows.Schema.WithMeta().Avro(rows.Table)}
	if len(rows.Inserts) > 0 {
		block, err := dataBlock(ctx, &rows, f.plan.Lookup.orderedByText())
		if err != nil {
			return err
		}
		block.Headers = headers
		parts = block.Parts()
	}
	if len(f.DeletedKeys) > 0 {
		block := logfile.Block{Type: logfile.Deletes, Headers: headers, Content: logfile.DeletesContent(f.Slice.Partition, f.DeletedKeys)}
		parts = append(parts, block.Parts()...)
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}

	name := f.tx.State().View.NextLog(f.Slice, f.tx.Instant())
	if f.plan.WithoutLookup {
		name.Token = logfile.NoLookupToken(f.tx.Instant())
	}
	counts := *stat
	*stat = f.Slice.LogStat(name, int64(size))
	stat.NumWrites, stat.NumInserts, stat.NumUpdateWrites, stat.NumDeletes = int64(len(rows.Inserts)), counts.NumInserts, counts.NumUpdateWrites, counts.NumDeletes
	f.describe(stat.Path, &rows)
	return f.store(ctx, stat, txn.LogFile, func(out io.Writer) error {
		for _, part := range parts {
			if _, err := out.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}

// dataBlock returns rows as a Parquet block, or as an Avro block if a string orders them. Spark with Hudi 1.x
// compares the strings of a Parquet block after later rows have overwritten them, and so picks the wrong rows.
func dataBlock(ctx context.Context, rows *basefile.Version, orderedByText bool) (logfile.Block, error) {
	if !orderedByText {
		var file bytes.Buffer
		_, err := rows.Write(ctx, &file)
		return logfile.Block{Type: logfile.ParquetData, Content: file.Bytes()}, err
	}
	columns, cursors := rows.Schema.WithMeta(), rows.Inserted()
	size := 0
	for _, c := range cursors {
		size += c.Size()
	}
	content := logfile.BuildAvroContent(len(rows.Inserts), size, func(dst []byte, _ int) []byte { return column.AppendAvroRecord(dst, columns, cursors) })
	return logfile.Block{Type: logfile.AvroData, Content: content}, nil
}
