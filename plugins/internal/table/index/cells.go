package index

import (
	"encoding/binary"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
)

// cells holds the values of a flat column compactly. Every value is padded to the same width, so that any of them can
// be replaced in place.
type cells struct {
	width int
	data  []byte
	// mayWiden, unless nil, is asked before each cell takes so many more bytes.
	mayWiden func(by int) bool
}

// The first byte of a cell gives its form and its length. Up to maxRaw, it is the length of the raw bytes that follow.
// Otherwise it is hexForm or timeForm plus the number of characters, which are packed into half a byte each. That
// halves the size of hexadecimal keys, UUIDs and times that are stored as text.
const (
	maxRaw    = 127
	maxPacked = 63
	// hexForm with a length of zero marks a UUID, which is stored without its hyphens.
	hexForm = 128
	// timeForm with a length of zero marks a null.
	timeForm = 192
	uuidSize = 36
)

var hexDigits, timeDigits = newAlphabet("0123456789abcdef"), newAlphabet("0123456789-:. TZ")

// alphabet maps 16 characters to the numbers 0 to 15.
type alphabet struct {
	letters string
	// numbers has 16 for every byte that is not in the alphabet.
	numbers [256]byte
}

func newAlphabet(letters string) *alphabet {
	a := &alphabet{letters: letters}
	copy(a.numbers[:], slices.Repeat([]byte{16}, 256))
	for i := range len(letters) {
		a.numbers[letters[i]] = byte(i)
	}
	return a
}

// pack appends text with two characters to a byte, and reports whether all its characters are in the alphabet.
func (a *alphabet) pack(dst, text []byte) ([]byte, bool) {
	var seen byte
	for i := 0; i < len(text) && seen < 16; i += 2 {
		high := a.numbers[text[i]]
		low := a.numbers[text[min(i+1, len(text)-1)]]
		dst = append(dst, high<<4|low)
		seen = seen | high | low
	}
	return dst, seen < 16
}

// cell is a buffer that is large enough for any one value.
type cell [1 + maxRaw]byte

// pack encodes entry i of a column into c, and returns the bytes used. It returns nil if the value is too long.
func (c *cell) pack(col *column.Column, i int) []byte {
	if col.Null(i) {
		return append(c[:0], timeForm)
	} else if !col.HoldsBytes() {
		return binary.LittleEndian.AppendUint64(append(c[:0], 8), uint64(col.Num(i)))
	}
	text := col.Bytes(i)
	if len(text) == uuidSize && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		var digits [32]byte
		copy(digits[:], text[:8])
		copy(digits[8:], text[9:13])
		copy(digits[12:], text[14:18])
		copy(digits[16:], text[19:23])
		copy(digits[20:], text[24:])
		if packed, ok := hexDigits.pack(append(c[:0], hexForm), digits[:]); ok {
			return packed
		}
	}
	if len(text) > 0 && len(text) <= maxPacked {
		if packed, ok := hexDigits.pack(append(c[:0], hexForm+byte(len(text))), text); ok {
			return packed
		} else if packed, ok := timeDigits.pack(append(c[:0], timeForm+byte(len(text))), text); ok {
			return packed
		}
	}
	if len(text) > maxRaw {
		return nil
	}
	return append(append(c[:0], byte(len(text))), text...)
}

// text returns the bytes of value i, which must not be null. A packed value is unpacked into scratch.
func (c *cells) text(i int, scratch *cell) []byte {
	head := c.data[i*c.width]
	body := c.data[i*c.width+1:]
	if head <= maxRaw {
		return body[:head]
	}
	text := scratch[:0]
	size := int(head & maxPacked)
	letters := hexDigits.letters
	if head >= timeForm {
		letters = timeDigits.letters
	} else if head == hexForm {
		size = uuidSize - 4
	}
	for n := range size {
		if head == hexForm && n >= 8 && n <= 20 && n%4 == 0 {
			text = append(text, '-')
		}
		text = append(text, letters[body[n/2]>>(4-n%2*4)&15])
	}
	return text
}

// appendTo adds value i to a column of its type.
func (c *cells) appendTo(col *column.Column, i int, scratch *cell) {
	switch {
	case c.data[i*c.width] == timeForm:
		col.AppendNull(0)
	case col.HoldsBytes():
		col.AppendBytes(c.text(i, scratch))
	default:
		col.AppendNum(int64(binary.LittleEndian.Uint64(c.text(i, scratch))))
	}
}

// set replaces value i with an entry of a column, or appends it if i is the number of values. It reports whether the
// value fits in a cell. If all cells have to be widened, it allocates for room values.
func (c *cells) set(i, room int, col *column.Column, entry int) bool {
	packed := new(cell).pack(col, entry)
	if len(packed) > c.width {
		if c.mayWiden != nil && !c.mayWiden(len(packed)-c.width) {
			return false
		}
		wider := make([]byte, 0, room*len(packed))
		for old := range slices.Chunk(c.data, max(c.width, 1)) {
			wider = append(wider, old...)[:len(wider)+len(packed)]
		}
		c.width = len(packed)
		c.data = wider
	}
	if i*c.width == len(c.data) {
		c.data = grow(c.data, c.width)[:len(c.data)+c.width]
	}
	copy(c.data[i*c.width:], packed)
	return packed != nil
}

// extend appends the values of other, and reports whether it could, which takes cells of the same width.
func (c *cells) extend(other cells) bool {
	if c.width != other.width {
		return false
	}
	c.data = append(grow(c.data, len(other.data)), other.data...)
	return true
}
