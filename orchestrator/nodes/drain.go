package nodes

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// The timers of a drain.
const (
	evictionRetry  = 5 * time.Second
	attemptTimeout = 90 * time.Second
	shortPause     = time.Minute
	longPause      = 5 * time.Minute
	longPauseAfter = 10 * time.Minute
	degradedAfter  = time.Hour
)

// nodeDrain empties a node, for as long as that stays cordoned.
type nodeDrain struct {
	*update
	evictor drain.Evictor
	started sim.EventID
	// cutoff is the last second whose pods the current attempt answers for. Those
	// that take the place of evicted ones are younger.
	cutoff time.Time
	// currentAt is the time from which lists are known to show every pod that was
	// bound before the cordon.
	currentAt time.Duration
	complete  bool
	reported  string
}

func (u *update) newDrain() *nodeDrain {
	u.cause = u.targeted
	d := &nodeDrain{update: u, started: u.record(verbs.DrainStarted, ""), currentAt: u.kernel.Elapsed() + maxLag}
	d.evictor = drain.Evictor{
		Tracker: u.drains, Cause: d.started, Send: u.Seams.Evict, Retry: drain.Every(evictionRetry), Holds: d.holds, Wake: &u.m.changed,
		// It was there after the cordon, so a cache that lacks it is past the cordon.
		OnLeft: func() { d.currentAt = 0 },
	}
	u.cause = d.started
	return d
}

// run makes one attempt and reports whether the node is drained. If not, it
// returns when it is time for the next. Once the node has been drained it only
// looks for pods that have come since.
func (d *nodeDrain) run() bool {
	if !d.complete {
		// Creation times have whole seconds, so a new one must begin.
		d.cutoff = d.kernel.Now().Truncate(time.Second)
		d.kernel.Sleep(time.Second)
	}
	err := d.attempt()
	if errors.Is(err, drain.ErrInterrupted) {
		return false
	}
	if err = d.Seams.Judge(err); err != nil {
		d.complete = false
		d.fail(err)
		return false
	}
	if !d.complete {
		d.cause = d.started
		d.complete, d.cause = true, d.record(verbs.Drained, "")
	}
	return true
}

func (d *nodeDrain) holds() bool { return d.wanted() && d.m.cordoned }

// pause waits until an elapsed time, unless the drain is interrupted.
func (d *nodeDrain) pause(until time.Duration) {
	for d.holds() && d.kernel.Elapsed() < until {
		d.await(until - d.kernel.Elapsed())
	}
}

// fail reports a drain that has gone on too long, and waits. Nothing is forced.
func (d *nodeDrain) fail(err error) {
	startedAt, _ := annotatedTime(d.m.node, drainStarted)
	age, pause := d.kernel.Now().Sub(startedAt), shortPause
	if age > longPauseAfter {
		pause = longPause
	}
	until := d.kernel.Elapsed() + pause
	if age > degradedAfter {
		message := fmt.Sprintf("failed to drain node %s after 1 hour: %v", d.m.node.Name, err)
		if d.cause = d.started; message != d.reported {
			d.reported = message
			d.record(verbs.FailedToDrain, err.Error())
		}
		for d.holds() && d.m.reason != message && d.kernel.Elapsed() < until {
			d.save(d.m, "degraded: the drain has taken over an hour", func(node *corev1.Node) {
				node.Annotations[state], node.Annotations[reason] = stateDegraded, message
			})
		}
	}
	d.pause(until)
}

// attempt evicts the node's pods, and lists them again until no more show.
func (d *nodeDrain) attempt() error {
	deadline := d.kernel.Elapsed() + attemptTimeout
	for d.holds() {
		pods, err := d.drains.Pods(d.m.node.Name, d.stays)
		switch {
		case err != nil:
			return fmt.Errorf("cannot list its pods: %w", err)
		case len(pods) > 0:
			if err := d.evictor.Remove(pods, deadline); err != nil {
				return err
			}
		case d.kernel.Elapsed() < d.currentAt:
			d.pause(d.currentAt)
		default:
			return nil
		}
	}
	return drain.ErrInterrupted
}
