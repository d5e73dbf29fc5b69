package txn_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/column"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/ingest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
	. "github.com/hudiconnect/hudi-connect/plugins/internal/table/tabletest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

// backlog has the row of each commit of a writer that never pauses. The third and fourth are in a streak.
var backlog = []string{Ride("b", 1, ""), Ride("c", 1, ""), Ride("d", 1, ""), Ride("e", 1, "")}

// writeBacklog inserts the rows, so that a commit which is made twice shows. It returns those that were acked.
func writeBacklog(w *ingest.Writer, write func(*ingest.Writer, *ingest.Microbatch) error) (acked []string, err error) {
	for n, row := range backlog {
		if err := write(w, Microbatch(column.Insert, row)); err != nil {
			return backlog[:n], err
		}
	}
	return backlog, nil
}

func writeOnce(w *ingest.Writer, m *ingest.Microbatch) error {
	_, err := w.Write(Ctx, m)
	return err
}

// atEachCallOfABacklog is AtEachCall for a table that has the rows of Before.
func atEachCallOfABacklog(t *testing.T, try func(t *testing.T, s *memory.Storage, inject Injector)) {
	t.Parallel()
	AtEachCall(t, func(t *testing.T, s *memory.Storage) { Upsert(t, NewWriter(t, s, Zones), Before...) }, try)
}

// requireSettled checks the rows after another writer's commit, and that no file is left over.
func requireSettled(t *testing.T, s *memory.Storage, rows []string) {
	Upsert(t, NewWriter(t, s, Zones), Later)
	require.Equal(t, slices.Concat(Before, rows, []string{Later}), Rows(t, s))
	RequireTidy(t, s)
}

func TestAFailedCallInAStreakIsRetriedAndAppliedOnce(t *testing.T) {
	for name, succeeds := range map[string]bool{"failed": false, "succeeded but reported failed": true} {
		t.Run(name, func(t *testing.T) {
			atEachCallOfABacklog(t, func(t *testing.T, s *memory.Storage, inject Injector) {
				_, err := writeBacklog(NewWriter(t, inject(func(distance int, run func() error) error {
					if distance != 0 {
						return run()
					}
					if succeeds {
						_ = run()
					}
					return ErrInjected
				}), Zones), WriteWithRetries)
				require.NoError(t, err)
				requireSettled(t, s, backlog)
			})
		})
	}
}

func TestACrashInAStreakLeavesAllOrNothing(t *testing.T) {
	atEachCallOfABacklog(t, func(t *testing.T, s *memory.Storage, inject Injector) {
		acked, _ := writeBacklog(NewWriter(t, inject(func(distance int, run func() error) error {
			if distance >= 0 {
				return ErrInjected
			}
			return run()
		}), Zones), writeOnce)
		Upsert(t, NewWriter(t, s, Zones), Later)
		if len(Rows(t, s)) > len(Before)+len(acked)+1 { // The last one had been decided.
			acked = backlog[:len(acked)+1]
		}
		requireSettled(t, s, acked)
	})
}

func TestAWriterThatFreezesInAStreakDamagesNothing(t *testing.T) {
	atEachCallOfABacklog(t, func(t *testing.T, s *memory.Storage, inject Injector) {
		theirs := Ride("y", 1, "")
		successor := sync.OnceFunc(func() {
			AgeHeartbeats(t, s)
			Upsert(t, NewWriter(t, s, Zones), theirs)
		})
		_, err := writeBacklog(NewWriter(t, inject(func(distance int, run func() error) error {
			if distance >= 0 {
				successor()
			}
			return run()
		}), Zones), WriteWithRetries)
		require.NoError(t, err)
		successor()
		requireSettled(t, s, append(slices.Clone(backlog), theirs))
	})
}

func TestNoCommitOfAStreakIsAckedThatSparkHasRolledBack(t *testing.T) {
	for name, finishes := range map[string]bool{"in part": false, "in full": true} {
		t.Run(name, func(t *testing.T) {
			atEachCallOfABacklog(t, func(t *testing.T, s *memory.Storage, inject Injector) {
				_, err := writeBacklog(NewWriter(t, inject(func(distance int, run func() error) error {
					if distance == 0 {
						for _, write := range LoadTimeline(t, s).Pending() {
							SparkRollsBack(t, s, write, finishes)
						}
					}
					return run()
				}), Zones), WriteWithRetries)
				require.NoError(t, err)
				requireSettled(t, s, backlog)
			})
		})
	}
}

// slowWriter is a writer on an object store whose calls take part in rounds.
type slowWriter struct {
	*ingest.Writer
	t      *testing.T
	rounds *storagetest.Rounds
	// version is that of the last update of the row "a".
	version int
}

// beginStreak returns a writer whose next commit is in a streak, if it comes at once.
func beginStreak(t *testing.T, s storage.Storage, c Config) *slowWriter {
	w := &slowWriter{t: t, rounds: new(storagetest.Rounds), version: 1_000}
	w.Writer = NewWriter(t, w.rounds.WrapAsObjectStore(s, ""), c)
	w.update()
	w.update()
	return w
}

// update makes a commit, and returns its calls and the number of their rounds.
func (w *slowWriter) update() (calls []string, rounds int) {
	before := len(w.rounds.Calls())
	w.version++
	Upsert(w.t, w.Writer, Ride("a", w.version, ""))
	made := w.rounds.Calls()[before:]
	for _, call := range made {
		calls = append(calls, call.String())
	}
	return calls, made[len(made)-1].Round - made[0].Round + 1
}

