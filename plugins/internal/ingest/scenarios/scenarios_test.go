// Package scenarios records what the engine does in a number of short stories, and compares that
// with the files in testdata. Each file shows the storage calls of each step, and what is then stored.
//
// After a deliberate change, rewrite the files and read their diff:
//
//	go test ./plugins/internal/ingest/scenarios -update
//
// A line that starts with a number is a storage call, and the number is its round. The calls of one round
// are concurrent, so the last number of a step is its count of round trips. A change below a "Stored"
// heading is a change to the table that users have.
//
// Values that differ between runs are replaced. <t3a> and <t3b> are the first two instant times taken in
// step 3. <size> is a number that equals the size of the file that it describes. Long texts, such as
// schemas, are given names and spelled out at the end.
package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
)

// ride is a row of the table that every scenario writes. Its key is id, its precombine field v, and its partition zone.
func ride(id string, v int, zone string) string {
	return fmt.Sprintf(`{"id":%q,"v":%d,"zone":%q,"note":"%s%d"}`, id, v, zone, id, v)
}

func TestFirstCommit(t *testing.T) {
	play(t, "first_commit", settings{}, func(s *scenario) {
		s.start("A").write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "s")))
	})
}

func TestCopyOnWrite(t *testing.T) {
	play(t, "copy_on_write", settings{}, func(s *scenario) {
		a := s.start("A")
		a.write(upsert(ride("a", 5, "n")), upsert(ride("b", 5, "n")), upsert(ride("c", 5, "s")))
		a.write(upsert(ride("a", 6, "n")), upsert(ride("b", 4, "n")), upsert(ride("d", 1, "n")))
		a.write(upsert(ride("a", 1, "n")))
		s.start("B").write(remove(ride("b", 7, "n")), remove(ride("c", 7, "s")))
	})
}

func TestABacklogOnAnObjectStore(t *testing.T) {
	for _, tableType := range []string{"copy_on_write", "merge_on_read"} {
		play(t, "backlog_"+tableType, settings{tableType: tableType, objectStore: true}, func(s *scenario) {
			a := s.start("A")
			a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "s")))
			s.pause = 0
			a.write(upsert(ride("a", 2, "n")), upsert(ride("b", 2, "s")))
			a.write(upsert(ride("a", 3, "n")), upsert(ride("b", 3, "s")))
			a.write(upsert(ride("a", 1, "n")))
		})
	}
}

func TestMergeOnRead(t *testing.T) {
	for _, version := range []int{6, 9} {
		play(t, fmt.Sprint("merge_on_read_v", version), settings{tableType: "merge_on_read", version: version}, func(s *scenario) {
			a := s.start("A")
			a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "n")))
			a.write(upsert(ride("a", 2, "n")))
			s.start("B").write(remove(ride("b", 2, "n")), upsert(ride("a", 3, "n")), upsert(ride("c", 1, "s")))
		})
	}
}

func TestGlobalIndexMove(t *testing.T) {
	play(t, "global_index_move", settings{index: "global"}, func(s *scenario) {
		a := s.start("A")
		a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "n")), upsert(ride("c", 1, "s")))
		a.write(upsert(ride("a", 2, "s")))
		s.start("B").write(upsert(ride("c", 2, "w")))
	})
}

func TestBuckets(t *testing.T) {
	play(t, "buckets", settings{index: "bucket", buckets: 2, version: 8}, func(s *scenario) {
		a := s.start("A")
		a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "n")), upsert(ride("c", 1, "n")))
		a.write(upsert(ride("a", 2, "n")))
	})
}

func TestAColumnWidens(t *testing.T) {
	play(t, "widening", settings{}, func(s *scenario) {
		a := s.start("A")
		a.write(upsert(`{"id":"a","v":1,"zone":"n","fare":7}`), upsert(`{"id":"b","v":1,"zone":"s","fare":8}`))
		a.write(upsert(`{"id":"c","v":1,"zone":"n","fare":7.5,"tipped":true}`))
	})
}

func TestPartialUpdates(t *testing.T) {
	partial := func(id string, v int) message {
		return upsert(fmt.Sprintf(`{"id":%q,"v":%d,"zone":"n","note":%q}`, id, v, unchanged))
	}
	for _, tableType := range []string{"copy_on_write", "merge_on_read"} {
		play(t, "partial_update_"+tableType, settings{tableType: tableType}, func(s *scenario) {
			a := s.start("A")
			a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "n")))
			a.write(partial("a", 2), upsert(ride("b", 2, "n")), partial("b", 3))
		})
	}
}

