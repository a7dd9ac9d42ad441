package nodes

import (
	"time"

	"github.com/upsim/upsim/internal/verbs"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/sim"
)

// preparation is the time that a targeted node takes to ask for its drain.
var preparation = sim.Range{Min: 5 * time.Second, Max: 10 * time.Second}

// shutdownShows is the time after which a node that was asked to reboot would
// no longer look ready: the grace for a silent node, the cache's lag, and some.
const shutdownShows = 3 * time.Minute

// update is the task that takes one targeted node to its configuration. It
// picks each step from the node as it is then, so a step may fail or be undone.
type update struct {
	*controller
	m      *member
	config string
	// targeted is the event that the others follow from, and cause the one that
	// the current step does.
	targeted, cause sim.EventID
	// drain is nil until the node is seen cordoned, and again if that is undone.
	drain *nodeDrain
	// inherited is set while a reboot that an earlier life asked for may be under way.
	inherited bool
	// released is set once the machine has been told to reboot or to go.
	released bool
	// cordoning is set from the write that cordons until that shows.
	cordoning bool
}

func (c *controller) startUpdate(m *member) {
	m.running = true
	c.actor.Go(func() {
		c.assignPools()
		for !m.gone && m.updating() {
			(&update{controller: c, m: m, config: m.desired}).run()
		}
		m.running, m.replacement = false, ""
	})
}

func (u *update) run() {
	if u.m.pool != nil {
		u.cause = u.m.pool.cause
	}
	u.targeted = u.record(verbs.NodeTargeted, "to be updated to "+u.config)
	u.cause = u.targeted
	_, u.inherited = u.m.node.Annotations[rebootAsked]
	u.kernel.Sleep(preparation.Draw(u.actor.Rand()))

	for u.wanted() {
		switch {
		case u.Replace:
			u.replaceStep()
		case u.m.broken:
			u.await(sim.Forever)
		default:
			u.rebootStep()
		}
	}
	switch {
	case u.m.gone && u.released && u.Replace:
		u.record(verbs.NodeUpdated, "replaced by "+u.m.replacement)
	case !u.m.gone && u.m.current == u.config:
		if !u.m.cordoned && !u.alone() {
			u.record(verbs.Uncordoned, "")
		}
		u.record(verbs.NodeUpdated, "runs "+u.config)
	}
}

func (u *update) wanted() bool { return !u.m.gone && u.m.updating() && u.m.desired == u.config }

// alone reports whether pods are taken to have no other node to go to.
func (u *update) alone() bool { return (len(u.members) == 1 || u.SingleReplica) && !u.Replace }

func (u *update) rebootStep() {
	node := u.m.node
	bootID, asked := node.Annotations[oldBootID]
	askedAt, _ := annotatedTime(node, rebootAsked)
	unsure := askedAt.Add(shutdownShows).Sub(u.kernel.Now())
	switch {
	case asked && bootID != node.Status.NodeInfo.BootID && ready(node):
		u.finish()
	case u.released || !ready(node) && (asked || u.alone()):
		u.await(sim.Forever)
	case asked && u.inherited && unsure > 0:
		u.await(unsure)
	case u.alone() || u.vacate():
		u.release("drained: reboot", u.Machines.Reboot, func(node *corev1.Node) {
			node.Annotations[oldBootID], node.Annotations[rebootAsked] = node.Status.NodeInfo.BootID, u.timestamp()
		})
	}
}

// vacate takes a step towards a cordoned, drained node, and reports whether it is one.
func (u *update) vacate() bool {
	_, started := u.m.node.Annotations[drainStarted]
	if !u.m.cordoned || !started {
		u.cordon()
		return false
	}
	if u.cordoning {
		u.cordoning = false
		u.record(verbs.Cordoned, "")
	}
	if u.drain == nil {
		u.drain = u.newDrain()
	}
	return u.drain.run()
}

func (u *update) cordon() {
	u.drain, u.cordoning, u.cause = nil, true, u.targeted
	u.save(u.m, "cordon", func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		node.Annotations[desiredDrain] = "drain-" + u.config
		if _, started := node.Annotations[drainStarted]; !started {
			node.Annotations[drainStarted] = u.timestamp()
		}
	})
}

// release notes that the node is drained and then hands its machine over. That
// the write succeeds proves that the node has not been uncordoned unseen.
func (u *update) release(note string, handOver func(node string), annotate func(*corev1.Node)) {
	u.inherited = false
	saved := u.save(u.m, note, func(node *corev1.Node) {
		node.Annotations[lastAppliedDrain], node.Annotations[state] = "drain-"+u.config, stateWorking
		delete(node.Annotations, reason)
		annotate(node)
	})
	if saved && u.actor.Alive() {
		u.released = true
		handOver(u.m.node.Name)
	}
}

func (u *update) finish() {
	u.save(u.m, "updated: uncordon", func(node *corev1.Node) {
		u.markDone(node)
		if !u.alone() || u.m.node.Annotations[drainStarted] != "" {
			u.Seams.Uncordon(node)
		}
	})
}

func (u *update) markDone(node *corev1.Node) {
	for _, annotation := range []string{reason, drainStarted, rebootAsked, oldBootID} {
		delete(node.Annotations, annotation)
	}
	node.Annotations[currentConfig], node.Annotations[desiredConfig], node.Annotations[state] = u.config, u.config, stateDone
	node.Annotations[desiredDrain], node.Annotations[lastAppliedDrain] = "uncordon-"+u.config, "uncordon-"+u.config
}

// save writes a node. After a failure it waits until another try may do better.
func (u *update) save(m *member, note string, change func(*corev1.Node)) bool {
	u.kernel.Because(u.cause)
	if u.write(m, note, change) != nil {
		m.changed.Wait(u.kernel, retryDelay)
		return false
	}
	return true
}

// await waits for the node to change.
func (u *update) await(timeout time.Duration) { u.m.changed.Wait(u.kernel, timeout) }

func (u *update) record(verb, note string) sim.EventID {
	u.kernel.Because(u.cause)
	return u.kernel.Record(sim.Event{Verb: verb, Key: sim.Key{Kind: "Node", Name: u.m.node.Name}, Note: note})
}
