package tabletest

import (
	"errors"
	"flag"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	_ "pgregory.net/rapid" // for its flags

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
)

// ErrInjected is the error of a storage call that a test has failed.
var ErrInjected = errors.New("injected")

// DieBefore makes a writer of s do the change and die at its first call of op on a name with the suffix.
func DieBefore(t *testing.T, s storage.Storage, op, suffix string) {
	var dead atomic.Bool
	_, err := NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(o, name string, run func() error) error {
		if dead.Load() || o == op && strings.HasSuffix(name, suffix) {
			dead.Store(true)
			return ErrInjected
		}
		return run()
	}}, Zones).Write(Ctx, Microbatch(column.Insert, Added...))
	require.ErrorIs(t, err, ErrInjected)
}

// AtEachCallOfACommit is AtEachCall for a table that has the rows of Before and a dead writer's leftovers,
// so that the calls of a commit include those of a rollback.
func AtEachCallOfACommit(t *testing.T, try func(t *testing.T, s *memory.Storage, inject Injector)) {
	t.Parallel()
	calls := AtEachCall(t, func(t *testing.T, s *memory.Storage) {
		Upsert(t, NewWriter(t, s, Zones), Before...)
		DieBefore(t, s, "Put", ".staged")
	}, try)
	require.GreaterOrEqual(t, calls, 40, "a commit with a rollback makes more calls than this")
}

var faultSeed = flag.Uint64("faults.seed", 1, "orders the concurrent storage calls of the tests that inject faults")

var allFaults = flag.Bool("faults.all", false, "tries every call in the tests that would try a sample")

// strides has, by test, the distance between two chosen calls.
var strides sync.Map

// SampleCalls makes AtEachCall choose only one in every n calls for this test, which is one of work that makes hundreds.
// The seed says which.
func SampleCalls(t *testing.T, n int) { strides.Store(t, n*raceStride) }

// EveryCall makes AtEachCall choose each call under the race detector too, for a test that counts the outcomes.
func EveryCall(t *testing.T) { strides.Store(t, 1) }

// The model tests draw the same cases in every run, unless the command line, which is parsed later, gives another seed.
func init() { _ = flag.Set("rapid.seed", "1") }

// Injector returns the storage for the process that is to meet a fault. Each of its calls goes through the hook,
// with its distance from the chosen call: negative before it, and positive after.
// A hook that blocks holds up all the process's calls, as a freeze does. A move is a copy and a delete, as on S3.
type Injector func(hook func(distance int, run func() error) error) storage.Storage

// AtEachCall runs try on a copy of a prepared table with the first storage call as the chosen one, then with
// the second, and so on until the work ends before the chosen call comes. It returns the work's number of calls.
//
// Time is fake, and -faults.seed fixes the order of concurrent calls, so a failure repeats with the seed that it prints.
func AtEachCall(t *testing.T, prepare func(*testing.T, *memory.Storage), try func(t *testing.T, s *memory.Storage, inject Injector)) int {
	template := NewStore()
	var prepared time.Time
	synctest.Test(t, func(t *testing.T) {
		prepare(t, template)
		prepared = time.Now()
	})
	stride := raceStride
	if n, sampled := strides.Load(t); sampled {
		stride = n.(int)
	}
	if *allFaults {
		stride = 1
	}
	for chosen := 1 + int(*faultSeed%uint64(stride)); ; chosen += stride {
		rounds := &storagetest.Rounds{Seed: *faultSeed}
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { logIfFailed(t, rounds.Calls(), chosen) })
			time.Sleep(time.Until(prepared) + time.Second) // Each bubble's clock starts at the same time.
			s := template.Clone()
			try(t, s, func(hook func(int, func() error) error) storage.Storage {
				running := make(chan struct{}, 1) // A mutex would stop the bubble's clock.
				rounds.Hook = func(call storagetest.Call, run func() error) error {
					running <- struct{}{}
					defer func() { <-running }()
					return hook(call.Number-chosen, run)
				}
				return rounds.WrapAsObjectStore(s, "")
			})
		})
		if calls := len(rounds.Calls()); calls < chosen {
			return calls
		}
	}
}

func logIfFailed(t *testing.T, calls []storagetest.Call, chosen int) {
	if !t.Failed() {
		return
	}
	call := "never made"
	if chosen <= len(calls) {
		call = calls[chosen-1].String()
	}
	t.Logf("the fault was at call %d (%s); repeat it with -faults.seed=%d", chosen, call, *faultSeed)
}

// FailEachCall runs work and then check on copies of a prepared table. The work dies at each of its storage calls
// in turn, and then hears of a failure after each has succeeded. It returns the work's number of calls.
func FailEachCall(t *testing.T, prepare func(*testing.T, *memory.Storage), work func(*testing.T, storage.Storage), check func(*testing.T, *memory.Storage)) (calls int) {
	for _, dies := range []bool{true, false} {
		calls = AtEachCall(t, prepare, func(t *testing.T, s *memory.Storage, inject Injector) {
			work(t, inject(func(distance int, run func() error) error {
				switch {
				case dies && distance >= 0:
					return ErrInjected
				case distance == 0:
					_ = run()
					return ErrInjected
				}
				return run()
			}))
			check(t, s)
		})
		require.Greater(t, calls, 20)
	}
	return calls
}

// FreezeAtEachCall freezes work before each of its storage calls in turn, until meanwhile has run and returned.
// By then the frozen process's lease and heartbeats have run out. It returns the work's number of calls.
func FreezeAtEachCall(t *testing.T, prepare func(*testing.T, *memory.Storage), work func(*testing.T, storage.Storage), meanwhile, check func(*testing.T, *memory.Storage)) int {
	return AtEachCall(t, prepare, func(t *testing.T, s *memory.Storage, inject Injector) {
		others := sync.OnceFunc(func() {
			AgeHeartbeats(t, s)
			meanwhile(t, s)
		})
		work(t, inject(func(distance int, run func() error) error {
			if distance >= 0 {
				others()
			}
			return run()
		}))
		others()
		check(t, s)
	})
}
