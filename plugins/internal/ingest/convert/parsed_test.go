package convert

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/ingest/envelope"
	"github.com/hudiconnect/hudi-connect/plugins/internal/ingest/position"
)

type records []string

func (r records) Len() int { return len(r) }

func (r records) Record(i int) ([]byte, position.Position) {
	return []byte(r[i]), position.Position{Offset: int64(i)}
}

func (r records) Message(i int) *service.Message { return service.NewMessage([]byte(r[i])) }

// afterProcessors describes each message that a pipeline with these processors gives to its output: its text, its error, and
// whether it is a good record that counts as mapped.
func afterProcessors(t *testing.T, batch service.MessageBatch, processors []string) (lines []string) {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("level: none"))
	send, err := builder.AddBatchProducerFunc()
	require.NoError(t, err)
	for _, p := range processors {
		require.NoError(t, builder.AddProcessorYAML(p))
	}
	require.NoError(t, builder.AddBatchConsumerFunc(func(_ context.Context, batch service.MessageBatch) error {
		messages, _ := new(Converter).Convert(batch, column.Upsert)
		for _, m := range messages {
			lines = append(lines, fmt.Sprintf("%s %v %v", m.Text(), m.Err, m.Mapped && m.Err == nil))
		}
		return nil
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- stream.Run(t.Context()) }()
	require.NoError(t, send(t.Context(), batch))
	require.NoError(t, stream.Stop(t.Context()))
	require.NoError(t, <-ended)
	return lines
}

func TestAMessageThatTheInputHasParsedEndsAsIfBenthosHad(t *testing.T) {
	sent := records{`{"z": 1.50, "id":"a", "s":{"b":[1]}}`, `{"z":"text","id":"b","id":"c"}`, `{"z":0}`, `{"id":`, `[1]`, "{\"z\":2,\"id\":\"\xff\"}", ``}
	for _, processors := range [][]string{
		{`mutation: 'root.day = this.z + 1'`},
		{`mutation: 'root.s.b = 2'`, `mapping: 'root.copy = this'`},
		{`mapping: 'root = this'`},
		{`mapping: "root = this\nroot.s.b = this.z * 2"`},
		{`bloblang: 'root = { "id": json("id"), "z": this.z.floor() }'`},
		{`mapping: 'root = if this.z == 0 { deleted() }'`},
		{`mapping: 'root = if this.z == 0 { deleted() }'`, `mutation: 'root.s.b = 2'`},
		{`mapping: 'root.half = this.z / 2'`, `mutation: 'root.seen = true'`},
		{`mapping: 'root.half = this.z / 2'`, `mapping: 'root = if !errored() { this }'`},
		{`mutation: 'root = if this.z == 0 { deleted() }'`},
		{`mutation: 'let unused = 1'`},
		{`mutation: 'root = this.id'`},
		{`mapping: 'let unused = 1'`},
		{`mapping: 'root = this.s'`},
		{`bloblang: 'root = if this.z == 0 { deleted() }'`},
		{`mapping: 'root = if this.z == 0 { deleted() }'`, `mapping: 'root = if this.z == 1 { deleted() }'`},
		{`mapping: 'root.all = json().from_all()'`},
		{`mapping: 'root.first = json("id").from(0)'`},
	} {
		parsed := envelope.Bare(sent)
		envelope.Parse(parsed, strings.HasPrefix(processors[0], "mutation"))
		require.False(t, parsed[0].HasBytes())
		want := afterProcessors(t, envelope.Bare(sent), processors)
		require.GreaterOrEqual(t, len(want), len(sent)-1)
		assert.Equal(t, want, afterProcessors(t, parsed, processors), processors)
	}
}

func TestARecycledBatchLeavesNoTraceInTheNext(t *testing.T) {
	var c Converter
	first, _ := c.Convert(envelope.Pack(records{`{"a":1}`, `{"a":2}`, `{"a":3}`}), column.Upsert)
	first[1].Err, first[2].KeyChange = io.EOF, "k"
	c.Recycle(first)
	next := envelope.Pack(records{`{"b":1}`, `{"b":2}`})
	got, _ := c.Convert(next, column.Insert)
	want, _ := new(Converter).Convert(next, column.Insert)
	require.Equal(t, want, got)
	require.Same(t, &first[0], &got[0])
	other, _ := c.Convert(next, column.Insert)
	require.NotSame(t, &got[0], &other[0])
}
