package basefile

import (
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
)

// forgetRemoved narrows the key range if one of its ends is the key of a row that the edits remove, or that a log of old has deleted.
// The footer would otherwise spell out that key for as long as the file group lives.
func (s *keySummary) forgetRemoved(old *File, edits []column.Edit) error {
	if old == nil {
		return nil
	}
	stale, err := s.endsAtRemoved(old, edits)
	if err == nil && !stale && old.patch != nil {
		stale, err = s.endsAtRemoved(old.patch.base, old.patch.Edits)
	}
	if err != nil || !stale {
		return err
	}
	s.KeyRange = KeyRange{}
	for _, g := range rowGroups(old, edits, nil, maxGroupRows) {
		keys, err := old.ReadFlat(g.old, schema.Text(schema.RecordKey))
		if err != nil {
			return err
		}
		removed := slices.DeleteFunc(g.edits, func(e column.Edit) bool { return !isRemoval(e) })
		for row := range keys.Len() {
			if len(removed) > 0 && removed[0].Stored == row {
				removed = removed[1:]
			} else {
				s.Add(keys.Bytes(row))
			}
		}
	}
	return nil
}

// losesRows reports whether the edits, or the logs of f, remove any row.
func losesRows(f *File, edits []column.Edit) bool {
	return slices.ContainsFunc(edits, isRemoval) || f.patch != nil && slices.ContainsFunc(f.patch.Edits, isRemoval)
}

func isRemoval(e column.Edit) bool { return e.Row == column.Removed }

// endsAtRemoved reports whether the edits remove a row of f whose key is an end of the range. It reads only the row groups that lose rows.
func (r KeyRange) endsAtRemoved(f *File, edits []column.Edit) (bool, error) {
	for group, first := 0, 0; len(edits) > 0; group++ {
		end := first + f.GroupRows(group)
		var keys *column.Column
		for ; len(edits) > 0 && edits[0].Stored < end; edits = edits[1:] {
			if !isRemoval(edits[0]) {
				continue
			}
			if keys == nil {
				var err error
				if keys, err = f.ReadFlat(group, schema.Text(schema.RecordKey)); err != nil {
					return false, err
				}
			}
			if key := keys.Bytes(edits[0].Stored - first); string(key) == r.Min || string(key) == r.Max {
				return true, nil
			}
		}
		first = end
	}
	return false, nil
}
