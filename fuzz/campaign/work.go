package campaign

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/upsim/upsim/scenarios"
)

// request is a line that a worker process reads. Only its first has the recipe.
type request struct {
	Recipe *recipe `json:",omitempty"`
	Jobs   []job
	// MemoryLimit is in bytes.
	MemoryLimit uint64
}

// reply is a line that a worker process writes. One with no answer says that
// another simulation of the current job has started.
type reply struct {
	Answer *answer `json:",omitempty"`
	// Memory is all that the process has taken so far, in bytes.
	Memory uint64 `json:",omitempty"`
}

const (
	// exitMemory is how a worker says that it went over its limit.
	exitMemory = 86
	// ballast lets the garbage of many runs pile up between collections, without the
	// cost that a high GC percentage has for a large cluster. Its pages are never touched.
	ballast = 96 << 20
)

// Work makes this process a worker of the campaign that started it with
// [Options.WorkerArgs]. It takes over standard input and output, and returns only
// with an error: the process ends as soon as its parent does. The options give
// the invariants, controllers and hooks, which cannot be sent from process to process.
func Work(options scenarios.Options) error {
	// The parent decides when to stop. A signal for all must not look like a crash.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(150)
	defer runtime.KeepAlive(make([]byte, ballast))

	replies := json.NewEncoder(os.Stdout)
	// What a user's invariant prints must not pass for a reply.
	os.Stdout = os.Stderr
	var memoryLimit atomic.Uint64
	go guardMemory(&memoryLimit)

	var b *bench
	for requests := readRequests(); ; {
		r := <-requests
		memoryLimit.Store(r.MemoryLimit)
		if r.Recipe != nil {
			subject, err := newSubject(*r.Recipe, options)
			if err != nil {
				return err
			}
			b = newBench(subject, options)
			// If the parent is gone, the end of the input says so.
			b.starting = func() { _ = replies.Encode(reply{}) }
		}
		if b == nil {
			return errors.New("a worker is started by a campaign, not by hand")
		}
		for _, j := range r.Jobs {
			a := b.do(j)
			if err := replies.Encode(reply{Answer: &a, Memory: measure("/memory/classes/total:bytes")}); err != nil {
				return err
			}
		}
	}
}

// readRequests ends the process with its input, even in the middle of a run. The
// input ends when the parent does, however that dies.
func readRequests() <-chan request {
	requests := make(chan request, 1)
	go func() {
		for lines := json.NewDecoder(os.Stdin); ; {
			var r request
			if lines.Decode(&r) != nil {
				os.Exit(0)
			}
			requests <- r
		}
	}()
	return requests
}

func guardMemory(limit *atomic.Uint64) {
	exceeded := func() bool {
		most := limit.Load()
		return most > 0 && measure("/memory/classes/heap/objects:bytes")+measure("/memory/classes/heap/stacks:bytes") > most+ballast
	}
	for range time.Tick(50 * time.Millisecond) {
		if exceeded() {
			// Garbage does not count.
			if runtime.GC(); exceeded() {
				os.Exit(exitMemory)
			}
		}
	}
}

func measure(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
