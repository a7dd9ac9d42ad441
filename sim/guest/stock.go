//go:build !upsim_exact

package guest

import (
	"testing/synctest"
	"time"
)

const exact = false

// settle returns once every other goroutine of the bubble is blocked.
func settle() { synctest.Wait() }

// reseed restarts the runtime's random stream, which stock Go does not allow.
func reseed(uint64) {}

// nextTimer is when the bubble's next timer fires. Stock Go does not tell.
func nextTimer() (at time.Time, set bool) { return time.Time{}, false }
