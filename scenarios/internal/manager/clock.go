package manager

import (
	"time"

	"k8s.io/utils/clock"

	"github.com/upsim/upsim/sim"
)

const noChannels = "a simulated clock has no timers, since waiting on a channel would stop time: use Sleep or RequeueAfter"

// Clock returns the virtual clock, for code that runs as a task.
func Clock(kernel *sim.Kernel) clock.Clock { return virtualClock{kernel} }

type virtualClock struct{ *sim.Kernel }

func (c virtualClock) Since(then time.Time) time.Duration { return c.Now().Sub(then) }
func (virtualClock) After(time.Duration) <-chan time.Time { panic(noChannels) }
func (virtualClock) Tick(time.Duration) <-chan time.Time  { panic(noChannels) }
func (virtualClock) NewTimer(time.Duration) clock.Timer   { panic(noChannels) }
