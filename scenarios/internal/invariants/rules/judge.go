// Package rules holds upsim's own orchestrator and node pools to every rule of
// their manual: each write, each status and each timer.
//
// The other invariants ask only what any updater owes, so they let a mistake pass
// that does no harm in the run at hand. These checks work out from the cluster
// what must happen next, and share no code with what they judge. What depends on
// a process's view or timing is judged only while no fault can have changed that.
package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// Input is the run, from before its first step.
type Input struct {
	Kernel *sim.Kernel
	// View must not lag.
	View    kube.View
	Observe func(func(kube.Exchange))
	// Follow registers a function to be called with each event of the trace.
	Follow func(func(sim.Event))
	// Faults returns those in force.
	Faults func() []faults.Active
	// Actor is the process that is judged.
	Actor string
}

// Judge follows one process, and keeps what it finds.
type Judge struct {
	Input
	timers   *sim.Actor
	findings []invariants.Finding

	// up is set while the process runs, and started is when it last began to.
	up      bool
	started time.Duration
	// outages counts the API outages in force. The others say until when a fault
	// could fail the process's requests, and until when it could hide the truth from it.
	outages                 int
	disturbedTo, deceivedTo time.Duration
}

// never is before any run.
const never = -1000 * time.Hour

// newJudge calls restart when a life of the process begins or ends, and onEvent with its other events.
func newJudge(in Input, restart func(), onEvent func(sim.Event)) *Judge {
	j := &Judge{Input: in, timers: in.Kernel.NewActor("rules"), disturbedTo: never, deceivedTo: never}
	in.Follow(func(event sim.Event) {
		switch {
		case event.Actor == faults.Actor:
			j.noteFault(event)
		case event.Actor != in.Actor || event.Code != 0:
		case event.Verb == verbs.Started || event.Verb == verbs.Stopped:
			j.up, j.started = event.Verb == verbs.Started, event.At
			restart()
		case j.up: // one that is stopped in the middle of a step still ends it
			onEvent(event)
		}
	})
	return j
}

// ReportTo hands the findings over at the end of the run. A nil judge has none.
func (j *Judge) ReportTo(monitor *invariants.Monitor) {
	if j == nil {
		return
	}
	c := monitor.Checker(invariants.FollowsRules)
	c.AtEnd(func() {
		j.timers.Kill()
		c.Checked(j.Actor)
		for _, finding := range j.findings {
			c.Report(finding)
		}
	})
}

// require reports a broken rule, unless it holds.
func (j *Judge) require(holds bool, subject sim.Key, format string, values ...any) {
	if holds {
		return
	}
	j.findings = append(j.findings, invariants.Finding{
		Subject: subject.String(), Topic: format, Message: fmt.Sprintf(format, values...), Since: new(j.now()),
		Causes: []sim.EventID{sim.EventID(j.Kernel.Trace().Len())},
		Advice: "This is a bug in upsim's " + j.Actor + ", or in the check of its rules.",
	})
}

func (j *Judge) now() time.Duration { return j.Kernel.Elapsed() }

// date is now, as objects keep it.
func (j *Judge) date() time.Time { return j.Kernel.Now().Truncate(time.Second) }

func (j *Judge) get(key sim.Key) kube.Object {
	return j.View.Get(invariants.KindOf(key), key.Namespace, key.Name)
}

// causeOf returns the event that another follows from, which is empty if there is none.
func (j *Judge) causeOf(event sim.Event) sim.Event {
	if event.Cause == 0 {
		return sim.Event{}
	}
	return j.Kernel.Trace().Event(event.Cause)
}

func (j *Judge) noteFault(event sim.Event) {
	j.noteFaultsInForce()
	if event.Key.Name != string(faults.APIOutage) {
		return
	}
	// The reboot of a lone control-plane node is an outage too, and shows only in the trace.
	if event.Verb == faults.Started {
		j.outages++
	} else {
		j.outages--
	}
}

func (j *Judge) noteFaultsInForce() {
	if j.outages > 0 {
		j.deceivedTo = max(j.deceivedTo, j.now())
	}
	for _, fault := range j.Faults() {
		switch until := j.now() + time.Duration(fault.Delay); {
		case !faults.Has(fault.Type, faults.Blinds) || fault.Type == faults.Restart || fault.Actor != "" && fault.Actor != j.Actor:
		case faults.Has(fault.Type, faults.Lags):
			j.deceivedTo = max(j.deceivedTo, until)
		default:
			j.disturbedTo = max(j.disturbedTo, until)
		}
	}
}

// seesSince reports whether the process has read the truth since then.
func (j *Judge) seesSince(then time.Duration) bool {
	j.noteFaultsInForce()
	return j.up && j.deceivedTo < then
}

// calmSince reports whether, besides, no fault has failed a write of it.
func (j *Judge) calmSince(then time.Duration) bool { return j.seesSince(then) && j.disturbedTo < then }

// atRest runs a check once nothing has changed for a while, and the retries after any fault are over.
type atRest struct {
	judge        *Judge
	quiet, retry time.Duration
	check        func()
	timer        *sim.Timer
}

func (r *atRest) changed() { r.after(r.quiet) }

func (r *atRest) after(delay time.Duration) {
	r.timer.Stop()
	r.timer = r.judge.timers.After(delay, func() {
		if r.judge.calmSince(r.judge.now() - r.retry) {
			r.check()
		} else if r.judge.up {
			r.after(r.retry)
		}
	})
}

func isStatus(verb kube.Verb) bool { return verb == kube.UpdateStatus || verb == kube.PatchStatus }

// parsed reads a custom resource. What a malformed one has of the right type is all there is to go by.
func parsed[T any](object kube.Object) *T {
	content, ok := object.(*unstructured.Unstructured)
	if !ok {
		return new(T)
	}
	typed, _ := convert.From[T](content)
	return typed
}

// lacks returns the first of some words that a message does not have.
func lacks(message string, words ...string) string {
	if at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(message, word) }); at >= 0 {
		return words[at]
	}
	return ""
}
