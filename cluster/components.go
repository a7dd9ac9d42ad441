package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/controllers/aggregation"
	"github.com/upsim/upsim/cluster/internal/controllers/daemonset"
	"github.com/upsim/upsim/cluster/internal/controllers/deployment"
	"github.com/upsim/upsim/cluster/internal/controllers/disruption"
	"github.com/upsim/upsim/cluster/internal/controllers/endpoints"
	"github.com/upsim/upsim/cluster/internal/controllers/garbage"
	"github.com/upsim/upsim/cluster/internal/controllers/job"
	"github.com/upsim/upsim/cluster/internal/controllers/namespace"
	"github.com/upsim/upsim/cluster/internal/controllers/replicaset"
	"github.com/upsim/upsim/cluster/internal/controllers/statefulset"
	"github.com/upsim/upsim/cluster/internal/nodelifecycle"
	"github.com/upsim/upsim/cluster/internal/scheduler"
	"github.com/upsim/upsim/cluster/internal/volumes"
	"github.com/upsim/upsim/sim"
)

// components are the processes of the control plane that can be restarted.
type components []*component

type component struct {
	name  string
	start func(*control.Env)
	actor *sim.Actor
	// comeback is pending while the component is down, which it is until backAt.
	comeback *sim.Timer
	backAt   time.Duration
	// suspended is set while another program does its work.
	suspended bool
}

func (c *Cluster) startComponents() {
	c.components = components{
		{name: "scheduler", start: scheduler.Start},
		{name: "node-controller", start: nodelifecycle.Start},
		{name: "volume-controller", start: volumes.Start},
		{name: "deployment-controller", start: deployment.Start},
		{name: "replicaset-controller", start: replicaset.Start},
		{name: "statefulset-controller", start: statefulset.Start},
		{name: "daemonset-controller", start: daemonset.Start},
		{name: "job-controller", start: job.Start},
		{name: "disruption-controller", start: disruption.Start},
		{name: "endpoints-controller", start: endpoints.Start},
		{name: "garbage-collector", start: garbage.NewGraveyard(c.View()).Start},
		{name: "namespace-controller", start: namespace.Start},
		{name: "clusterrole-aggregator", start: aggregation.Start},
	}
	for _, each := range c.components {
		c.launch(each)
	}
}

func (c *Cluster) launch(each *component) {
	env := c.newEnv(each.name)
	each.actor, env.Live = env.Actor, c.View()
	each.start(env)
}

// Components names the processes that [Cluster.Restart] takes. These are also
// their names as actors, in the trace and in faults.
func (c *Cluster) Components() []string {
	names := make([]string, len(c.components))
	for i, each := range c.components {
		names[i] = each.name
	}
	return names
}

// Restart stops a component, which loses all that it kept in memory, and starts
// it again after the downtime. One that is down already stays down for at least
// that long. The trace has the events Stopped and Started.
func (c *Cluster) Restart(name string, downtime time.Duration) error {
	down, err := c.component("restart", name)
	if err != nil {
		return err
	}
	k := c.kernel
	if down.comeback.Pending() && down.backAt >= k.Elapsed()+downtime {
		return nil
	}
	down.actor.Kill()
	down.comeback.Stop()
	defer k.Because(k.Because(k.Record(sim.Event{Actor: name, Verb: "Stopped", Note: "down for " + downtime.String()})))
	down.backAt = k.Elapsed() + downtime
	down.comeback = k.NewActor(name).After(downtime, func() {
		k.Because(k.Record(sim.Event{Verb: "Started"}))
		c.launch(down)
	})
	return nil
}

// Suspend stops a component until it is resumed, so that another program can do
// its work. It cannot be restarted meanwhile.
func (c *Cluster) Suspend(name string) (resume func(), err error) {
	down, err := c.component("suspend", name)
	if err != nil {
		return nil, err
	}
	down.actor.Kill()
	down.comeback.Stop()
	down.suspended = true
	return func() {
		if down.suspended {
			down.suspended = false
			c.launch(down)
		}
	}, nil
}

func (c *Cluster) component(verb, name string) (*component, error) {
	at := slices.Index(c.Components(), name)
	if at < 0 {
		return nil, fmt.Errorf("cannot %s %q: the components that run are [%s]", verb, name, strings.Join(c.Components(), ", "))
	}
	if c.components[at].suspended {
		return nil, fmt.Errorf("cannot %s %q: another program does its work", verb, name)
	}
	return c.components[at], nil
}
