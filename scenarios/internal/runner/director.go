package runner

import (
	"errors"
	"slices"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/expr"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// setupCalm outlasts the start of a pod with a volume, by the default timings.
const setupCalm = 90 * time.Second

// director is the administrator, who takes the steps one after another.
type director struct {
	actor *sim.Actor
	// next is the index of the step that is being waited for or taken.
	next int
	done bool
	// awaitsUpdate is set while it can go on only if the tools succeed.
	awaitsUpdate bool
	// origin is what a step's "at" counts from.
	origin time.Duration
	// onRequest is set while a step waits for a request.
	onRequest func(kube.Exchange)
}

func (d *director) finished() bool { return d.done || !d.actor.Alive() }

func (r *run) startDirector() {
	d := &r.director
	d.actor = r.kernel.NewActor("admin").As(role.Admin)
	r.cluster.Observe(func(exchange kube.Exchange) {
		if d.onRequest != nil {
			d.onRequest(exchange)
		}
	})
	d.actor.Go(func() {
		r.awaitSettled()
		steps := r.scenario.Steps
		for first := firstJudged(steps); d.next < len(steps); d.next++ {
			if err := r.direct(steps[d.next], d.next == first); err != nil {
				r.abort(format.StepField(r.scenario, d.next), err)
				return
			}
		}
		r.handOver()
		d.done = true
		r.changed.Notify()
	})
}

// firstJudged is the step before which the invariants start: the first update
// or, if there is none, the first step after the install.
func firstJudged(steps []format.Step) int {
	if update := slices.IndexFunc(steps, format.Updates); update >= 0 {
		return update
	}
	return slices.IndexFunc(steps, func(step format.Step) bool { return step.Install != "" }) + 1
}

// awaitSettled lets what was just set up come to rest.
func (r *run) awaitSettled() {
	timings := r.scenario.Cluster.Timings
	r.progress.AwaitCalm(setupCalm + timings.PodStart.Max + timings.VolumeAttach.Max)
	r.director.origin = r.kernel.Elapsed()
}

func (r *run) direct(step format.Step, judged bool) error {
	r.kernel.Because(0)
	if judged && len(r.options.edits) > 0 {
		if err := r.makeEdits(); err != nil {
			return err
		}
	}
	if judged && !format.Updates(step) {
		r.handOver()
	}
	for r.director.awaitsUpdate = step.AfterUpdate; step.AfterUpdate && r.standing() != invariant.Completed; {
		r.changed.Wait(r.kernel, sim.Forever)
	}
	r.director.awaitsUpdate = step.Install != ""
	r.sleep(r.director.origin + time.Duration(step.At) - r.kernel.Elapsed())

	deadline := sim.Forever
	if step.AtLatest > 0 {
		deadline = r.kernel.Elapsed() + time.Duration(step.AtLatest)
		r.progress.Expect(time.Duration(step.AtLatest))
	}
	if step.When != "" {
		if err := r.awaitCondition(step.When, deadline); err != nil {
			return err
		}
	}
	if step.AfterRequest != nil {
		// A restart must strike between two writes of one sync, before this task could wake.
		if step.Fault != nil && step.Fault.Type == faults.Restart && step.After == 0 {
			var err error
			if r.awaitRequest(*step.AfterRequest, deadline, func() { err = r.take(step) }) {
				return err
			}
		} else {
			r.awaitRequest(*step.AfterRequest, deadline, func() {})
		}
	}
	r.sleep(time.Duration(step.After))
	if judged {
		r.handOver()
	}
	return r.take(step)
}

func (r *run) sleep(length time.Duration) {
	if length > 0 {
		r.progress.Expect(length)
		r.kernel.Sleep(length)
	}
}

// await waits for a signal until an elapsed time, which may be Forever.
func (r *run) await(signal *sim.Signal, deadline time.Duration) {
	if deadline != sim.Forever {
		deadline = max(deadline-r.kernel.Elapsed(), 0)
	}
	signal.Wait(r.kernel, deadline)
}

func (r *run) awaitCondition(source string, deadline time.Duration) error {
	condition, err := expr.Compile(source)
	if err != nil {
		return err
	}
	var over bool
	var signal sim.Signal
	stop := condition.Watch(r.view, func(holds bool, failure error) {
		if !over && !errors.Is(failure, expr.ErrMissing) && (holds || failure != nil) {
			over, err = true, failure
			signal.Notify()
		}
	})
	defer stop()
	if !over {
		r.await(&signal, deadline)
	}
	return err
}

// awaitRequest calls then inside the request, and reports whether that came in time.
func (r *run) awaitRequest(match format.RequestMatch, deadline time.Duration, then func()) bool {
	var signal sim.Signal
	left := max(match.Count, 1)
	match.Actor = r.inPlaceOf(match.Actor)
	r.director.onRequest = func(exchange kube.Exchange) {
		if !fits(match.Actor, exchange.Event.Actor) || !fits(match.Verb, string(exchange.Verb)) || !fits(match.Kind, exchange.Kind.Kind) {
			return
		}
		if left--; left == 0 {
			r.director.onRequest = nil
			then()
			signal.Notify()
		}
	}
	r.await(&signal, deadline)
	r.director.onRequest = nil
	return left == 0
}

// fits reports whether a value is the one wanted. Wanting "" takes any.
func fits(wanted, value string) bool { return wanted == "" || wanted == value }
