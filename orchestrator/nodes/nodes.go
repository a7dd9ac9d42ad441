// Package nodes updates a cluster's machines, as OpenShift's machine-config
// operator does.
//
// Each node belongs to one MachineConfigPool. When the configuration in a pool's
// spec changes, the pool targets its nodes a few at a time, and each is
// cordoned, drained, rebooted and uncordoned, or else replaced. How far a node
// has come is kept in its annotations, so the process can be restarted at any
// step. Every step is a write that is conditional on the node's resource
// version, so a stale cache delays an update and does not derail it.
//
// The trace gets the events NodeTargeted, Cordoned, DrainStarted, Drained,
// FailedToDrain, Uncordoned and NodeUpdated, each with the node as its key.
package nodes

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// Machines is what lies under the nodes. Its methods return at once. After a
// restart each may be called again, and must not do twice what is under way.
type Machines interface {
	// Reboot restarts a machine. Its node comes back with a new boot ID.
	Reboot(node string)
	// Surge orders a machine like the node's, and returns the name that its
	// node will join under, with the same labels. Asked again, it returns the
	// same name.
	Surge(node string) (replacement string)
	// Remove takes a machine and its node away.
	Remove(node string)
}

// Cluster is all that the pools reach a cluster through.
type Cluster struct {
	Kubernetes kubernetes.Interface
	Dynamic    dynamic.Interface
	Watcher    api.Watcher
	Machines   Machines
}

// Options configures the pools. The zero value reboots nodes in place.
type Options struct {
	// Replace surges a new node, drains the old one and removes it.
	Replace bool
	// DrainUntilEmpty also waits for pods that return to the cordoned node.
	DrainUntilEmpty bool
	// SingleReplica is the topology in which nodes are rebooted without a drain.
	SingleReplica bool
	// UpdatesWindows takes in the Windows nodes, which OpenShift leaves to another operator.
	UpdatesWindows bool
	// Seams lets a defect replace a decision.
	Seams seams.Drain
}

const (
	// maxLag is how long a change may take to reach the cache. It is waited out
	// only where nothing shows that the cache is current.
	maxLag = time.Minute + time.Second
	// batching lets the changes of a moment share one look at the pools.
	batching   = time.Second
	retryDelay = 5 * time.Second
)

// controller is one life of the process.
type controller struct {
	Cluster
	Options
	ctx    context.Context
	actor  *sim.Actor
	kernel *sim.Kernel

	cache
	drains *drain.Tracker

	refreshTimer, syncTimer *sim.Timer
	syncAt                  time.Duration
}

// Start runs the pools as the actor, until that is killed.
func Start(actor *sim.Actor, cluster Cluster, options Options) {
	options.Seams = seams.Or(options.Seams, seams.Drain{
		Capacity: capacity, Evict: drain.Evict, Judge: func(err error) error { return err },
		Uncordon: func(node *corev1.Node) { node.Spec.Unschedulable = false },
	})
	c := &controller{
		Cluster: cluster, Options: options, ctx: context.Background(), actor: actor, kernel: actor.Kernel(),
		cache: cache{members: map[string]*member{}, stalePools: true},
	}
	c.Watcher.Watch(schema.GroupKind{Kind: "Node"}, func(key sim.Key) {
		c.staleNodes = append(c.staleNodes, key.Name)
		c.refreshAfter(0)
	})
	c.Watcher.Watch(api.MachineConfigPoolKind.GroupKind(), func(sim.Key) {
		c.stalePools = true
		c.refreshAfter(0)
	})
	c.drains = drain.Track(c.kernel, c.Kubernetes, c.Watcher)
	c.refreshAfter(0)
}

func (c *controller) refreshAfter(delay time.Duration) {
	if c.refreshTimer.Pending() {
		return
	}
	c.refreshTimer = c.actor.After(delay, func() {
		if c.refresh() != nil {
			c.refreshAfter(retryDelay)
		}
	})
}

// syncAfter asks for a look at the pools. The earliest wish is kept.
func (c *controller) syncAfter(delay time.Duration) {
	at := c.kernel.Elapsed() + delay
	if c.syncTimer.Pending() && c.syncAt <= at {
		return
	}
	c.syncTimer.Stop()
	c.syncAt, c.syncTimer = at, c.actor.After(delay, func() {
		if c.sync() != nil {
			c.syncAfter(retryDelay)
		}
	})
}

func (c *controller) sync() error {
	if err := c.refresh(); err != nil {
		return err
	}
	c.assignPools()
	var errs []error
	for _, p := range c.pools {
		errs = append(errs, c.advance(p), c.publish(p))
	}
	for _, m := range c.unpooled {
		errs = append(errs, c.setTaint(m, false))
	}
	return errors.Join(errs...)
}
