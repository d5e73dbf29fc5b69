package scenarios

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/memory"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var errKilled = errors.New("killed")

// settings are the output's fields that differ between scenarios. A zero value is the default.
type settings struct {
	tableType, index string
	version, buckets int
	// objectStore is no field. It has moves and deletes take the calls that they do on S3.
	objectStore bool
}

// message is an operation on a row. An empty operation is an upsert.
type message struct{ operation, value string }

func upsert(value string) message { return message{"", value} }
func insert(value string) message { return message{"insert", value} }
func remove(value string) message { return message{"delete", value} }

func (m message) String() string { return cmp.Or(m.operation, "upsert") + " " + m.value }

// batch is a microbatch. If it is from Kafka, offset is that of its first message.
type batch struct {
	messages  []message
	fromKafka bool
	offset    int64
}

// scenario is one table, the processes that write it, and the text that records what they do.
type scenario struct {
	t         *testing.T
	settings  settings
	store     *memory.Storage
	rounds    storagetest.Rounds
	processes map[string]*process
	printer   *printer
	// stepStarts has the time at which each step began, spelled as an instant time.
	stepStarts []string
	// pause is the time between two steps.
	pause time.Duration
	// quiet is set while steps are left out of the text.
	quiet bool
	text  strings.Builder
}

// play runs a story on a fake clock, and compares its record with the file of that name.
func play(t *testing.T, name string, config settings, story func(*scenario)) {
	t.Run(name, func(t *testing.T) {
		var got string
		synctest.Test(t, func(t *testing.T) {
			s := &scenario{t: t, settings: config, store: memory.New(time.Now), processes: map[string]*process{}, pause: time.Second}
			s.rounds.Hook = s.intercept
			s.printer = newPrinter(t, &s.rounds.IDs)
			story(s)
			s.showStored()
			s.text.WriteString(s.printer.definitions())
			got = s.nameTimes(strings.TrimSpace(s.text.String())) + "\n"
		})
		file := filepath.Join("testdata", name+".txt")
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(got), 0o666))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		if got != string(want) {
			t.Errorf("%s differs from this run. If that is meant, run the test with -update.\n%s", file, firstDifference(string(want), got))
		}
	})
}

func firstDifference(want, got string) string {
	wantLines, gotLines := strings.Split(want, "\n"), strings.Split(got, "\n")
	line := 0
	for line < min(len(wantLines), len(gotLines))-1 && wantLines[line] == gotLines[line] {
		line++
	}
	return fmt.Sprintf("Line %d was:\n%s\nand is now:\n%s", line+1, wantLines[line], gotLines[line])
}

// process is one run of the program.
type process struct {
	name     string
	scenario *scenario
	engine   *engine
	// diesAt, unless it is nil, chooses the call at which the process is killed.
	// Neither that call nor any later one reaches storage.
	diesAt func(storagetest.Call) bool
	dead   bool
	// beforeDataFile, unless it is nil, is called before each data file is created.
	beforeDataFile func()
}

// start returns a new process, which knows nothing of the table.
func (s *scenario) start(name string) *process {
	wrap := s.rounds.Wrap
	if s.settings.objectStore {
		wrap = s.rounds.WrapAsObjectStore
	}
	e, err := newEngine(wrap(s.store, name), s.settings)
	require.NoError(s.t, err)
	s.processes[name] = &process{name: name, scenario: s, engine: e}
	return s.processes[name]
}

// intercept runs each storage call of each process.
func (s *scenario) intercept(call storagetest.Call, run func() error) error {
	p := s.processes[call.Client]
	if p.diesAt != nil && p.diesAt(call) {
		p.dead = true
	}
	if p.dead {
		return errKilled
	}
	if call.Op == "Create" && p.beforeDataFile != nil {
		p.beforeDataFile()
	}
	if err := run(); err != nil {
		return err
	}
	// A commit's metadata can outlive its files, so their sizes are noted now.
	if data, _, err := s.store.Read(s.t.Context(), call.Name); err == nil {
		s.printer.noteSize(path.Base(call.Name), len(data))
	}
	return nil
}

func (p *process) write(messages ...message) {
	p.scenario.step(p.name+" writes"+listed(messages), func() string { return p.commit(batch{messages: messages}) })
}

func (p *process) consume(offset int64, messages ...message) {
	title := fmt.Sprintf("%s consumes from offset %d%s", p.name, offset, listed(messages))
	p.scenario.step(title, func() string { return p.commit(batch{messages: messages, fromKafka: true, offset: offset}) })
}

func (p *process) runServices() {
	p.scenario.step(p.name+" runs the table services", func() string {
		return p.outcome(p.engine.runServices(p.scenario.t.Context()))
	})
}

func (p *process) commit(b batch) string { return p.outcome(p.engine.write(p.scenario.t.Context(), b)) }

// outcome is the line that ends a step. Only a process that was killed may fail.
func (p *process) outcome(result string, err error) string {
	if p.dead {
		return p.name + " was killed"
	}
	if err != nil {
		p.scenario.t.Errorf("%s failed: %v", p.name, err)
	}
	return p.name + ": " + result
}

