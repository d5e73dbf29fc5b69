package write

import (
	"cmp"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

const (
	// A file is rewritten just to take new rows if it is at most maxAmplification times their size, or under tinyFile.
	// So what a commit writes stays in proportion to what it adds.
	maxAmplification = 4
	tinyFile         = 128 << 10
	// A file is small if it is under this share of the target size. Small files are merged, or else go on taking new rows.
	smallFileShare = 8
)

func (w *Writer) smallFile() int64 { return w.FileSize / smallFileShare }

// placeBySize gives a partition's new rows to file groups. They never go in a log, where Spark's index would not find them.
func (p *planner) placeBySize(partition *partitionPlan) {
	if len(partition.inserts) == 0 {
		return
	}
	slices.Sort(partition.inserts)
	for _, s := range p.Sources.split(p.Batch, partition.inserts) {
		p.placeShare(partition, s)
	}
}

// placeShare fills first the files that are rewritten anyway, then small ones, then one that it vacates, and then new ones.
func (p *planner) placeShare(partition *partitionPlan, s share) {
	rows, fileSize := s.rows, p.writer.FileSize
	// One partition's estimate does for the next, unless that has so many rows that an error would show.
	if p.rowSize == 0 || p.rowSize*float64(len(rows)) > float64(p.writer.smallFile()) {
		p.rowSize = basefile.RowSize(p.Batch, rows, p.writer.Compression)
	}
	fill := func(g *groupPlan, stored int64, atLeast int) {
		room := int(float64(fileSize-stored) / p.rowSize)
		n := min(max(room, atLeast), len(rows))
		g.Inserts, rows = rows[:n], rows[n:]
		g.rewrite = g.rewrite || n > 0
		g.WillGrow = stored+int64(float64(n)*p.rowSize) < p.writer.smallFile()
	}
	open := slices.DeleteFunc(slices.Clone(partition.groups), func(g *groupPlan) bool { return !s.mayGoTo(g.Slice.FileID) || !p.mayExtend(g.Slice) })
	merges := p.mayMerge()
	extraRewrites := map[*groupPlan]int{}
	for _, g := range open {
		// New rows would keep a file that is cooling down in need of a rewrite, for ever.
		if !g.rewrite && (len(g.Edits) == 0 || p.takesLog(g) || merges && g.isCooling()) {
			extraRewrites[g] = 1
		}
	}
	slices.SortStableFunc(open, func(a, b *groupPlan) int {
		return cmp.Or(cmp.Compare(extraRewrites[a], extraRewrites[b]), cmp.Compare(a.Slice.Size, b.Slice.Size))
	})
	alwaysWorthRewriting := p.writer.smallFile()
	if merges {
		alwaysWorthRewriting = min(tinyFile, alwaysWorthRewriting)
	}
	for _, g := range open {
		size := g.Slice.Size
		adding := min(float64(len(rows))*p.rowSize, float64(fileSize-size))
		isCheap := extraRewrites[g] == 0 || size < alwaysWorthRewriting || float64(size) <= maxAmplification*adding
		if isCheap && !p.writer.MergesEagerly {
			fill(g, size, 0)
		}
	}
	if len(rows) > 0 && merges {
		if vacated := p.mergeTwo(open); vacated != nil {
			fill(vacated, 0, 1)
		} else if p.areCrowded(open) { // They cannot be merged before their compaction has run, which may be days away.
			for _, g := range open {
				if len(g.Inserts) == 0 && g.storedSize() < p.writer.smallFile() {
					fill(g, g.storedSize(), 0)
				}
			}
		}
	}
	for len(rows) > 0 {
		fill(partition.newGroup(s.newGroupID()), 0, 1)
	}
}

// mayExtend reports whether new rows may go in a file group.
func (p *planner) mayExtend(s view.Slice) bool {
	return s.Clustering == "" && (p.IsClaimed == nil || !p.IsClaimed(s.FileGroup()))
}

// isCooling reports whether the batch's edits spare the group's oldest rows, as they do when a stream updates only its recent keys.
func (g *groupPlan) isCooling() bool {
	first, last := g.Edits[0].Stored, 0
	for _, edit := range g.Edits {
		first, last = min(first, edit.Stored), max(last, edit.Stored)
	}
	return first > last/4
}
