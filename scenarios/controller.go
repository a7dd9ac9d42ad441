package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/manager"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/sim"
)

// The annotations of a node through which your own code updates it.
const (
	// UpdateAnnotation is put on each node that needs a reboot to take an update,
	// where the node pools are replaced. It goes when the node is back from one.
	UpdateAnnotation = openshift.UpdateAnnotation
	// RebootAnnotation, with any value, reboots a node. It goes when the node is Ready again.
	RebootAnnotation = openshift.RebootAnnotation
)

// Controller is a controller-runtime Reconciler of your own, to run in the
// simulated cluster. It must start no goroutine, take its time only from the
// given clock, use no global randomness or state, and not write in the order
// of a map. To check that, [Run] runs a scenario twice if it has controllers.
type Controller struct {
	// Name is what faults and the trace call it.
	Name string
	// Scheme has the types that it uses. The default is client-go's.
	Scheme  *runtime.Scheme
	Watches []Watch
	// New is called at each start and restart. The client reads through a cache,
	// which a stale-cache fault makes lag. The clock can sleep, but has no timers.
	New func(client.Client, clock.Clock) reconcile.Reconciler

	// ReplacesPools leaves the update of nodes to this controller. That is done
	// when each node that got the [UpdateAnnotation] has been rebooted with the
	// [RebootAnnotation], and is Ready and uncordoned.
	ReplacesPools bool
	// ReplacesOrchestrator leaves the applying of releases to this controller,
	// from the first update on. It finds the request in the ClusterVersion's
	// spec.desiredUpdate, and answers in status.desired and status.history.
	ReplacesOrchestrator bool
}

// Watch makes the changes to one kind of object wake a [Controller].
type Watch struct {
	// Object is an empty object of that kind.
	Object client.Object
	// Predicate, if set, picks the changes that count.
	Predicate predicate.Predicate
	// Map, if set, says what to reconcile. The default is the object itself.
	Map func(context.Context, client.Client, client.Object) []reconcile.Request
}

// guest is a controller of the user's, in one run.
type guest struct {
	Controller
	process process
	sources []manager.Source
}

// admitControllers checks the user's controllers.
func (r *run) admitControllers() error {
	for _, controller := range r.options.Controllers {
		g := &guest{Controller: controller, process: process{name: controller.Name}}
		if err := r.admit(g); err != nil {
			return fmt.Errorf("controller %q: %w", controller.Name, err)
		}
		r.guests = append(r.guests, g)
	}
	return nil
}

func (r *run) admit(g *guest) error {
	taken := g.Name == orchestratorActor || g.Name == poolsActor || invariants.Reserved(g.Name) ||
		slices.ContainsFunc(r.guests, func(other *guest) bool { return other.Name == g.Name })
	switch {
	case g.Name == "" || taken:
		return errors.New("it needs a name that no other part of the cluster has")
	case g.New == nil:
		return errors.New("it needs a constructor, New")
	case len(g.Watches) == 0:
		return errors.New("it watches nothing, so it would never run")
	}
	g.Scheme = cmp.Or(g.Scheme, scheme.Scheme)
	for i, watch := range g.Watches {
		if watch.Object == nil {
			return fmt.Errorf("watch %d has no Object", i)
		}
		kind, err := apiutil.GVKForObject(watch.Object, g.Scheme)
		if err != nil {
			return fmt.Errorf("watch %d: %w", i, err)
		}
		g.sources = append(g.sources, manager.Source{Kind: kind, Object: watch.Object, Predicate: watch.Predicate, Map: watch.Map})
	}
	return nil
}

// startControllers starts those that replace the orchestrator, or the others.
func (r *run) startControllers(replacingOrchestrator bool) {
	for _, g := range r.guests {
		if g.ReplacesOrchestrator != replacingOrchestrator {
			continue
		}
		g.process.begin(r.kernel, func(actor *sim.Actor) {
			connection := r.cluster.Connect(actor)
			c, err := connection.Client(g.Scheme)
			if err != nil {
				r.abort("", fmt.Errorf("controller %q: %w", g.Name, err))
				return
			}
			manager.Start(actor, connection.View(), c, g.sources, func() reconcile.Reconciler { return g.New(c, manager.Clock(r.kernel)) })
		})
	}
}

// inPlaceOf returns the name of whatever replaces an actor, or else the actor's.
func (r *run) inPlaceOf(actor string) string {
	if r.served() && r.panel != nil && (actor == orchestratorActor || actor == poolsActor) {
		return cluster.OutsideActor
	}
	for _, g := range r.guests {
		if actor == orchestratorActor && g.ReplacesOrchestrator || actor == poolsActor && g.ReplacesPools {
			return g.Name
		}
	}
	return actor
}

// checkRepeats runs the scenario again, unobserved, and compares the traces.
func (r *run) checkRepeats() error {
	again := &run{scenario: r.scenario, options: r.options, input: r.input}
	again.options.OnEvent, again.options.OnRequest, again.options.Invariants = nil, nil, nil
	if err := again.prepare(); err != nil {
		return err
	}
	if err := again.simulate(); err != nil || again.result.TraceDigest == r.result.TraceDigest {
		return err
	}
	first, second := r.result.Trace, again.result.Trace
	line := func(trace *sim.Trace, id sim.EventID) string {
		if int(id) > trace.Len() {
			return "nothing"
		}
		event := trace.Event(id)
		event.Note = ""
		return event.String()
	}
	id := sim.EventID(1)
	for int(id) <= min(first.Len(), second.Len()) && line(first, id) == line(second, id) && first.Event(id).At == second.Event(id).At {
		id++
	}
	return fmt.Errorf("the run does not repeat: with seed %d, event %d was\n  %s\nand the second time\n  %s\n%s", r.scenario.Seed, id, line(first, id), line(second, id),
		"Look in "+strings.Join(r.guestNames(), ", ")+" for a goroutine, the wall clock, global randomness, the order of a map, or state that outlives New.")
}

// guestNames are those of the actors that are not ours.
func (r *run) guestNames() (names []string) {
	if r.served() && r.panel != nil {
		return []string{cluster.OutsideActor}
	}
	for _, g := range r.guests {
		names = append(names, g.Name)
	}
	return names
}
