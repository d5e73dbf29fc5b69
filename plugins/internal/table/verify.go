package table

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"path"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/commit"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/logfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/snapshot"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

// maxDuplicates is how many duplicate keys are named in one scope.
const maxDuplicates = 20

// Verdict is what Verify found.
type Verdict struct {
	Files  int      `json:"files"`
	Rows   int      `json:"rows"`
	Faults []string `json:"faults"`
}

type verifier struct {
	Verdict
	store    storage.Storage
	timeline *timeline.Timeline
	view     *snapshot.Snapshot
	schema   schema.Schema
}

func (v *verifier) faultf(format string, args ...any) {
	v.Faults = append(v.Faults, fmt.Sprintf(format, args...))
}

// Verify reads all of a table's current files and checks them against its timeline. It changes nothing.
func Verify(ctx context.Context, store storage.Storage) (Verdict, error) {
	r, err := NewReader(ctx, store, Query{})
	if err != nil {
		return Verdict{}, err
	}
	v := &verifier{Verdict: Verdict{Faults: []string{}}, store: store, timeline: r.timeline, view: r.view, schema: r.Schema.WithMeta()}
	stuck, err := commit.Stuck(ctx, store, v.timeline)
	if err != nil {
		return v.Verdict, err
	}
	for _, i := range stuck {
		remedy := "let Spark finish it or roll it back"
		if commit.CheckPending(i) == nil && !i.Clusters() {
			remedy = "a running output settles it"
		}
		v.faultf("stuck instant: %s %s is pending and no writer is at work on it; %s", i.Action, i.Time, remedy)
	}

	partitions := map[string]snapshot.Partition{}
	var scopes [][]snapshot.Slice // in each of which a key is unique
	p := v.timeline.Properties
	if err := v.view.Walk(ctx, func(path string, listing snapshot.Partition) error {
		partitions[path] = listing
		if readable, err := v.checkFiles(ctx, listing); err != nil {
			return err
		} else if p[propIndex] == string(GlobalIndex) && len(scopes) > 0 {
			scopes[0] = append(scopes[0], readable...)
		} else {
			scopes = append(scopes, readable)
		}
		return nil
	}); err != nil {
		return v.Verdict, err
	}
	if err := v.checkAgainstCommits(ctx, partitions); err != nil {
		return v.Verdict, err
	}
	for i := 0; i < len(scopes) && p.Is(timeline.PropMetaFields, true) && err == nil; i++ {
		err = v.checkKeys(ctx, scopes[i])
	}
	return v.Verdict, err
}

// checkFiles decodes every column of a partition's current files, and returns the sound ones.
func (v *verifier) checkFiles(ctx context.Context, p snapshot.Partition) (sound []snapshot.Slice, err error) {
	newest := ""
	if len(v.timeline.Instants) > 0 {
		newest = v.timeline.Instants[len(v.timeline.Instants)-1].Time
	}
	for _, f := range p.Uncommitted {
		if _, pending := v.timeline.Find(f.Instant); !pending && f.Instant < newest {
			v.faultf("orphaned file: %s belongs to no commit", f.Path())
		}
	}
	for _, slice := range p.Slices {
		rows, err := v.view.Count(ctx, slice, v.schema)
		if v.Files++; fault.IsPermanent(err) {
			v.faultf("damaged file: %v", err)
		} else if err != nil {
			return nil, err
		} else {
			v.Rows, sound = v.Rows+rows, append(sound, slice)
		}
	}
	return sound, nil
}

// writtenFile is a file as its commit describes it. One without a path stands for the group's replacement.
type writtenFile struct {
	timeline.WriteStat
	instant string
}

// writtenSlice is a file group's last base file or replacement, and the logs since.
type writtenSlice struct {
	writtenFile
	logs []writtenFile
}

