package view

import (
	"context"
	"path"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// A folder has a file for each commit within the retention period, and a compaction comes every few commits. So neither its plan
// nor its commit has a partition listed again. They bring no old file back, so the current files and the new ones are all that matter.

// sortedAgain returns the listings for a view in which a compaction has planned or written some partitions, and has added the given files.
// It forgets a partition for which it cannot tell.
func (l *listings) sortedAgain(ctx context.Context, v *View, partitions []string, written []timeline.WriteStat) *listings {
	if len(partitions) == 0 {
		return l
	}
	next, added := l.clone(), map[string][]storage.Entry{}
	for _, partition := range partitions {
		added[partition] = nil
	}
	for _, stat := range written {
		if stat.Path == "" { // The group has no rows left.
			next.byPath[stat.Partition] = nil
		}
		added[stat.Partition] = append(added[stat.Partition], storage.Entry{Name: path.Base(stat.Path), Size: stat.FileSize})
	}
	for partition, files := range added {
		known := next.byPath[partition]
		next.byPath[partition] = nil
		if known == nil || known.fromIndex {
			continue
		}
		p, err := v.PartitionOf(ctx, partition, append(files, known.files()...))
		if p.Marked = known.Marked; err == nil && len(v.losses(p)) == 0 {
			next.byPath[partition] = new(p.Listing)
		}
	}
	return next
}

// files returns the files of the current slices.
func (l *Listing) files() (files []storage.Entry) {
	for _, s := range l.Slices {
		if s.Name != "" {
			files = append(files, storage.Entry{Name: s.Name, Size: s.Size})
		}
		for _, log := range s.Logs {
			files = append(files, storage.Entry{Name: log.String(), Size: log.Size, Modified: log.Modified})
		}
	}
	return files
}
