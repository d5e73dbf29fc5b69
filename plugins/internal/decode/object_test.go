package decode

import (
	"math/rand/v2"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

// requireAsBenthosParses reports whether the reader has taken the message.
func requireAsBenthosParses(t *testing.T, r *ObjectReader, line string) bool {
	got := r.Read([]byte(line))
	if got != nil {
		want, err := service.NewMessage([]byte(line)).AsStructured()
		require.NoError(t, err, line)
		require.Equal(t, want, got, line)
	}
	return got != nil
}

func TestAnObjectIsReadAsBenthosParsesIt(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 2)), new(ObjectReader)
	for _, line := range []string{`{}`, ` { "a" : [ ] , "a" : { } } ` + "\n", `{"\u00e9\n":[-0.10e+3,null,true,false,"\ud83d\ude00é",[{}]]}`} {
		require.True(t, requireAsBenthosParses(t, r, line), line)
	}
	for _, line := range []string{``, `[]`, `null`, `{}{}`, "{}\x00", "\ufeff{}", `{"a":1,}`, `{"a":"\ud83d"}`, "{\"a\":\"\xff\"}", `{"a":01}`} {
		require.Nil(t, r.Read([]byte(line)), line)
	}
	for _, line := range unusualMessages {
		requireAsBenthosParses(t, r, line)
	}
	taken := 0
	for range 5000 {
		const letters = "{}[]\",:\\-+.0019eEuntf \t\x00\x01\xc3"
		line := usualMessages[random.IntN(len(usualMessages))]
		at := random.IntN(len(line))
		if requireAsBenthosParses(t, r, line[:at]+letters[random.IntN(len(letters)):][:random.IntN(2)]+line[at+random.IntN(2):]) {
			taken++
		}
	}
	require.Greater(t, taken, 1000)
}

func FuzzObjectReader(f *testing.F) {
	for _, line := range append(usualMessages, unusualMessages...) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) { requireAsBenthosParses(t, new(ObjectReader), line) })
}
