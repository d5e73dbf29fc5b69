package decode

import (
	"encoding/json"

	"github.com/valyala/fastjson"
)

// mostNames is how many field names an ObjectReader remembers.
const mostNames = 4096

// ObjectReader parses messages into the values that Benthos's own parser gives, at a fraction of its cost. It is not safe for concurrent use.
type ObjectReader struct {
	quick
	// names has the field names that have been seen, so that messages can share their memory.
	names map[string]string
}

// Read returns the JSON object in a message. It returns nil for any other message, and for an unusual one, such as one with text that is not UTF-8.
func (r *ObjectReader) Read(message []byte) map[string]any {
	r.text, r.depth = message, 0
	if !r.take('{') {
		return nil
	}
	if object, ok := r.object(); ok && r.peek() == 0 && len(r.text) == 0 {
		return object
	}
	return nil
}

// object reads the members of an object whose opening brace has been consumed.
func (r *ObjectReader) object() (map[string]any, bool) {
	object := map[string]any{}
	return object, r.each('}', func() bool {
		name, ok := r.name()
		if ok {
			object[r.shared(name)], ok = r.anyValue()
		}
		return ok
	})
}

func (r *ObjectReader) shared(name []byte) string {
	if known, seen := r.names[string(name)]; seen {
		return known
	}
	if r.names == nil || len(r.names) == mostNames {
		r.names = map[string]string{}
	}
	text := string(name)
	r.names[text] = text
	return text
}

func (r *ObjectReader) anyValue() (any, bool) {
	if r.take('{') {
		return r.object()
	}
	if r.take('[') {
		list := []any{}
		ok := r.each(']', func() bool {
			element, ok := r.anyValue()
			list = append(list, element)
			return ok
		})
		return list, ok
	}
	switch text, from, ok := r.scalar(); from {
	case fastjson.TypeString:
		return string(text), ok
	case fastjson.TypeNumber:
		return json.Number(text), ok
	case fastjson.TypeNull:
		return nil, ok
	default:
		return from == fastjson.TypeTrue, ok
	}
}
