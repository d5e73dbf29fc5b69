package envelope

import (
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/hudiconnect/hudi-connect/plugins/internal/decode"
)

// Benthos's JSON parser costs more than all that it takes to write a row. So where the mappings could not tell, the input parses
// bare messages for them; see host.Pipeline.ParsedMessages.

// leastShare is the fewest messages for which it pays to use another core.
const leastShare = 1024

// Parse gives the messages that Bare has returned their structured form, in place of their bytes. It leaves all but ordinary
// JSON objects to Benthos. With mutable, the first processor may change the objects.
func Parse(batch service.MessageBatch, mutable bool) {
	var running sync.WaitGroup
	for share := range slices.Chunk(batch, max(len(batch)/runtime.GOMAXPROCS(0)+1, leastShare)) {
		running.Go(func() { parse(share, mutable) })
	}
	running.Wait()
}

func parse(batch service.MessageBatch, mutable bool) {
	var reader decode.ObjectReader
	for _, m := range batch {
		r, bare := m.Context().(*reference)
		if !bare {
			continue
		}
		value, _ := m.AsBytes() // It never fails.
		switch object := reader.Read(value); {
		case object == nil:
		case mutable:
			m.SetStructuredMut(object)
		default:
			m.SetStructured(object)
			r.parsed = object
		}
	}
}

// Unchanged returns the record's value if m still has the object that Parse gave it, because no mapping has
// assigned it anything or succeeded. Benthos would then have kept the bytes. Otherwise it returns nil.
func Unchanged(m *service.Message, object map[string]any) []byte {
	r, bare := m.Context().Value(referenceKey{}).(*reference)
	if !bare || r.parsed == nil || reflect.ValueOf(r.parsed).UnsafePointer() != reflect.ValueOf(object).UnsafePointer() {
		return nil
	}
	value, _ := r.batch.Record(r.index)
	return value
}
