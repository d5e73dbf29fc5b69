package write

import (
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
)

func hasRecordIndex(metadata *metatable.Table) bool {
	return metadata != nil && metadata.Has(metatable.RecordIndex)
}

func deletedKeys(tx *txn.Txn, plan Plan) map[string]bool {
	deleted := map[string]bool{}
	for n := 0; n < len(plan.Files) && hasRecordIndex(tx.Metadata()); n++ {
		for _, key := range plan.Files[n].DeletedKeys {
			deleted[key] = true
		}
	}
	return deleted
}

// describe hands a written file to the metadata table, if the table has one.
func (f fileWriter) describe(name string, written *basefile.Version) {
	if f.tx.Metadata() == nil {
		return
	}
	file := metatable.File{Rows: written.Written()}
	if hasRecordIndex(f.tx.Metadata()) {
		file.AddedKeys, file.RemovedKeys, file.MovedRows = f.addedKeys(), f.DeletedKeys, written.Moved.Rows()
	}
	f.tx.Describe(name, file)
}

// addedKeys returns the keys that the record index must place in the file's group. Beside the inserts, those are
// the rows that are logged without a lookup, and the updates of a key whose second row is deleted elsewhere.
func (f fileWriter) addedKeys() []string {
	rows := f.rows()
	rows.Inserts = slices.Clone(f.Inserts)
	for _, edit := range f.Edits {
		if edit.Row != column.Removed && !f.Vacated && (f.plan.WithoutLookup || len(f.deleted) > 0 && f.deleted[f.plan.Batch.Key(edit.Row)]) {
			rows.Inserts = append(rows.Inserts, edit.Row)
		}
	}
	inserted := rows.InsertedKeys()
	keys := make([]string, inserted.Len())
	for i := range keys {
		keys[i] = string(inserted.Bytes(i))
	}
	return keys
}
