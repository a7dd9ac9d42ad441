//go:build upsim_exact

package guest

import (
	"runtime"
	"runtime/metrics"
	"testing/synctest"
	"time"
	_ "unsafe" // for linkname
)

// This file is built by `upsim build`, whose overlay adds the runtime's half.
const exact = true

//go:linkname reseed runtime.exactReseed
func reseed(seed uint64)

//go:linkname nextTimerNanos runtime.exactNextTimer
func nextTimerNanos() int64

func nextTimer() (at time.Time, set bool) {
	nanos := nextTimerNanos()
	return time.Unix(0, nanos), nanos != 0
}

func settle() {
	synctest.Wait()
	collect()
	// The bubble may be waiting for a goroutine outside it, as signal.Notify does.
	runtime.Gosched()
	synctest.Wait()
}

const (
	leastGarbage = 96 << 20
	checkEvery   = 8
)

var (
	settled int
	heap    = []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
)

// collect stands in for the runtime's own collections, which would reorder goroutines.
func collect() {
	if settled++; settled%checkEvery != 0 {
		return
	}
	metrics.Read(heap)
	if heap[0].Value.Uint64() > 2*heap[1].Value.Uint64()+leastGarbage {
		runtime.GC()
	}
}