// newestFiles returns the last that any commit, archived or not, did to each file group, and the oldest commit's time.
func (v *verifier) newestFiles(ctx context.Context) (newest map[[2]string]writtenSlice, oldest string, err error) {
	newest, oldest = map[[2]string]writtenSlice{}, v.timeline.First()
	note := func(p timeline.Past) {
		if p.Write == nil {
			return
		}
		oldest = min(oldest, p.Time)
		add := func(partition string, stat timeline.WriteStat) {
			group, f := [2]string{partition, stat.FileID}, writtenFile{stat, p.Time}
			s := newest[group]
			if _, isLog := logfile.ParseName(path.Base(stat.Path)); isLog && s.instant <= p.Time {
				s.logs = append(s.logs, f)
			} else if !isLog && s.instant < p.Time {
				s.writtenFile, s.logs = f, slices.DeleteFunc(s.logs, func(log writtenFile) bool { return log.instant < p.Time })
			}
			newest[group] = s
		}
		for partition, ids := range p.Write.Replaced {
			for _, id := range ids {
				add(partition, timeline.WriteStat{FileID: id})
			}
		}
		for partition, stats := range p.Write.Stats {
			for _, stat := range stats {
				if stat.Path != "" {
					add(partition, stat)
				}
			}
		}
	}
	for _, i := range v.timeline.Writes() {
		m, err := v.timeline.Metadata(ctx, i)
		if err != nil {
			return nil, "", err
		}
		note(timeline.Past{Time: i.Time, Write: m})
	}
	err = v.timeline.History(ctx, note)
	return newest, oldest, err
}

// checkAgainstCommits compares the current files with those that the commits name.
func (v *verifier) checkAgainstCommits(ctx context.Context, partitions map[string]snapshot.Partition) error {
	newest, oldest, err := v.newestFiles(ctx)
	if err != nil {
		return err
	}
	for _, group := range slices.SortedFunc(maps.Keys(newest), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		p := partitions[group[0]]
		for _, f := range append(newest[group].logs, newest[group].writtenFile) {
			switch size, found := p.SizeOf(path.Base(f.Path)); {
			case f.Path == "":
			case !p.Marked:
				v.faultf("missing file: the partition of %s, from commit %s, has no %s", f.Path, f.instant, commit.PartitionMarker)
			case !found:
				v.faultf("missing file: %s, from commit %s", f.Path, f.instant)
			case size < f.FileSize:
				v.faultf("truncated file: %s has %d bytes, and commit %s wrote %d", f.Path, size, f.instant, f.FileSize)
			}
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		for _, s := range partitions[partition].Slices {
			if s.Name != "" && s.Instant > oldest && s.Instant > newest[[2]string{partition, s.FileID}].instant {
				v.faultf("orphaned file: %s belongs to no commit, and readers take it for committed", s.Path())
			}
		}
	}
	return nil
}

// checkKeys holds eight bytes a row, and reads the keys again only if two hashes match.
func (v *verifier) checkKeys(ctx context.Context, scope []snapshot.Slice) error {
	eachKey := func(visit func(key []byte, in snapshot.Slice)) error {
		for _, slice := range scope {
			if err := v.view.Keys(ctx, slice, func(key []byte) { visit(key, slice) }); err != nil {
				return err
			}
		}
		return nil
	}
	seed := maphash.MakeSeed()
	var hashes []uint64
	if err := eachKey(func(key []byte, _ snapshot.Slice) { hashes = append(hashes, maphash.Bytes(seed, key)) }); err != nil {
		return err
	}
	slices.Sort(hashes)
	suspects := map[uint64]bool{}
	for i := 1; i < len(hashes) && len(suspects) < maxDuplicates; i++ {
		if hashes[i] == hashes[i-1] {
			suspects[hashes[i]] = true
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	first, named := map[string]string{}, map[string]bool{}
	return eachKey(func(key []byte, in snapshot.Slice) {
		if !suspects[maphash.Bytes(seed, key)] || named[string(key)] {
			return
		}
		if other, twice := first[string(key)]; twice {
			named[string(key)] = true
			v.faultf("duplicate key: %q is in %s and in %s", key, other, in.Path())
		}
		first[string(key)] = in.Path()
	})
}