func listed(messages []message) (text string) {
	for _, m := range messages {
		text += "\n    " + m.String()
	}
	return text
}

// overlap has second begin a commit while first is writing the data file of its own. First goes on
// when second has reached its data file too, which a process that waits for the table lock never does.
func (s *scenario) overlap(first *process, firstMessage message, second *process, secondMessage message) {
	title := fmt.Sprintf("%s and %s write at once\n    %[1]s: %[3]s\n    %[2]s: %[4]s", first.name, second.name, firstMessage, secondMessage)
	s.step(title, func() string {
		var running sync.WaitGroup
		var secondOutcome string
		bothWrite := make(chan struct{})
		first.beforeDataFile = func() {
			first.beforeDataFile = nil
			running.Go(func() { secondOutcome = second.commit(batch{messages: []message{secondMessage}}) })
			select {
			case <-bothWrite:
			case <-time.After(time.Minute):
				s.t.Error("the commits did not overlap")
			}
		}
		second.beforeDataFile = func() {
			second.beforeDataFile = nil
			close(bothWrite)
			// The second process is slow, so that it finds the first one's commit complete.
			// Otherwise it would poll for that commit at random times.
			time.Sleep(10 * time.Second)
		}
		firstOutcome := first.commit(batch{messages: []message{firstMessage}})
		running.Wait()
		return firstOutcome + "\n" + secondOutcome
	})
}

// summarize runs steps that only prepare the table, and records them as one line.
func (s *scenario) summarize(title string, steps func()) {
	s.beginStep(title + " (calls not shown)")
	s.quiet = true
	steps()
	s.quiet = false
}

func (s *scenario) beginStep(title string) {
	time.Sleep(s.pause)
	s.stepStarts = append(s.stepStarts, strings.Replace(time.Now().UTC().Format("20060102150405.000"), ".", "", 1))
	fmt.Fprintf(&s.text, "\n== Step %d: %s\n", len(s.stepStarts), title)
}

// step records the storage calls that work makes, and the outcome that it returns.
func (s *scenario) step(title string, work func() string) {
	if s.quiet {
		work()
		return
	}
	s.beginStep(title)
	s.text.WriteString("\n")
	before := len(s.rounds.Calls())
	outcome := work()
	calls := s.rounds.Calls()[before:]
	for _, call := range calls {
		if errors.Is(call.Err, errKilled) {
			continue
		}
		fmt.Fprintf(&s.text, "%3d %s %-9s %s%s\n", call.Round-calls[0].Round+1, call.Client, call.Op, argumentsOf(call), resultOf(call))
	}
	fmt.Fprintf(&s.text, "\n%s\n", outcome)
}

func argumentsOf(call storagetest.Call) string {
	if call.Op == "Move" || call.Op == "Copy" {
		return strings.Join(call.Args, " -> ")
	}
	return cmp.Or(strings.Join(call.Args, "\n"+strings.Repeat(" ", 16)), ".")
}

func resultOf(call storagetest.Call) string {
	switch {
	case call.Err == nil:
		return ""
	case errors.Is(call.Err, fs.ErrNotExist):
		return " (missing)"
	case errors.Is(call.Err, fs.ErrExist):
		return " (exists)"
	}
	return " (" + call.Err.Error() + ")"
}

// showStored records every file, and the rows that a reader sees.
func (s *scenario) showStored() {
	fmt.Fprintf(&s.text, "\n== Stored after step %d\n\n%s", len(s.stepStarts), s.printer.files(storagetest.Files(s.t, s.store)))
	rows, err := readRows(s.t.Context(), s.store)
	require.NoError(s.t, err)
	fmt.Fprintf(&s.text, "\n== Rows after step %d\n\n%s\n", len(s.stepStarts), strings.Join(rows, "\n"))
}

// instantTime matches a time on the first day of the fake clock. A log's write token has a dash after the day.
var instantTime = regexp.MustCompile(`20000101-?\d{9}`)

// nameTimes names each instant time after the step that took it. The names then
// stay the same when a change to the engine makes a step take more or fewer rounds.
func (s *scenario) nameTimes(text string) string {
	var times []string
	for _, match := range instantTime.FindAllString(text, -1) {
		times = append(times, strings.Replace(match, "-", "", 1))
	}
	slices.Sort(times)
	names, countByStep := map[string]string{}, map[int]int{}
	for _, at := range slices.Compact(times) {
		step := 0
		for step < len(s.stepStarts) && s.stepStarts[step] <= at {
			step++
		}
		names[at] = fmt.Sprintf("t%d%s", step, letters(countByStep[step]))
		countByStep[step]++
	}
	return instantTime.ReplaceAllStringFunc(text, func(match string) string {
		if day, clock, split := strings.Cut(match, "-"); split {
			return "<day-clock of " + names[day+clock] + ">"
		}
		return "<" + names[match] + ">"
	})
}

// letters counts from 0 as a, b, ..., z, aa, ab.
func letters(n int) string {
	last := string(rune('a' + n%26))
	if n < 26 {
		return last
	}
	return letters(n/26-1) + last
}
