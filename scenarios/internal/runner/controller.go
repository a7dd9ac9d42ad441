package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/manager"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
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
	// when each node that got the UpdateAnnotation has been rebooted with the
	// RebootAnnotation, and is Ready and uncordoned.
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

// controller is one of the user's, in one run.
type controller struct {
	Controller
	process *process.Process
	sources []manager.Source
}

func (r *run) userCode() update.UserCode {
	return update.UserCode{
		Runs:                 r.served() || len(r.options.Controllers)+len(r.options.Guests) > 0,
		ReplacesNodeStrategy: r.served() || r.replacing(false, true) != "",
		MayStop:              r.served() && !r.serving.mustFinish,
	}
}

// startUserCode checks the user's controllers, and starts those that run from the beginning.
func (r *run) startUserCode() error {
	for _, each := range r.options.Controllers {
		c := &controller{Controller: each}
		if err := r.admit(c); err != nil {
			return fmt.Errorf("controller %q: %w", c.Name, err)
		}
		c.process = r.processes.Add(process.New(r.kernel, c.Name, role.Updater))
		r.controllers = append(r.controllers, c)
		r.startOrHold(c.ReplacesOrchestrator, func() { r.startController(c) })
	}
	if err := r.addGuests(); err != nil {
		return err
	}
	if r.userCode().Runs {
		r.machines.InferDrains()
	}
	return nil
}

// nameTaken reports whether another actor has, or may come to have, a name.
func (r *run) nameTaken(name string) bool {
	return name == "" || r.kernel.RoleOf(name) != "" || strings.HasPrefix(name, role.OperatorPrefix)
}

func (r *run) admit(c *controller) error {
	switch {
	case r.nameTaken(c.Name):
		return errors.New("it needs a name that no other part of the cluster has")
	case c.New == nil:
		return errors.New("it needs a constructor, New")
	case len(c.Watches) == 0:
		return errors.New("it watches nothing, so it would never run")
	}
	c.Scheme = cmp.Or(c.Scheme, scheme.Scheme)
	for i, watch := range c.Watches {
		if watch.Object == nil {
			return fmt.Errorf("watch %d has no Object", i)
		}
		kind, err := apiutil.GVKForObject(watch.Object, c.Scheme)
		if err != nil {
			return fmt.Errorf("watch %d: %w", i, err)
		}
		c.sources = append(c.sources, manager.Source{Kind: kind, Object: watch.Object, Predicate: watch.Predicate, Map: watch.Map})
	}
	return nil
}

// startOrHold starts the user's code now, or keeps it for the first update if it replaces the updater.
func (r *run) startOrHold(replacesUpdater bool, start func()) {
	if replacesUpdater {
		r.successors = append(r.successors, start)
	} else {
		start()
	}
}

func (r *run) startController(c *controller) {
	c.process.Start(func(actor *sim.Actor) {
		connection := r.cluster.Connect(actor)
		api, err := connection.Client(c.Scheme)
		if err != nil {
			r.abort("", fmt.Errorf("controller %q: %w", c.Name, err))
			return
		}
		manager.Start(actor, connection.View(), api, c.sources, func() reconcile.Reconciler { return c.New(api, manager.Clock(r.kernel)) })
	})
}

// replacing names the first of the user's controllers and guests that replaces the updater, or the node strategy.
func (r *run) replacing(updater, nodes bool) string {
	for _, c := range r.options.Controllers {
		if updater && c.ReplacesOrchestrator || nodes && c.ReplacesPools {
			return c.Name
		}
	}
	for _, g := range r.options.Guests {
		if updater && g.ReplacesOrchestrator || nodes && g.ReplacesPools {
			return g.Name
		}
	}
	return ""
}

// inPlaceOf returns the name of whatever replaces an actor, or else the actor's.
func (r *run) inPlaceOf(actor string) string {
	actor = r.ownName(actor)
	updater, nodes := actor == r.updater.Actor(), actor != "" && actor == r.nodes.Actor()
	if r.served() && r.monitor != nil && (updater || nodes) {
		return cluster.OutsideActor
	}
	return cmp.Or(r.replacing(updater, nodes), actor)
}
