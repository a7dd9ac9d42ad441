package invariants

import "time"

// Interval is the last stretch of time in which something held.
type Interval struct {
	From, to  time.Duration
	Ever, Now bool
}

func (s *Interval) Set(holds bool, now time.Duration) {
	if holds && !s.Now {
		s.From = now
	}
	if holds || s.Now {
		s.to, s.Ever = now, true
	}
	s.Now = holds
}

func (s *Interval) Since(then time.Duration) bool { return s.Now || s.Ever && s.to >= then }
