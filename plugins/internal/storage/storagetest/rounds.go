package storagetest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// DefaultLatency is the length of a round. It is longer than the random pauses of the first
// waiter for the table lock, so those pauses do not change the round that a call falls in.
const DefaultLatency = 100 * time.Millisecond

// Rounds makes concurrent storage calls happen in the same order in every run, and records them.
// It must be used inside one testing/synctest bubble. The zero value is ready.
//
// Fake time is divided into rounds of one latency each. A call waits for the end of the round in
// which it was made, so calls that do not depend on each other share a round, and the number of
// rounds is the number of round trips to storage. The calls of a round are sorted by client, operation
// and name, and then run a nanosecond apart. A bubble's clock moves only when all its goroutines are
// blocked, so whatever follows from one call has happened before the next call runs.
//
// Three things are outside its control:
//   - A goroutine that waits for a sync.Mutex does not count as blocked. If the mutex's holder is in
//     a storage call, the clock never moves and the test hangs. Such a lock must be a channel.
//   - A random pause that is longer than a round, such as the one between renewals of a lease,
//     ends in a random round. Give the lease a term that outlasts the test.
//   - Calls that differ only in IDs that no earlier call has named keep their order of arrival.
//
// Reads of an open file and writes to a created one are not calls. Closing a created file is one.
type Rounds struct {
	// Latency is the length of a round. Zero means DefaultLatency.
	Latency time.Duration
	// Seed, unless it is zero, shuffles the calls of each round. One seed always gives one order.
	Seed uint64
	// Hook, unless it is nil, runs each call in its turn. It may fail the call in place of calling run,
	// or after calling run. It may also sleep or wait on a channel, which holds up no other call.
	// Hooks that do neither never overlap, so they need no lock of their own.
	Hook func(call Call, run func() error) error
	// IDs has the names that the recorded calls give to random IDs.
	IDs IDs

	mu sync.Mutex
	// waiting has the calls of each round that has not been ordered yet, by the round's end in Unix nanoseconds.
	waiting map[int64][]*waitingCall
	rounds  int
	calls   []Call
}

// Call is one call of a storage.
type Call struct {
	// Number counts the calls of all clients from 1. Round counts the rounds that had calls, also from 1.
	Number, Round int
	// Client is the name that was given to Wrap.
	Client string
	// Op is the name of the method.
	Op string
	// Name is the file or folder as it is stored. It is the target of a Move, and the first file of a Delete.
	Name string
	// Args has all the call's names, with random IDs normalized. Those of a Delete are sorted.
	Args []string
	// Err is what the call returned. It is nil while the call is under way.
	Err error
}

// String spells the call in the same way in every run.
func (c Call) String() string {
	return strings.TrimSpace(c.Client + " " + c.Op + " " + strings.Join(c.Args, " "))
}

type waitingCall struct {
	Call
	// place is the call's position in its round.
	place int
}

// Wrap returns a storage whose calls take part in the rounds. Give each simulated process
// its own client name, so that their calls can be ordered and told apart.
func (r *Rounds) Wrap(s storage.Storage, client string) storage.Storage {
	return r.wrap(s, client)
}

func (r *Rounds) wrap(s storage.Storage, client string) roundsClient {
	hook := func(op, name string, run func() error) error {
		return r.do(Call{Client: client, Op: op, Name: name, Args: []string{name}}, run)
	}
	return roundsClient{Hooked: Hooked{Storage: s, Hook: hook}, rounds: r, client: client}
}

// Calls returns the calls so far, in order.
func (r *Rounds) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// roundsClient records all the names of a Move or a Delete, of which Hooked passes on only one.
type roundsClient struct {
	Hooked
	rounds *Rounds
	client string
}

func (c roundsClient) Move(ctx context.Context, from, to string) error {
	call := Call{Client: c.client, Op: "Move", Name: to, Args: []string{from, to}}
	return c.rounds.do(call, func() error { return c.Storage.Move(ctx, from, to) })
}

func (c roundsClient) Delete(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	call := Call{Client: c.client, Op: "Delete", Name: names[0], Args: slices.Clone(names)}
	return c.rounds.do(call, func() error { return c.Storage.Delete(ctx, names...) })
}

// do waits for a call's turn, runs it and records its result.
func (r *Rounds) do(call Call, run func() error) (err error) {
	latency := cmp.Or(r.Latency, DefaultLatency)
	end := time.Now().Truncate(latency).Add(latency)
	waiting := &waitingCall{Call: call}
	r.join(end, waiting)
	time.Sleep(time.Until(end))
	r.order(end)
	time.Sleep(time.Duration(waiting.place))

	// The race detector sees no order in fake time. The mutex shows it that the earlier calls have ended.
	r.mu.Lock()
	call = r.calls[waiting.Number-1]
	r.mu.Unlock()
	if r.Hook == nil {
		err = run()
	} else {
		err = r.Hook(call, run)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[call.Number-1].Err = err
	return err
}

func (r *Rounds) join(end time.Time, call *waitingCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil {
		r.waiting = map[int64][]*waitingCall{}
	}
	r.waiting[end.UnixNano()] = append(r.waiting[end.UnixNano()], call)
}

// order numbers the calls of a round that has ended. The first of them to wake does it for all.
func (r *Rounds) order(end time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	round := r.waiting[end.UnixNano()]
	if round == nil {
		return
	}
	delete(r.waiting, end.UnixNano())
	r.rounds++

	keys := map[*waitingCall]string{}
	for _, call := range round {
		if call.Op == "Delete" {
			slices.SortStableFunc(call.Args, func(a, b string) int { return cmp.Compare(r.IDs.Mask(a), r.IDs.Mask(b)) })
		}
		keys[call] = r.IDs.Mask(call.String())
	}
	slices.SortStableFunc(round, func(a, b *waitingCall) int { return cmp.Compare(keys[a], keys[b]) })
	if r.Seed != 0 {
		random := rand.New(rand.NewPCG(r.Seed, uint64(r.rounds)))
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	}

	for place, call := range round {
		for i, name := range call.Args {
			call.Args[i] = r.IDs.Normalize(name)
		}
		call.place = place
		call.Number = len(r.calls) + 1
		call.Round = r.rounds
		r.calls = append(r.calls, call.Call)
	}
}
