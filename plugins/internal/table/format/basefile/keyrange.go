package basefile

import "cmp"

// KeyRange is the least and greatest record key of a file. The zero value is unknown.
type KeyRange struct{ Min, Max string }

// MayHold is false only for a key outside a known range.
func (r KeyRange) MayHold(key []byte) bool {
	return r.Max == "" || CompareKeys(key, r.Min) >= 0 && CompareKeys(key, r.Max) <= 0
}

// Overlaps is false only for known ranges that have no key in common.
func (r KeyRange) Overlaps(other KeyRange) bool {
	return r.Max == "" || other.Max == "" || CompareKeys([]byte(r.Min), other.Max) <= 0 && CompareKeys([]byte(other.Min), r.Max) <= 0
}

// Union returns the range of the keys of two ranges. It is unknown if either is.
func (r KeyRange) Union(other KeyRange) KeyRange {
	if r.Max == "" || other.Max == "" {
		return KeyRange{}
	}
	r.Add([]byte(other.Min))
	r.Add([]byte(other.Max))
	return r
}

// Add widens the range to include a key. It treats an unknown range as an empty one.
func (r *KeyRange) Add(key []byte) {
	// Most keys are inside, and their first bytes show it. Only from 0xee on does a byte not sort as in Java.
	if len(key) > 1 && len(r.Min) > 1 && len(r.Max) > 1 && key[0] < 0xee && key[1] < 0xee {
		start := int(key[0])<<8 | int(key[1])
		if start > int(r.Min[0])<<8|int(r.Min[1]) && start < int(r.Max[0])<<8|int(r.Max[1]) {
			return
		}
	}
	if r.Max == "" || CompareKeys(key, r.Min) < 0 {
		r.Min = string(key)
	}
	if CompareKeys(key, r.Max) > 0 {
		r.Max = string(key)
	}
}

// CompareKeys orders UTF-8 as Java orders the same text in UTF-16, where the
// characters beyond U+FFFF come before U+E000 to U+FFFF.
func CompareKeys[T []byte | string](a []byte, b T) int {
	for i := range min(len(a), len(b)) {
		if x, y := a[i], b[i]; x != y {
			if x >= 0xee && y >= 0xee && (x >= 0xf0) != (y >= 0xf0) {
				return cmp.Compare(y, x)
			}
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(len(a), len(b))
}
