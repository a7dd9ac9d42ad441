package cluster

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/controllers/aggregation"
	"github.com/upsim/upsim/cluster/internal/controllers/autoscaler"
	"github.com/upsim/upsim/cluster/internal/controllers/cronjob"
	"github.com/upsim/upsim/cluster/internal/controllers/daemonset"
	"github.com/upsim/upsim/cluster/internal/controllers/deployment"
	"github.com/upsim/upsim/cluster/internal/controllers/disruption"
	"github.com/upsim/upsim/cluster/internal/controllers/endpoints"
	"github.com/upsim/upsim/cluster/internal/controllers/garbage"
	"github.com/upsim/upsim/cluster/internal/controllers/job"
	"github.com/upsim/upsim/cluster/internal/controllers/namespace"
	"github.com/upsim/upsim/cluster/internal/controllers/replicaset"
	"github.com/upsim/upsim/cluster/internal/controllers/resourcequota"
	"github.com/upsim/upsim/cluster/internal/controllers/statefulset"
	"github.com/upsim/upsim/cluster/internal/nodelifecycle"
	"github.com/upsim/upsim/cluster/internal/scheduler"
	"github.com/upsim/upsim/cluster/internal/volumes"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/sim"
)

// components are the processes of the control plane that can be restarted.
type components struct {
	process.Set
	// suspended has those whose work another program does.
	suspended map[string]bool
}

type component struct {
	name  string
	start func(*control.Env)
	// role is role.Kubernetes unless it is set.
	role sim.Role
}

func (c *Cluster) startComponents() {
	c.components.suspended = map[string]bool{}
	all := []component{
		{name: "scheduler", start: scheduler.Start},
		{name: "node-controller", start: nodelifecycle.Start},
		{name: "volume-controller", start: volumes.Start},
		{name: "deployment-controller", start: deployment.Start},
		{name: "replicaset-controller", start: replicaset.Start, role: role.WorkloadController},
		{name: "statefulset-controller", start: statefulset.Start, role: role.WorkloadController},
		{name: "daemonset-controller", start: daemonset.Start, role: role.WorkloadController},
		{name: "job-controller", start: job.Start},
		{name: "cronjob-controller", start: cronjob.Start},
		{name: "replication-controller", start: replicaset.StartReplication},
		{name: "horizontal-pod-autoscaler", start: autoscaler.Start},
		{name: "disruption-controller", start: disruption.Start},
		{name: "endpoints-controller", start: endpoints.Start},
		{name: "garbage-collector", start: garbage.NewGraveyard(c.View()).Start},
		{name: "namespace-controller", start: namespace.Start},
		{name: "clusterrole-aggregator", start: aggregation.Start},
		{name: "resourcequota-controller", start: resourcequota.Starter(c.server.As(nil).Kinds())},
	}
	for _, each := range all {
		c.components.Add(process.New(c.kernel, each.name, cmp.Or(each.role, role.Kubernetes))).Boot(func(actor *sim.Actor) {
			env := c.newEnv(actor)
			env.Live = c.View()
			each.start(env)
		})
	}
}

// Components names the processes that [Cluster.Restart] takes. These are also
// their names as actors, in the trace and in faults.
func (c *Cluster) Components() []string { return c.components.Names() }

// Restart stops a component, which loses all that it kept in memory, and starts
// it again after the downtime. One that is down already stays down for at least
// that long. The trace has the events Stopped and Started.
func (c *Cluster) Restart(name string, downtime time.Duration) error {
	down, err := c.component("restart", name)
	if err == nil {
		down.Restart(downtime)
	}
	return err
}

// Suspend stops a component until it is resumed, so that another program can do
// its work. It cannot be restarted meanwhile.
func (c *Cluster) Suspend(name string) (resume func(), err error) {
	down, err := c.component("suspend", name)
	if err != nil {
		return nil, err
	}
	down.Stop()
	c.components.suspended[name] = true
	return func() {
		if c.components.suspended[name] {
			delete(c.components.suspended, name)
			down.Resume()
		}
	}, nil
}

func (c *Cluster) component(verb, name string) (*process.Process, error) {
	found := c.components.Find(name)
	if found == nil {
		return nil, fmt.Errorf("cannot %s %q: the components that run are [%s]", verb, name, strings.Join(c.Components(), ", "))
	}
	if c.components.suspended[name] {
		return nil, fmt.Errorf("cannot %s %q: another program does its work", verb, name)
	}
	return found, nil
}