const readsTheLock = "Read " + lock.File

func TestACommitInAStreakTakesTenRoundTrips(t *testing.T) {
	EachKind(t, []int{6, 9}, func(t *testing.T, c Config) {
		synctest.Test(t, func(t *testing.T) {
			const create = 1 // It is a call here, and no request on S3.
			w := beginStreak(t, NewStore(), c)
			calls, rounds := w.update()
			require.NotContains(t, calls, readsTheLock)
			require.Equal(t, 10+create, rounds)

			time.Sleep(time.Second)
			calls, rounds = w.update()
			require.Contains(t, calls, readsTheLock)
			require.Equal(t, 12+create, rounds)
		})
	})
}

func TestAStreakLetsAWaiterIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore()
		w := beginStreak(t, s, Zones)
		var hasHeld atomic.Bool
		var waiting sync.WaitGroup
		other := NewWriter(t, w.rounds.WrapAsObjectStore(s, "other"), Zones).Table.Transactions
		waiting.Go(func() {
			time.Sleep(2 * storagetest.DefaultLatency)
			assert.NoError(t, other.WithLock(Ctx, txn.Exclusive, func(context.Context, *txn.Lock) error { hasHeld.Store(true); return nil }))
		})
		w.update()
		require.False(t, hasHeld.Load())
		w.update()
		require.True(t, hasHeld.Load())
		waiting.Wait()
	})
}

func TestATableThatComesToBeRefusedDuringAStreakIsLeftUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore()
		w := beginStreak(t, s, Zones)
		w.rounds.Hook = func(call storagetest.Call, run func() error) error {
			if call.Op == "Copy" {
				EditProperties(t, s, "hoodie.table.version=99")
			}
			return run()
		}
		w.update()
		RequireRefused(t, s, w.Writer, "99")
	})
}

func TestAReservedTimeIsGivenUpForALaterInstant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore()
		w := beginStreak(t, s, Zones)
		require.NoError(t, s.Put(Ctx, ".hoodie/"+sparksInstant+".clean", nil))
		calls, _ := w.update()
		require.NotContains(t, calls, readsTheLock)
		require.Greater(t, LoadTimeline(t, s).NewestWrite().Time, sparksInstant)
		RequireTidy(t, s)
	})
}

func TestAStreakWaitsForAWriteOfSparksHoweverFarBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := NewStore()
		instants := MakeHistory(t, s, 310)
		w := beginStreak(t, s, Zones)
		calls, _ := w.update()
		require.Len(t, slices.DeleteFunc(calls, func(call string) bool { return call != "List .hoodie" }), 2, "the third listing has only the end")

		for _, at := range []string{instants[0] + "5", sparksInstant} {
			requested := fmt.Sprintf(".hoodie/%s.commit.requested", at)
			require.NoError(t, s.Put(Ctx, requested, nil))
			m := Microbatch(column.Upsert, Ride(at, 1, ""))
			err := WriteWithRetries(w.Writer, m)
			require.ErrorContains(t, err, at+" is pending without a heartbeat")
			require.False(t, fault.IsPermanent(err))
			require.NotContains(t, Rows(t, s), Ride(at, 1, ""))
			require.NoError(t, s.Delete(Ctx, requested))
			require.NoError(t, WriteWithRetries(w.Writer, m))
			RequireTidy(t, s)
			w.update()
			w.update()
		}
	})
}

func TestAWriteOfSparksThatHasTakenTheReservedTimeIsWaitedFor(t *testing.T) {
	for name, listed := range map[string]bool{"before the listing": true, "after the listing": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := NewStore()
				w := beginStreak(t, s, Zones)
				var theirs string
				var once sync.Once
				begun := make(chan struct{})
				w.rounds.Hook = func(call storagetest.Call, run func() error) error {
					switch {
					case listed && call.Op == "List" && call.Name == ".hoodie":
						<-begun
					case call.Op == "PutNew" && (listed || strings.HasSuffix(call.Name, ".requested")):
						once.Do(func() {
							defer close(begun)
							theirs, _, _ = strings.Cut(path.Base(call.Name), ".")
							assert.NoError(t, s.Put(Ctx, ".hoodie/"+theirs+".commit.requested", nil))
						})
					}
					return run()
				}
				err := WriteWithRetries(w.Writer, Microbatch(column.Upsert, Later))
				require.ErrorContains(t, err, theirs+" is pending without a heartbeat")
				require.True(t, LoadTimeline(t, s).Requested(theirs))
			})
		})
	}
}

func TestAStagedCommitWhoseFileFailsIsNotPublished(t *testing.T) {
	s := NewStore()
	Upsert(t, NewWriter(t, s, Zones), Before...)
	staged := make(chan struct{})
	var dead atomic.Bool
	err := writeOnce(NewWriter(t, storagetest.Hooked{Storage: s, Hook: func(op, name string, run func() error) error {
		if op == "Close" {
			<-staged
			dead.Store(true)
		} else if op == "Put" && strings.HasSuffix(name, ".staged") {
			defer close(staged)
		}
		if dead.Load() {
			return ErrInjected
		}
		return run()
	}}, Zones), TheChange())
	require.ErrorIs(t, err, ErrInjected)
	require.Equal(t, 1, CountFiles(t, s, ".staged"))
	requireSettled(t, s, nil)
	require.True(t, slices.ContainsFunc(LoadTimeline(t, s).Instants, func(i timeline.Instant) bool { return i.Action == timeline.Rollback }))
}
