package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/logfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// block is the rows or the deletes of one commit in one log file.
type block struct {
	uri, instant string
	// file has the rows, or else the key and the ordering value of each delete.
	file  *basefile.File
	first int32 // Rows are numbered through all the logs of the slice, and this is the block's first.
	// hasOrderedDelete is whether one of the deletes has an ordering value.
	isDeletes, hasOrderedDelete bool
	// partial has the columns of a partial update, and is otherwise nil.
	partial schema.Schema
}

// CheckLogs merges a slice's logs if another engine wrote any of them, so that a
// log we cannot read is found before the table is changed.
func CheckLogs(ctx context.Context, v *view.View, slice view.Slice, memory *budget.Budget) error {
	if !slices.ContainsFunc(slice.Logs, func(log view.Log) bool { return log.Commit() == "" }) {
		return nil
	}
	loan, err := memory.Lend(ctx, budget.Work{Held: slice.LogSize()})
	if err != nil {
		return err
	}
	defer loan.Return()
	changes, err := ReadLogs(ctx, v, slice, loan)
	if err != nil {
		return err
	}
	defer changes.Close()
	return changes.Each(func([]byte, bool) {})
}

// blockReader puts the blocks of a slice's logs in a basefile.Logs.
type blockReader struct {
	view *view.View
	loan *budget.Loan
	logs *basefile.Logs
	// retyped is set before the first block is decoded.
	retyped retyping
	// shredder is that of the last Avro block, and shredderAvro its schema. The next block with that schema reuses its memory.
	shredder     *column.Shredder
	shredderAvro string
}

func newBlockReader(v *view.View, loan *budget.Loan) *blockReader {
	return &blockReader{view: v, loan: loan, logs: basefile.NewLogs(loan)}
}

// groupSize is the bytes at which a row group of decoded records ends.
func (r *blockReader) groupSize() int { return int(min(basefile.PieceSize(r.loan), 4<<20)) }

// readAll returns the blocks in order, without those that a log compaction has replaced.
func (r *blockReader) readAll(ctx context.Context, slice view.Slice) (raw view.LogBlocks, blocks []block, err error) {
	if raw, err = r.view.LogBlocksWithin(ctx, slice, r.loan.Most()/3); err != nil {
		return raw, nil, err
	}
	defer func() { r.shredder = nil }()
	first := int32(0)
	for _, at := range logfile.Effective(raw.Blocks) {
		b := block{uri: raw.URIs[at], instant: raw.Blocks[at].Headers[logfile.InstantTime], first: first}
		if len(blocks) == 0 {
			if r.retyped, err = retypingSince(ctx, r.view, b); err != nil {
				return raw, nil, err
			}
		}
		err := raw.TakeContent(ctx, at, func(content *logfile.Content) error { return r.decode(ctx, &b, raw.Blocks[at], content) })
		if err != nil {
			return raw, nil, err
		}
		if !b.isDeletes {
			first += int32(b.file.Rows())
		}
		blocks = append(blocks, b)
	}
	return raw, blocks, nil
}

func (b *block) unreadable(err error) error {
	return fault.Permanentf("cannot read %s: %w", b.uri, err)
}

// decode fills in b. Its permanent errors name the log.
func (r *blockReader) decode(ctx context.Context, b *block, raw logfile.Block, content *logfile.Content) (err error) {
	if raw.Type == logfile.Deletes {
		return r.decodeDeletes(ctx, b, content)
	}
	evolve := func(stored schema.Schema) (*schema.Evolution, error) {
		return r.view.Evolve(ctx, b.uri, stored, raw.Headers[logfile.InstantTime])
	}
	if raw.Headers[logfile.IsPartial] == "true" {
		if b.partial, err = schema.FromAvro(raw.Headers[logfile.Schema]); err != nil {
			return b.unreadable(err)
		}
		if e, err := evolve(b.partial); err != nil {
			return err
		} else if e != nil {
			b.partial = e.Now
		}
	}
	switch raw.Type {
	case logfile.ParquetData:
		b.file, err = r.logs.KeepParquet(b.uri, content, content.Len())
	case logfile.AvroData:
		err = r.decodeAvro(ctx, b, raw.Headers[logfile.Schema], content)
	default:
		err = b.unreadable(fmt.Errorf("it has a block of type %d, which is neither Avro nor Parquet; compact the table with Spark", raw.Type))
	}
	if err != nil {
		return err
	}
	evolution, err := evolve(b.file.Schema)
	b.file.Evolve(evolution)
	return err
}

// decodeAvro shreds the records of an Avro block into columns.
func (r *blockReader) decodeAvro(ctx context.Context, b *block, avro string, content *logfile.Content) error {
	written, err := schema.FromAvro(avro)
	if err != nil {
		return b.unreadable(err)
	}
	if r.shredder == nil || avro != r.shredderAvro {
		r.shredder, r.shredderAvro = column.NewShredder(written), avro
	}
	s := r.shredder
	add := s.AddEncoded
	if !written.Spells(avro) {
		if add, err = logfile.AvroDecoder(avro, s.Add); err != nil {
			return b.unreadable(err)
		}
	}
	if written.LeafCount() == 0 {
		return b.unreadable(errors.New("its schema has no columns"))
	}
	b.file = r.logs.NewFile(b.uri, written)
	groups := groupFiller{file: b.file, fields: s.Fields, limit: r.groupSize()}
	leaves := written.LeafCount()
	err = content.EachRecord(func(encoded []byte) error {
		if err := add(encoded); err != nil {
			return err
		}
		return groups.added(ctx, len(encoded)+leaves)
	})
	return groups.finish(ctx, b, err)
}

// groupFiller moves decoded rows into a file, a row group at a time.
type groupFiller struct {
	file   *basefile.File
	fields [][]*column.Column
	// size is at least what the fields take.
	size, limit int
	// err is a failure that is not the block's fault.
	err error
}

// added counts a row that has been appended to the fields, and has so many bytes when it is encoded.
func (g *groupFiller) added(ctx context.Context, encoded int) error {
	const mostExpansion = 8
	if g.size += mostExpansion * encoded; g.size < g.limit {
		return nil
	}
	g.size = 0
	for _, leaves := range g.fields {
		g.size += column.Leaves(leaves).Size()
	}
	if g.size < g.limit*3/4 {
		return nil
	}
	return g.endGroup(ctx)
}

func (g *groupFiller) endGroup(ctx context.Context) error {
	if g.err = context.Cause(ctx); g.err == nil && g.fields[0][0].Rows() > 0 {
		g.err = g.file.AddGroup(g.fields)
	}
	for _, leaves := range g.fields {
		column.Leaves(leaves).Empty()
	}
	g.size = 0
	return g.err
}

// finish takes the result of decoding the block.
func (g *groupFiller) finish(ctx context.Context, b *block, decoded error) error {
	if g.err != nil {
		return g.err
	} else if decoded != nil {
		return b.unreadable(decoded)
	}
	return g.endGroup(ctx)
}
