package guest

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/upsim/upsim/sim/guest/internal/wire"
)

const (
	// logPeriod is how often a program on stock Go is checked for new output, and so
	// how late a line's time can be.
	logPeriod = time.Second
	// windUp is how long an abandoned function has to return, in virtual time.
	windUp = time.Minute
)

// bubble is one life of a guest.
type bubble struct {
	// talk is held from a report until the order that follows has been carried out.
	talk    sync.Mutex
	orders  *gob.Decoder
	reports *gob.Encoder
	start   wire.Start
	until   time.Duration
	turns   uint64
	cancel  context.CancelFunc

	// output is a program's, and logged its size at the last report.
	output *os.File
	logged int64
	// abandoned, if set, is called when upsim has closed the pipe.
	abandoned func()
	dead      atomic.Bool
	// steps tells the watchdog that the guest is getting on.
	steps atomic.Uint64

	// stirred tells the driver that there may be something to report.
	stirred chan struct{}

	lock   sync.Mutex
	report wire.Report
	calls  map[int]*call
	lastID int
}

func newBubble(pipe io.ReadWriter) *bubble {
	return &bubble{orders: gob.NewDecoder(pipe), reports: gob.NewEncoder(pipe), calls: map[int]*call{}}
}

// serve runs the guest until upsim closes the pipe.
func (b *bubble) serve(run Run) {
	var first wire.Order
	if err := b.orders.Decode(&first); err != nil || first.Start == nil {
		return
	}
	if b.start = *first.Start; b.start.Version != wire.Version {
		b.giveUp(fmt.Sprintf("it speaks version %d of the protocol, and this upsim version %d: take sim/guest and upsim from one release", wire.Version, b.start.Version))
		return
	}
	name, over := make(chan string, 1), make(chan struct{})
	defer close(over)
	go b.watch(name, over)

	defer func() {
		// Goroutines that never end, such as klog's flusher, are left behind.
		if value := recover(); value != nil && !strings.HasPrefix(fmt.Sprint(value), "deadlock: main bubble goroutine has exited") {
			panic(value)
		}
	}()
	synctest.Test(new(testing.T), func(*testing.T) {
		name <- bubbleName()
		b.drive(run, first.Now)
	})
}

// drive is the bubble's main goroutine. It reports whenever the others are all
// blocked and have something to say, or have had the time that they were allowed.
func (b *bubble) drive(run Run, now time.Duration) {
	b.stirred = make(chan struct{}, 1)
	time.Sleep(now - b.now())
	reseed(b.start.Seed)

	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.WithValue(context.Background(), bubbleKey{}, b))
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		b.enter(ctx, run)
	}()

	alarm := time.NewTimer(windUp)
	for alarm.Stop(); !b.dead.Load(); {
		settle()
		b.steps.Add(1)
		next := b.nextCheck()
		if b.now() >= b.until || next > b.until || b.hasNews() {
			b.talk.Lock()
			b.turn(true)
			b.talk.Unlock()
			continue
		}
		alarm.Reset(next - b.now())
		select {
		case <-alarm.C:
		case <-b.stirred:
		}
		alarm.Stop()
	}
	select {
	case <-returned:
	case <-time.After(windUp):
	}
}

func (b *bubble) enter(ctx context.Context, run Run) {
	var err error
	defer func() {
		value := recover()
		if value != nil {
			_, _ = Log(ctx).Write(debug.Stack()) // The report has the panic without it.
		}
		b.lock.Lock()
		b.report.Ended = true
		if value != nil {
			b.report.Panic = fmt.Sprint(value)
		} else if err != nil {
			b.report.Error = err.Error()
		}
		b.lock.Unlock()
		b.stir()
	}()
	err = run(ctx, (*transport)(b))
}

func (b *bubble) now() time.Duration { return time.Since(b.start.Origin) }

func (b *bubble) stir() {
	select {
	case b.stirred <- struct{}{}:
	default:
	}
}

// nextCheck is the next time at which the guest may have something to report without stirring.
func (b *bubble) nextCheck() time.Duration {
	switch at, set := nextTimer(); {
	case set:
		return at.Sub(b.start.Origin)
	case exact:
		return wire.Never
	case b.output != nil:
		return min(b.until, b.now()+logPeriod)
	}
	return b.until
}

func (b *bubble) hasNews() bool {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.checkOutput()
	r := &b.report
	return len(r.Requests) > 0 || len(r.Log) > 0 || r.Logged || r.Ended
}

func (b *bubble) checkOutput() {
	if b.output == nil || b.report.Logged {
		return
	}
	if size, err := b.output.Seek(0, io.SeekCurrent); err == nil && size != b.logged {
		b.logged, b.report.Logged = size, true
	}
}

// turn sends a report, and carries out the next order. The caller holds talk.
func (b *bubble) turn(idle bool) {
	b.lock.Lock()
	b.checkOutput()
	report := b.report
	b.report = wire.Report{}
	b.lock.Unlock()
	if report.Now = b.now(); idle && exact {
		report.Wake = b.nextCheck()
	}

	var order wire.Order
	if b.reports.Encode(report) != nil || b.orders.Decode(&order) != nil {
		b.die()
		return
	}
	b.steps.Add(1)
	// A guest is behind only if it has said that it has no timer before this.
	time.Sleep(order.Now - b.now())
	b.turns++
	reseed(b.start.Seed + b.turns)

	b.until = order.Until
	if order.Reply != nil {
		b.deliver(*order.Reply)
	}
	if order.Stop {
		b.cancel()
	}
}

func (b *bubble) die() {
	if b.abandoned != nil {
		b.abandoned()
	}
	b.dead.Store(true)
	b.cancel()
	b.lock.Lock()
	defer b.lock.Unlock()
	for _, c := range b.calls {
		c.signal()
	}
}

// giveUp tells upsim why the guest cannot run.
func (b *bubble) giveUp(why string) {
	_ = b.reports.Encode(wire.Report{Unfit: why}) // If upsim is gone, nobody is left to tell.
}
