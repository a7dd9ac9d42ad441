package campaign

import (
	"context"
	"errors"
	"math"
	"time"
)

const (
	// farthestAhead bounds the answers that wait for an earlier, slower run.
	farthestAhead = 20_000
	// longestUnsaved is the most work that a kill can cause to be done again.
	longestUnsaved = 15 * time.Second
	// A worker gets about batchTime of runs at once, since waking it can take as long as a run.
	batchTime    = 300 * time.Millisecond
	largestBatch = 32
)

// search hands jobs to the crew, and their outcomes to the ledger in order.
type search struct {
	options Options
	ledger
	crew *crew

	// handedOut counts the shard's runs that are done or under way.
	handedOut int
	// early has the answers that came before their turn, by run.
	early map[int]answer
	// failed is set once any run has, even before its turn.
	failed bool
	// busy counts the workers that have jobs. shrinking has the runs being shrunk.
	busy      int
	shrinking map[int]bool
	// runTime is a moving average of how long a run takes.
	runTime time.Duration
	// started is when the search would have started, had it never been interrupted.
	started time.Time
	// saveAt is when progress is saved next. A finding does not wait for it.
	saveAt time.Time
}

func (s *search) run(ctx context.Context) error {
	s.handedOut, s.early, s.shrinking = s.Runs, map[int]answer{}, map[int]bool{}
	s.failed, s.runTime = len(s.Findings) > 0, batchTime
	s.started = time.Now().Add(-time.Duration(s.Seconds * float64(time.Second)))
	s.Parts[0].Finished = false
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()

	err := s.checkpoint()
	for err == nil && s.handOut() {
		select {
		case outcome := <-s.crew.outcomes:
			err = s.take(outcome)
		case <-ticks.C:
			err = s.checkpoint()
		case <-ctx.Done():
			if err := s.save(); err != nil {
				return err
			}
			return ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	s.Parts[0].Finished = true
	return s.save()
}

func (s *search) checkpoint() error {
	if now := time.Now(); !now.Before(s.saveAt) {
		// Workers stand idle while the disk syncs, so a long campaign saves less often.
		s.saveAt = now.Add(min(now.Sub(s.started)/10, longestUnsaved))
		if err := s.save(); err != nil {
			return err
		}
	}
	if s.options.Progress != nil {
		s.options.Progress(s.Summary)
	}
	return nil
}

// handOut gives each idle worker its next jobs, and reports whether any is busy.
func (s *search) handOut() bool {
	for ; s.busy < s.options.Workers; s.busy++ {
		searching := s.wantsRuns()
		// While the search lasts, shrinking gets at most half of the workers.
		if run := s.nextToShrink(); run != 0 && (!searching || len(s.shrinking) < s.options.Workers/2) {
			s.shrinking[run] = true
			s.crew.batches <- []job{{shrinkJob, run}}
		} else if searching && s.handedOut-s.Runs < farthestAhead {
			s.crew.batches <- s.nextRuns()
		} else {
			break
		}
	}
	return s.busy > 0
}

// nextRuns takes at least one run.
func (s *search) nextRuns() (batch []job) {
	size := min(int(batchTime/(s.runTime+1)), largestBatch)
	for len(batch) == 0 || len(batch) < size && s.wantsRuns() {
		batch = append(batch, job{runJob, s.options.Shard.run(s.handedOut)})
		s.handedOut++
	}
	return batch
}

func (s *search) wantsRuns() bool {
	o := s.options
	switch {
	case o.First && s.failed, o.Runs > 0 && o.Shard.run(s.handedOut) > o.Runs:
		return false
	case o.For > 0:
		// However short the time, no campaign passes without a run.
		return s.handedOut == 0 || time.Since(s.started) < o.For
	}
	return true
}

func (s *search) nextToShrink() (run int) {
	for _, finding := range s.Findings {
		if !finding.Shrunk && finding.Note == "" && !s.shrinking[finding.Run] {
			return finding.Run
		}
	}
	return 0
}

func (s *search) take(o outcome) error {
	if o.Fatal != "" {
		return errors.New(o.Fatal)
	}
	if o.last {
		s.busy--
	}
	if o.Kind == shrinkJob {
		delete(s.shrinking, o.Run)
		s.ShrinkSeconds = hundredths(s.ShrinkSeconds + o.took.Seconds())
		return s.enterShrunk(o.Run, o.answer)
	}
	s.runTime += (o.took - s.runTime) / 8
	s.early[o.Run], s.failed = o.answer, s.failed || o.Failure != nil
	for !s.options.First || len(s.Findings) == 0 {
		run := s.options.Shard.run(s.Runs)
		answer, arrived := s.early[run]
		if !arrived {
			break
		}
		delete(s.early, run)
		s.Seconds = hundredths(time.Since(s.started).Seconds())
		if err := s.enter(run, answer); err != nil {
			return err
		}
	}
	return nil
}

func hundredths(seconds float64) float64 { return math.Round(seconds*100) / 100 }