func TestKafkaReplay(t *testing.T) {
	// These are inserts, so a message that is written twice shows as two rows.
	topic := []message{insert(ride("a", 1, "n")), insert(ride("b", 1, "n")), insert(ride("c", 1, "n"))}
	play(t, "kafka_replay", settings{}, func(s *scenario) {
		s.start("A").consume(0, topic[:2]...)
		b := s.start("B")
		b.consume(0, topic[:1]...)
		b.consume(1, topic[1:]...)
	})
}

func TestQuarantine(t *testing.T) {
	play(t, "quarantine", settings{}, func(s *scenario) {
		a := s.start("A")
		a.consume(0, upsert(ride("a", 1, "n")), upsert("not JSON"), upsert(`{"v":1,"zone":"n"}`))
		a.consume(3, upsert(`{"id":"b","v":"high","zone":"n"}`))
	})
}

func TestCrashBeforeTheDecision(t *testing.T) {
	stagesItsCommit := func(c storagetest.Call) bool { return c.Op == "Put" && strings.HasSuffix(c.Name, ".staged") }
	for name, config := range map[string]settings{"v6": {}, "v9": {tableType: "merge_on_read", version: 9}} {
		play(t, "crash_before_decision_"+name, config, func(s *scenario) {
			a := s.start("A")
			a.write(upsert(ride("a", 1, "n")))
			a.diesAt = stagesItsCommit
			a.write(upsert(ride("a", 2, "n")), upsert(ride("b", 1, "s")))
			s.showStored()
			s.start("B").write(upsert(ride("c", 1, "n")))
		})
	}
}

func TestCrashAfterTheDecision(t *testing.T) {
	publishes := func(c storagetest.Call) bool { return c.Op == "Move" && strings.HasSuffix(c.Name, "commit") }
	for name, config := range map[string]settings{"v6": {}, "v9": {tableType: "merge_on_read", version: 9}} {
		play(t, "crash_after_decision_"+name, config, func(s *scenario) {
			a := s.start("A")
			a.write(upsert(ride("a", 1, "n")))
			a.diesAt = publishes
			a.write(upsert(ride("a", 2, "n")), upsert(ride("b", 1, "s")))
			s.showStored()
			s.start("B").write(upsert(ride("c", 1, "n")))
		})
	}
}

func TestConcurrentCommits(t *testing.T) {
	play(t, "concurrent_commits", settings{tableType: "merge_on_read", version: 9, index: "bucket", buckets: 1}, func(s *scenario) {
		a, b := s.start("A"), s.start("B")
		// A process commits concurrently only once it has seen a peer's commit follow one of its own.
		s.summarize("A and B write twice each, in turn", func() {
			for v := 1; v <= 2; v++ {
				a.write(upsert(ride("a", v, "n")))
				b.write(upsert(ride("b", v, "n")))
			}
		})
		s.overlap(a, upsert(ride("a", 9, "n")), b, upsert(ride("a", 8, "n")))
	})
}

func TestConcurrentUpserts(t *testing.T) {
	play(t, "concurrent_upserts", settings{}, func(s *scenario) {
		a, b := s.start("A"), s.start("B")
		s.summarize("A and B insert twice each, in turn", func() {
			for v := 1; v <= 2; v++ {
				a.write(upsert(ride(fmt.Sprint("a", v), 1, "n")))
				b.write(upsert(ride(fmt.Sprint("b", v), 1, "n")))
			}
		})
		s.overlap(a, upsert(ride("a2", 2, "n")), b, remove(ride("b2", 2, "n")))
	})
}

func TestCompaction(t *testing.T) {
	for _, version := range []int{6, 9} {
		play(t, fmt.Sprint("compaction_v", version), settings{tableType: "merge_on_read", version: version}, func(s *scenario) {
			a := s.start("A")
			s.summarize("A inserts a and b, updates a, and deletes b", func() {
				a.write(upsert(ride("a", 1, "n")), upsert(ride("b", 1, "n")))
				a.write(upsert(ride("a", 2, "n")))
				a.write(remove(ride("b", 2, "n")))
			})
			a.runServices()
			a.write(upsert(ride("a", 3, "n")))
		})
	}
}

func TestCleanAndArchival(t *testing.T) {
	for _, version := range []int{6, 9} {
		play(t, fmt.Sprint("clean_and_archive_v", version), settings{version: version}, func(s *scenario) {
			a := s.start("A")
			// Twenty commits stay active, and no fewer than ten instants are archived at a time.
			s.summarize("A writes 30 versions of a row, and cleans after the fifth", func() {
				for v := 1; v <= 30; v++ {
					a.write(upsert(ride("a", v, "n")))
					if v == 5 {
						a.runServices()
					}
				}
			})
			a.runServices()
		})
	}
}
