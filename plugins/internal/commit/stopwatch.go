package commit

import "time"

// Phase is a part of the time that a commit takes.
type Phase string

// The phases. Wait is for the lock and for peers' commits, and has the settling of dead writers' work. Plan has the key lookup.
const (
	Decode  Phase = "decode"
	Wait    Phase = "wait"
	Plan    Phase = "plan"
	Write   Phase = "write"
	Publish Phase = "publish"
)

// Phases lists them in order.
var Phases = []Phase{Decode, Wait, Plan, Write, Publish}

// Stopwatch adds up the time of each phase, over all of a job's tries.
type Stopwatch struct {
	Spent map[Phase]time.Duration

	phase Phase // empty while it is stopped
	since time.Time
}

// Enter ends the current phase, which it returns, and begins another.
func (s *Stopwatch) Enter(phase Phase) (left Phase) {
	now := time.Now()
	if s.Spent == nil {
		s.Spent = map[Phase]time.Duration{}
	}
	if s.phase != "" {
		s.Spent[s.phase] += now.Sub(s.since)
	}
	left, s.phase, s.since = s.phase, phase, now
	return left
}
