package basefile

import (
	"fmt"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
)

// The rows of a log lie in another order than those that they replace, so any row group may need some of every block.
// The first read of a field therefore goes through the logs once, and sorts the values that have won into a pile for each row group.
// The piles are in the logs' spill.

// route says which rows of the logs go to which row groups.
type route struct {
	// picks is sorted. Each has a row of the logs in its upper half, and in its lower the row group that takes it.
	picks []uint64
	// places has, for each of a row group's rows, where it is in the pile, or NoRow.
	places []column.Rows
}

func (p *patched) newRoute(source func(row int32) int32) *route {
	most := len(p.Edits) + len(p.Added)
	r := &route{picks: make([]uint64, 0, most)}
	places, ends := slices.Repeat(column.Rows{NoRow}, most), make([]int, len(p.groups))
	// Until the places are known, the lower half of a pick has the place of its row among those of all row groups.
	start := 0
	for group := range p.groups {
		rows := p.plan(group).rows
		for i, row := range rows {
			if from := source(row); from != NoRow {
				r.picks = append(r.picks, uint64(from)<<32|uint64(start+i))
			}
		}
		r.places = append(r.places, places[start:][:len(rows)])
		start += len(rows)
		ends[group] = start
	}
	slices.Sort(r.picks)
	piled := make([]int32, len(p.groups))
	for n, pick := range r.picks {
		group, _ := slices.BinarySearch(ends, int(uint32(pick))+1)
		places[uint32(pick)], r.picks[n] = piled[group], pick>>32<<32|uint64(group)
		piled[group]++
	}
	return r
}

// gathered has a pile of one field for each row group.
type gathered struct {
	piles [][]extent
	// sizes has the bytes in each pile.
	sizes []int
	// places is nil unless the field has a route of its own, of which it keeps the places.
	places []extent
}

var placeField = schema.Field{Type: schema.Type{Kind: schema.Int}, Required: true}

// collect returns a row group's pile of a field, and the place in it of each of the group's rows.
func (p *patched) collect(group int, want schema.Field) (leaves []*column.Column, places column.Rows, err error) {
	key := fmt.Sprint(want.Name, want.Type, want.Required)
	if p.gathered[key] == nil {
		if p.gathered[key], err = p.gather(want); err != nil {
			return nil, nil, err
		}
	}
	field, rows := p.gathered[key], len(p.plan(group).rows)
	leaves = column.NewColumns(want, rows)
	if len(leaves) == 1 {
		leaves[0].Reserve(field.sizes[group])
	}
	for _, e := range field.piles[group] {
		if err := p.Logs.spill.unpack(e, leaves); err != nil {
			return nil, nil, err
		}
	}
	if field.places == nil {
		return leaves, p.route.places[group], nil
	}
	kept := column.NewColumns(placeField, rows)
	err = p.Logs.spill.unpack(field.places[group], kept)
	for i := range kept[0].Len() {
		places = append(places, int32(kept[0].Num(i)))
	}
	return leaves, places, err
}

func (p *patched) gather(want schema.Field) (*gathered, error) {
	if p.Fill == nil {
		if p.route == nil {
			p.route = p.newRoute(func(row int32) int32 { return row })
		}
		return p.Logs.sort(want, p.route)
	}
	source, err := p.Fill.Sources(want)
	if err != nil {
		return nil, err
	}
	r := p.newRoute(source)
	field, err := p.Logs.sort(want, r)
	if err != nil {
		return nil, err
	}
	for _, places := range r.places {
		c := column.NewFlat(placeField, len(places))
		for _, place := range places {
			c.AppendNum(int64(place))
		}
		kept, err := p.Logs.spill.putLeaves([]*column.Column{c})
		if err != nil {
			return nil, err
		}
		field.places = append(field.places, kept)
	}
	return field, nil
}

// sort makes the piles of a field. It reads only those row groups of the logs that have a pick.
func (l *Logs) sort(want schema.Field, r *route) (*gathered, error) {
	s := newSorting(l.spill, len(r.places))
	picks, first := r.picks, 0
	for _, f := range l.Files {
		if len(picks) == 0 || int(picks[0]>>32) >= first+f.Rows() {
			first += f.Rows()
			continue
		}
		f, err := f.Split(want)
		if err != nil {
			return nil, err
		}
		for group := range f.RowGroups() {
			start := first
			first += f.GroupRows(group)
			n, _ := slices.BinarySearch(picks, uint64(first)<<32)
			if n == 0 {
				continue
			}
			for _, pick := range picks[:n] {
				to := uint32(pick)
				s.rows[to] = append(s.rows[to], int32(int(pick>>32)-start))
			}
			picks = picks[n:]
			leaves, err := f.Read(group, want)
			if err == nil {
				err = s.add(leaves)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return s.gathered, s.flush()
}

// sorting is the state of Logs.sort.
type sorting struct {
	*gathered
	spill *spill
	// rows has, for each pile, the rows that add is to put on it.
	rows []column.Rows
	// tops has the part of each pile that is not in the spill yet, and waiting is their size.
	tops    [][]byte
	waiting int64
	taken   column.Column
}

func newSorting(to *spill, piles int) *sorting {
	return &sorting{
		gathered: &gathered{piles: make([][]extent, piles), sizes: make([]int, piles)},
		spill:    to, rows: make([]column.Rows, piles), tops: make([][]byte, piles),
	}
}

func (s *sorting) add(leaves []*column.Column) error {
	for pile, rows := range s.rows {
		before := len(s.tops[pile])
		for i := 0; i < len(leaves) && len(rows) > 0; i++ {
			s.taken.Reset(leaves[i].Leaf).AppendTaken(leaves[i], rows)
			s.tops[pile] = s.taken.AppendPacked(s.tops[pile])
		}
		s.waiting += int64(len(s.tops[pile]) - before)
		s.rows[pile] = rows[:0]
	}
	if s.waiting < PieceSize(s.spill.loan) {
		return nil
	}
	return s.flush()
}

func (s *sorting) flush() error {
	for pile, top := range s.tops {
		if len(top) == 0 {
			continue
		}
		kept, err := s.spill.put(top)
		if err != nil {
			return err
		}
		s.piles[pile] = append(s.piles[pile], kept)
		s.sizes[pile] += len(top)
	}
	clear(s.tops)
	s.waiting = 0
	return nil
}
