package merge

import (
	"context"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// Changes is what a slice's logs hold for each key. They are merged as Hudi merges them: among themselves first, and
// the winner against the base file. Keys that are too many for the loan are merged a share at a time.
type Changes struct {
	// Uncommitted is whether the logs have blocks of a write that may yet commit. The same files would then give other changes.
	Uncommitted bool

	loan *budget.Loan
	logs *basefile.Logs
	// blocks has those that are not empty, and data has those of them that hold rows.
	blocks, data []block
	rule         logRule
	// flag and operation mark a row as a delete, in Hudi's way and in the table's own. Either may have no name.
	flag, operation schema.Field
	// deciding has the fields by which the versions of a key are told apart and ordered, as files give them.
	deciding schema.Schema
	// mayBeDisputed is set if the logs may be Hudi 1.0's or 1.1's, and the rules of the two can give other rows.
	mayBeDisputed bool
	// stack is nil unless some block has partial updates, or the table fills some values from other versions.
	stack Stack[int32]
	// only is kept from one use to the next if all the keys are one share.
	only *winners
}

// ReadLogs reads a slice's logs within a loan. The result must be closed.
func ReadLogs(ctx context.Context, v *view.View, slice view.Slice, loan *budget.Loan) (*Changes, error) {
	r := newBlockReader(v, loan)
	raw, blocks, err := r.readAll(ctx, slice)
	read := Changes{loan: loan, logs: r.logs, Uncommitted: len(raw.Uncommitted) > 0}
	if err != nil {
		read.Close()
		return nil, err
	}
	for _, b := range blocks {
		if b.file.Rows() == 0 {
			continue
		}
		if read.blocks = append(read.blocks, b); !b.isDeletes {
			read.data, read.logs.Files = append(read.data, b), append(read.logs.Files, b.file)
		}
	}
	// changesBy goes by the given release where the logs may be Hudi 1.0's or 1.1's. Its results share the logs.
	changesBy := func(inDoubt release) (_ *Changes, err error) {
		c := read
		if len(blocks) > 0 {
			err = c.chooseRule(ctx, v, slice, blocks, r.retyped, inDoubt)
		}
		if c.rule.fills() || slices.ContainsFunc(c.data, func(b block) bool { return b.partial != nil }) {
			c.stack = Stack[int32]{}
		}
		return &c, err
	}
	c, err := changesBy(hudi10)
	if err == nil && c.mayBeDisputed && !c.Empty() {
		err = checkSameRows(ctx, v, slice, changesBy)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Changes) chooseRule(ctx context.Context, v *view.View, slice view.Slice, blocks []block, retyped retyping, inDoubt release) error {
	_, table, err := v.Timeline().Schema(ctx, v.AsOf)
	if err != nil {
		return err
	}
	by, err := releaseOf(ctx, v.Timeline(), slice, blocks)
	if err != nil {
		return err
	}
	ruleOf := func(by release) logRule { return newLogRule(v.Timeline().Properties, table, retyped, by) }
	if by == hudi10 {
		by, c.mayBeDisputed = inDoubt, mayDiffer(ruleOf(hudi10), ruleOf(hudi11), slice, blocks)
	}
	c.rule, c.deciding = ruleOf(by), decidingFields(newLogRule(v.Timeline().Properties, table, retyping{}, by))
	if err := c.rule.CheckColumns(table); err != nil {
		return fault.Permanentf("cannot merge %s: %w", blocks[0].uri, err)
	}
	if f := column.FlatAt(table, column.DeleteMarker); f.Type.Kind == schema.Boolean {
		c.flag = f
	}
	c.operation = column.FlatAt(table, c.rule.DeleteField)
	return nil
}

// Close frees the logs, which a result of Apply needs. The Changes may be nil.
func (c *Changes) Close() {
	if c != nil {
		c.logs.Close()
	}
}

// Empty reports whether the logs change nothing.
func (c *Changes) Empty() bool { return len(c.blocks) == 0 }

// Each passes each key that the logs mention to visit, and whether its winning version is a delete.
func (c *Changes) Each(visit func(key []byte, deleted bool)) error {
	return c.eachShare(func(w *winners) error {
		for n, v := range w.versions {
			visit(w.keys.Bytes(n), v.row == column.Removed)
		}
		return nil
	})
}

func decidingFields(rule logRule) schema.Schema {
	fields := append(schema.Schema{keyField}, rule.eventTime.Fields()...)
	if !rule.precombine.Same(rule.eventTime) {
		fields = append(fields, rule.precombine.Fields()...)
	}
	return slices.Clip(fields)
}

// eachShare merges the logs among themselves, and passes the winners of each share of the keys to visit.
func (c *Changes) eachShare(visit func(*winners) error) error {
	if c.Empty() {
		return nil
	} else if c.only != nil {
		return visit(c.only)
	}
	versions, size := 0, int64(0)
	for _, b := range c.blocks {
		decoded, err := b.file.DecodedSize(c.deciding)
		if err != nil {
			return err
		}
		versions, size = versions+b.file.Rows(), size+decoded+versionSize*int64(b.file.Rows())
	}
	if err := c.loan.Need(2 * size); err != nil {
		return err
	}
	shares := int(size/(c.loan.Most()*2/3)) + 1
	clear(c.stack)
	for share := range shares {
		m := logMerger{Changes: c, winners: newWinners(&c.rule, share, shares, versions/shares)}
		for _, b := range c.blocks {
			if err := m.add(b); err != nil {
				return err
			}
		}
		if shares == 1 {
			c.only = m.winners
		}
		if err := visit(m.winners); err != nil {
			return err
		}
	}
	return nil
}

// logMerger finds the winners of one share.
type logMerger struct {
	*Changes
	*winners
	// seen counts the versions of all shares.
	seen int32
}

func (m *logMerger) add(b block) error {
	f, err := b.file.Split(append(m.deciding, m.flag, m.operation)...)
	if err != nil {
		return err
	}
	first := b.first
	for group := range f.RowGroups() {
		read := func(want schema.Field) (*column.Column, error) { return f.ReadFlat(group, want) }
		keys, err := read(keyField)
		if err != nil {
			return err
		}
		values, isDelete, err := m.readVersions(b, read)
		if err != nil {
			return err
		}
		for i := range keys.Len() {
			row := first + int32(i)
			if isDelete(i) {
				row = column.Removed
			}
			m.offer(keys.Bytes(i), row, place{orders: values, at: int32(i), inDeleteBlock: b.isDeletes})
		}
		first += int32(keys.Len())
	}
	return nil
}

// readVersions returns the ordering values in a row group of a block, and a test of whether a row of that is a delete.
func (c *Changes) readVersions(b block, read func(schema.Field) (*column.Column, error)) (values *orders, isDelete func(row int) bool, err error) {
	if b.isDeletes {
		if values = new(orders); c.rule.precombine.Len() > 0 {
			values.precombine, err = read(deleteOrderField(c.rule.precombine))
		}
		return values, func(int) bool { return true }, err
	}
	var flag, operation *column.Column
	values, err = c.rule.readOrders(read)
	if err == nil && c.flag.Name != "" {
		flag, err = read(c.flag)
	}
	if err == nil && c.operation.Name != "" {
		operation, err = read(c.operation)
	}
	return values, func(row int) bool {
		return flag != nil && !flag.Null(row) && flag.Num(row) != 0 || operation != nil && c.rule.MarksDelete(operation.Bytes(row))
	}, err
}

func (m *logMerger) offer(key []byte, row int32, order place) {
	m.seen++
	hash, inShare := m.hash(key)
	if !inShare {
		return
	}
	switch earlier := m.find(key, hash); {
	case earlier == nil:
		m.winners.add(key, hash, version{row: row, rank: m.seen, order: m.keep(order), inDeleteBlock: order.inDeleteBlock})
	case m.rule.winsAmongLogs(order, m.placeOf(earlier)):
		m.putBeneath(row, earlier.row, m.rule.logsFill)
		earlier.row, earlier.order, earlier.inDeleteBlock = row, m.keep(order), order.inDeleteBlock
	default:
		m.putBeneath(earlier.row, row, m.rule.logsFill && m.rule.lateRowsFill)
	}
}
