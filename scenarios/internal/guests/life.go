package guests

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/scenarios/internal/guests/child"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
	"github.com/upsim/upsim/sim"
)

const (
	// excuseTime is how long after the API has failed a guest its end is put down to that.
	excuseTime = 3 * time.Minute

	mostLines      = 100_000
	mostLineLength = 1000
)

// life is one process of a guest.
type life struct {
	slot  *slot
	guest *guest
	// parent is the guest's actor when this life began. A restart kills that.
	parent, actor *sim.Actor
	child         *child.Child
	api           *cluster.Connection
	born          time.Duration

	// clock is the guest's own, and wake the earliest time at which it may act by itself.
	clock, wake time.Duration
	// report has yet to be acted on, at the guest's time.
	report wire.Report
	turn   *sim.Timer
	// cause is the last thing that the guest has heard of.
	cause sim.EventID

	requests []request
	watches  []*watch
	// stopping is set once its pod is, and mustStop until the guest has been told.
	stopping, mustStop bool

	failedByAPI bool
	lastFailure time.Duration
	// unfinished is the start of a line of its log.
	unfinished string
}

// begin starts a life.
func (s *slot) begin() (err error) {
	h, g := s.host, s.guest
	kernel := h.Kernel
	l := &life{slot: s, guest: g, parent: g.actor, actor: kernel.NewActor(g.Name), born: kernel.Elapsed(), cause: kernel.Cause()}
	start := &wire.Start{Version: wire.Version, Origin: kernel.Now().Add(-l.born), Seed: l.actor.Rand().Uint64()}
	namespace, account, _ := strings.Cut(g.ServiceAccount, "/")
	if s.pod != nil {
		start.Pod = g.describe(s.pod, h.Cluster.View())
		namespace, account = start.Pod.Namespace, start.Pod.ServiceAccount
	}
	if account == "" {
		l.api = h.Cluster.Connect(l.actor)
	} else {
		l.api = h.Cluster.ConnectAs(l.actor, namespace, account)
	}
	if g.Func != nil {
		l.child, err = child.StartFunc(g.Func)
	} else {
		// Generators that are seeded with this date must differ from life to life.
		date := kernel.Now().Add(-time.Second + time.Duration(start.Seed%uint64(time.Second/2)))
		l.child, err = g.program.Start(g.Args, cmp.Or(namespace, "default"), date)
	}
	if err != nil {
		return err
	}
	s.life, h.lives = l, append(h.lives, l)
	l.exchange(wire.Order{Start: start, Now: l.born})
	l.stir()
	return nil
}

func (l *life) alive() bool {
	return l.parent.Alive() && l.slot.containers() != cluster.ContainersDown
}

// resting reports whether the guest waits for time to pass.
func (l *life) resting() bool { return !l.turn.Pending() }

func (l *life) kill() {
	h := l.slot.host
	l.child.Kill()
	l.actor.Kill()
	for _, w := range l.watches {
		w.close()
	}
	l.slot.life, h.lives = nil, slices.DeleteFunc(h.lives, func(other *life) bool { return other == l })
}

func (l *life) exchange(order wire.Order) {
	l.report = l.child.Exchange(order)
	if l.report.Now == 0 && order.Until > 0 {
		// It died on the way, no sooner than this.
		l.report.Now = l.wake
	}
	l.clock = max(l.clock, order.Now, l.report.Now)
	l.wake = max(l.report.Wake, l.clock+1)
}

// runUntil lets time pass for a resting guest. It returns when the guest has something to say, if it has.
func (l *life) runUntil(until time.Duration) time.Duration {
	l.exchange(wire.Order{Until: until})
	if r := l.report; len(r.Requests)+len(r.Dropped)+len(r.Log) == 0 && !r.Ended && r.Unfit == "" {
		return wire.Never
	}
	l.stir()
	return l.clock
}

// stir gives the guest a turn, as soon as the kernel has caught up with its clock.
func (l *life) stir() {
	if l.resting() {
		l.turn = l.actor.After(l.clock-l.actor.Kernel().Elapsed(), l.takeTurn)
	}
}

// takeTurn acts on the guest's last report, and passes it one thing that is waiting.
func (l *life) takeTurn() {
	if !l.alive() {
		return
	}
	kernel, report := l.actor.Kernel(), l.report
	l.report = wire.Report{}
	kernel.Because(l.cause)
	l.log(report.Log, report.Ended)
	switch {
	case report.Unfit != "":
		l.kill()
		l.slot.done = true
		l.slot.host.abort(l.guest, errors.New("it cannot run in virtual time: "+report.Unfit))
		return
	case report.Ended:
		l.kill()
		l.slot.ended(l, report)
		return
	}
	l.accept(report)

	order := wire.Order{Now: kernel.Elapsed(), Stop: l.mustStop}
	if l.mustStop = false; !order.Stop {
		if order.Reply = l.nextReply(); order.Reply == nil {
			return
		}
	}
	// A restart may have struck inside the request.
	if l.alive() {
		l.exchange(order)
		l.stir()
	}
}

func (l *life) log(text []byte, last bool) {
	if len(text) == 0 && !last {
		return
	}
	lines := strings.Split(l.unfinished+string(text), "\n")
	if l.unfinished = ""; !last {
		lines, l.unfinished = lines[:len(lines)-1], shortened(lines[len(lines)-1])
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line == "" || l.guest.lines > mostLines {
			continue
		}
		if l.guest.lines++; l.guest.lines > mostLines {
			line = "upsim: the trace has no room for more of this log"
		}
		l.actor.Kernel().Record(sim.Event{Verb: verbs.Logged, Key: l.slot.key(), Note: shortened(line)})
	}
}

// shortened returns a copy, so that the trace does not keep all that was logged with the line.
func shortened(line string) string {
	return strings.Clone(strings.ToValidUTF8(line[:min(len(line), mostLineLength)], ""))
}
