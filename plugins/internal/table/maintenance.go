package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/compat"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/services"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

// ErrCopyOnWrite is why a table has nothing to compact.
var ErrCopyOnWrite = errors.New("the table is copy-on-write, so it has no logs")

// Maintenance opens a table for work that adds no rows, such as compaction. It needs no key, partition or index settings.
type Maintenance struct {
	Store         storage.Storage
	MetadataTable metatable.Policy
	// Budget may be nil, which gives the default limit.
	Budget *budget.Budget
	// Compacts makes Open return ErrCopyOnWrite for a copy-on-write table.
	Compacts bool
	// Dead, unless empty, is the time of a pending write that the user knows to be dead.
	Dead string
	// AllowDamage opens a table that has lost a commit, so that the loss can be accepted. Without it such a table is refused.
	AllowDamage bool
	// Restores, Shared and Provider are those of txn.Options.
	Restores bool
	Shared   bool
	Provider lock.Provider
}

// Open returns a runner of the table's services. It refuses a table that no settings would let us write, and changes nothing.
func (m Maintenance) Open(ctx context.Context) (*services.Runner, error) {
	t, err := compat.ReadTimeline(ctx, m.Store)
	if err != nil {
		return nil, fault.PermanentIf(err, compat.ErrNoTable)
	}
	if m.Compacts && !t.Properties.MergeOnRead() {
		return nil, fault.Permanent(ErrCopyOnWrite)
	}
	if m.AllowDamage && m.MetadataTable.Mode == metatable.Enable { // An index cannot be built from a table that has lost files.
		m.MetadataTable.Mode = metatable.Keep
	}
	gate := &compat.Gate{Store: m.Store, MetadataTable: m.MetadataTable}
	if _, _, err := gate.Properties(ctx); err != nil {
		return nil, err
	}
	if err := m.check(ctx, t); err != nil {
		return nil, err
	}
	return &services.Runner{Table: txn.NewTable(gate, m.options()), Budget: cmp.Or(m.Budget, budget.New(budget.Default))}, nil
}

// Run opens the table and runs a task. While a pending instant is in the way of either, it waits, and then does both again.
func (m Maintenance) Run(ctx context.Context, patience txn.Patience, task func(*services.Runner) error) error {
	watched := txn.NewTable(&compat.Gate{Store: m.Store, MetadataTable: m.MetadataTable}, m.options())
	return watched.InTurn(ctx, patience, func() error {
		runner, err := m.Open(ctx)
		if err != nil {
			return err
		}
		return task(runner)
	})
}

func (m Maintenance) options() txn.Options {
	return txn.Options{
		Lease: lock.DefaultTerm, Dead: m.Dead, AllowDamage: m.AllowDamage, Restores: m.Restores, Shared: m.Shared, Provider: m.Provider, Budget: m.Budget,
	}
}

func (m Maintenance) check(ctx context.Context, t *timeline.Timeline) error {
	if err := compat.CheckFeatures(ctx, t); err != nil {
		return err
	}
	_, stored, err := t.Schema(ctx, "")
	if err != nil {
		return err
	}
	if what := stored.Unwritable(); what != "" {
		return compat.Refuse("change", m.Store, fmt.Errorf("its %s, which this release cannot write", what))
	}
	pending, err := txn.ListPending(ctx, t, nil)
	if err != nil {
		return err
	}
	var wait error
	for _, p := range pending {
		if p.Refusal != nil && p.Wait == nil { // Spark may yet finish a write that shows life.
			return compat.Refuse("change", m.Store, p.Refusal)
		}
		wait = cmp.Or(wait, p.Wait)
	}
	if m.Dead != "" || m.Shared { // On a shared table, such a write is judged under the lock, and may be passed.
		return nil
	}
	return wait
}
