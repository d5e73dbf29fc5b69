package timeline

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// file is one file of the timeline, which is an instant in one state.
type file struct {
	Instant
	// size is unknownSize for a file of ours that has not been listed yet.
	size     int64
	modified time.Time
}

const unknownSize = -1

// filesAt is the files that have one instant time. It never changes, so listings share it.
type filesAt struct {
	time string
	// furthest is the instant in its furthest state. It is zero if the time has only a savepoint, which has the time of the commit that it saves.
	furthest Instant
	// files are those of that instant, in the order of their states, and savepoint those of a savepoint.
	files, savepoint []file
}

// newFilesAt takes over files that have one time.
func newFilesAt(files []file) *filesAt {
	slices.SortFunc(files, func(a, b file) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Completion, b.Completion))
	})
	at := &filesAt{time: files[0].Time}
	for _, f := range files {
		if f.Action == Savepoint {
			at.savepoint = append(at.savepoint, f)
		} else {
			at.furthest = f.Instant
		}
	}
	at.files = slices.DeleteFunc(files, func(f file) bool { return f.Action == Savepoint })
	return at
}

// folderFiles is the files of a timeline's folder, in the order of their times.
type folderFiles []*filesAt

func parseFile(folder string, e storage.Entry) (file, bool) {
	i, ok := parseInstant(folder, e.Name)
	return file{Instant: i, size: e.Size, modified: e.Modified}, ok && !e.Dir
}

// sortListing leaves out the entries that are no instants.
func sortListing(folder string, entries []storage.Entry) (sorted folderFiles) {
	slices.SortFunc(entries, func(a, b storage.Entry) int { return cmp.Compare(a.Name, b.Name) })
	var same []file
	for _, e := range entries {
		f, ok := parseFile(folder, e)
		if !ok {
			continue
		}
		if len(same) > 0 && same[0].Time != f.Time {
			sorted, same = sorted.with(same), make([]file, 0, filesPerInstant)
		}
		same = append(same, f)
	}
	if len(same) > 0 {
		sorted = sorted.with(same)
	}
	return sorted
}

func (f folderFiles) search(time string) (int, bool) {
	if len(f) == 0 || f[len(f)-1].time < time {
		return len(f), false
	}
	return slices.BinarySearchFunc(f, time, func(at *filesAt, time string) int { return cmp.Compare(at.time, time) })
}

// with adds files that have one time, in place.
func (f folderFiles) with(files []file) folderFiles {
	n, found := f.search(files[0].Time)
	if !found {
		return slices.Insert(f, n, newFilesAt(files))
	}
	f[n] = newFilesAt(slices.Concat(f[n].files, f[n].savepoint, files))
	return f
}

// without removes an instant's file in place, if it is there.
func (f folderFiles) without(i Instant) folderFiles {
	n, found := f.search(i.Time)
	if !found {
		return f
	}
	left := slices.DeleteFunc(slices.Concat(f[n].files, f[n].savepoint), func(f file) bool { return f.Instant == i })
	if len(left) == 0 {
		return slices.Delete(f, n, n+1)
	}
	f[n] = newFilesAt(left)
	return f
}

// after returns the files as they are after some changes.
func (f folderFiles) after(folder string, changes storage.Changes) folderFiles {
	if changes.Whole {
		return sortListing(folder, changes.Entries)
	}
	next := append(make(folderFiles, 0, len(f)+len(changes.Entries)), f...)
	for _, name := range changes.Removed {
		if i, ok := parseInstant(folder, name); ok {
			next = next.without(i)
		}
	}
	for _, e := range changes.Entries {
		if changed, ok := parseFile(folder, e); ok {
			next = next.without(changed.Instant).with([]file{changed})
		}
	}
	return next
}

// pageCuts returns times that cut the folder into parts, each of which fits an object store's page with some room to spare.
func (f folderFiles) pageCuts() (cuts []string) {
	const room = 20
	files := 0
	for _, at := range f {
		n := len(at.files) + len(at.savepoint)
		if files += n; files > storage.PageSize-room {
			cuts, files = append(cuts, at.time), n
		}
	}
	return cuts
}

// at returns the files with a time, of which there may be none.
func (f folderFiles) at(time string) filesAt {
	if n, found := f.search(time); found {
		return *f[n]
	}
	return filesAt{}
}

// of returns the file of an instant in its state.
func (f folderFiles) of(i Instant) (file, bool) {
	for _, listed := range f.at(i.Time).files {
		if listed.State == i.State && listed.Action == i.Action && (i.State != Completed || listed.Completion == i.Completion) {
			return listed, true
		}
	}
	return file{}, false
}

// earlierPaths returns the paths of the requested and inflight files with a time.
func (f folderFiles) earlierPaths(time string) (paths []string) {
	for _, listed := range f.at(time).files {
		if listed.State != Completed {
			paths = append(paths, listed.Path())
		}
	}
	return paths
}

// completing returns the change that an instant of ours makes by completing at a moment.
func completing(done Instant, moment time.Time) storage.Changes {
	return storage.Changes{Entries: []storage.Entry{{Name: path.Base(done.Path()), Size: unknownSize, Modified: moment}}}
}
