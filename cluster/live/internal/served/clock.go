package served

import (
	"time"

	"github.com/upsim/upsim/sim"
)

// clock makes virtual time follow the wall clock while a cluster is open.
//
// Speed shortens delays but not the calendar. The server and its clients stamp
// objects with the real date, so our components must too.
type clock struct {
	speed float64
	wake  chan struct{}
	// start plus the elapsed time is the date, except while following.
	start     time.Time
	following bool
	// Following began at this wall time, and this far into the run.
	began   time.Time
	elapsed time.Duration
	// ahead is how far the date had run past the wall clock by then, as it can on a fresh dump.
	ahead time.Duration
}

func (c *clock) govern(options sim.Options) sim.Options {
	if options.Start.IsZero() {
		options.Start = time.Now().UTC().AddDate(0, 0, -1).Truncate(time.Second)
	}
	c.start, options.Pace, options.Date = options.Start, c.pace, c.date
	return options
}

func (c *clock) follow(kernel *sim.Kernel) {
	c.began, c.elapsed, c.ahead = time.Now(), kernel.Elapsed(), max(time.Until(kernel.Now()), 0)
	c.following = true
}

func (c *clock) leave(kernel *sim.Kernel) {
	c.start = kernel.Now().Add(-kernel.Elapsed())
	c.following = false
}

func (c *clock) date(elapsed time.Duration) time.Time {
	if c.following {
		return time.Now().UTC().Add(c.ahead).Truncate(time.Second)
	}
	return c.start.Add(elapsed)
}

func (c *clock) pace(next time.Duration) time.Duration {
	if !c.following {
		return next
	}
	due := time.NewTimer(time.Duration(float64(next-c.elapsed)/c.speed) - time.Since(c.began))
	defer due.Stop()
	select {
	case <-due.C:
		return next
	case <-c.wake:
		return c.elapsed + time.Duration(float64(time.Since(c.began))*c.speed)
	}
}

// interrupt ends the wait of pace, so that posted work runs.
func (c *clock) interrupt() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
