package write

import (
	"cmp"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// New rows go to a file group that is a few commits' worth in size, and when that is full they need another. Before a commit makes one,
// it looks for two small groups whose sizes are within a factor. It moves the rows of the smaller into the larger, and gives the new rows to the group
// that it has vacated. So a partition's small groups differ in size by that factor, which makes them few, and a row is copied a few times for each factor.
//
// No file group leaves the table and no file is empty, so this takes no replace commit, and readers that know nothing of clustering stay right.

const (
	// tierFactor is how many times larger than another a file group may be, and still take its rows. A larger one leaves fewer files,
	// and makes a later update of those rows copy more.
	tierFactor = 4
	// A file of at most cheapFile costs little to copy, and has a larger factor. Merge-on-read is chosen to write less, so it has half of that.
	cheapFile       = 2 << 20
	cheapTierFactor = 16
	// A group that the batch changes may be changed by the next one too, and a merge would make that dearer.
	// So it is merged only once its partition has this many small groups.
	crowdedGroups = 8
	// Each log costs a reader about as much as a small base file does. So a base file of at most fewLogsFile is rewritten once it has fewLogs.
	fewLogs     = 4
	fewLogsFile = 4 * tinyFile
)

// mayMerge reports whether the plan may move any more rows between file groups. It moves about one small file's worth, to keep commits short.
// Rows without a key of their own stay where they are, since txn.Misdirection could not tell that Spark had looked for them in vain.
func (p *planner) mayMerge() bool {
	return p.writer.MergesFiles && len(p.Layout.RecordKey) > 0 && !p.rewriteAll && p.movedBytes < p.writer.smallFile()
}

// mergeTwo plans to merge two of a partition's file groups, and returns the one that it vacates. It returns nil if no two are fit for that.
func (p *planner) mergeTwo(groups []*groupPlan) *groupPlan {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *groupPlan) bool {
		return len(g.Inserts) > 0 || g.Takes != nil || g.Slice.Compaction != ""
	})
	slices.SortStableFunc(groups, func(a, b *groupPlan) int { return cmp.Compare(a.storedSize(), b.storedSize()) })
	from, to := p.smallestPair(slices.DeleteFunc(slices.Clone(groups), func(g *groupPlan) bool { return len(g.Edits) > 0 }))
	if from == nil && (p.areCrowded(groups) || p.writer.MergesEagerly) {
		from, to = p.smallestPair(groups)
	}
	if from == nil {
		return nil
	}
	p.movedBytes += from.storedSize()
	from.Vacated, to.Takes, to.rewrite = true, &from.FilePlan, true
	return from
}

// foldLogs plans to rewrite those of a partition's several file groups whose logs cost readers more than the rewrite costs us.
func foldLogs(groups []*groupPlan) {
	for _, g := range groups {
		if len(groups) > 1 && len(g.Edits) > 0 && len(g.Slice.Logs) >= fewLogs && g.Slice.Size <= fewLogsFile && g.Slice.Compaction == "" {
			g.rewrite = true
		}
	}
}

// areCrowded reports whether too many of some file groups are small.
func (p *planner) areCrowded(groups []*groupPlan) bool {
	small := 0
	for _, g := range groups {
		if g.storedSize() < p.writer.smallFile() {
			small++
		}
	}
	return small >= crowdedGroups
}

// smallestPair returns the first two groups that can be merged, of some that are sorted by size.
func (p *planner) smallestPair(groups []*groupPlan) (from, to *groupPlan) {
	for n := 1; n < len(groups) && groups[n].storedSize() < p.writer.smallFile(); n++ {
		if groups[n].storedSize() <= p.factorFor(groups[n])*groups[n-1].storedSize() {
			return groups[n-1], groups[n]
		}
	}
	return nil, nil
}

// factorFor returns how many times smaller than a file group another may be, and still move into it.
func (p *planner) factorFor(to *groupPlan) int64 {
	switch {
	case to.storedSize() > cheapFile:
		return tierFactor
	case p.mergeOnRead:
		return cheapTierFactor / 2
	}
	return cheapTierFactor
}

// storedSize estimates the size of the group's rows as a base file. Logs on top of one mostly replace its rows.
func (g *groupPlan) storedSize() int64 { return cmp.Or(g.Slice.Size, g.Slice.LogSize()) }

// vacatedEntry returns the metadata that names the file groups which a plan vacates. It is empty if there are none.
func vacatedEntry(files []FilePlan) map[string]string {
	var groups []timeline.FileGroupID
	for _, f := range files {
		if f.Vacated {
			groups = append(groups, f.Slice.FileGroup())
		}
	}
	if len(groups) == 0 {
		return nil
	}
	return map[string]string{timeline.ExtraVacated: timeline.EncodeVacated(groups)}
}
