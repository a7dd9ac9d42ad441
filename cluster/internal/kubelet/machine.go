package kubelet

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

type power int

const (
	// unheard is a machine whose node is missing or has never been Ready.
	unheard power = iota
	up
	off
	booting
)

type machine struct {
	name    string
	address string
	bootID  string
	power   power
	pods    []*pod
	// rejections has how long the next pod of each controller waits to be rejected.
	rejections map[types.UID]time.Duration

	// It has the images that its node listed, and those of the pods that ran on it.
	images []corev1.ContainerImage
	ran    map[string]bool
	// joined is set for a machine that was made during the run.
	joined bool

	// While it is down: since when, whether it said so, and what it had mounted.
	stoppedAt metav1.Time
	announced bool
	mounted   []corev1.UniqueVolumeName

	timer *sim.Timer
	// overdue is set while only a fault keeps it from being up, since dueAt.
	overdue bool
	dueAt   time.Duration

	// The Node has yet to be created from joining, or to be deleted.
	joining *corev1.Node
	leaving bool
}

func nodeKey(name string) sim.Key { return sim.Key{Kind: kube.Nodes.Kind, Name: name} }

func (k *Kubelet) machine(name string) *machine {
	m := k.machines[name]
	if m == nil {
		m = &machine{name: name}
		k.machines[name] = m
	}
	return m
}

func (k *Kubelet) nodeChanged(old, node *corev1.Node) {
	if node == nil {
		if m := k.machine(old.Name); m.joining == nil {
			k.halt(m, false)
			m.power = unheard
		}
		return
	}
	m := k.machine(node.Name)
	m.images, k.imagesListed = node.Status.Images, k.imagesListed || len(node.Status.Images) > 0
	if old == nil {
		for _, address := range node.Status.Addresses {
			if address.Type == corev1.NodeInternalIP && m.address == "" {
				m.address = address.Address
				k.reserveAddress(m.address)
			}
		}
	}
	switch {
	case m.power == unheard && kube.NodeReady(node) && nodekit.NodeCondition(node, nodekit.Silent) == nil:
		m.power, m.bootID = up, node.Status.NodeInfo.BootID
		for _, p := range m.pods {
			if p.stage == idle || p.terminating() {
				k.begin(p)
			}
		}
	case m.power == up && !kube.NodeReady(node):
		k.nodeReports.AddAfter(m, statusPeriod)
	}
	if old != nil && !slices.Equal(old.Status.VolumesAttached, node.Status.VolumesAttached) {
		k.volumesAttached(old, node)
	}
}

// Join boots a new machine, which then registers its node.
func (k *Kubelet) Join(node *corev1.Node) {
	m := k.machine(node.Name)
	if m.power == up || m.power == booting {
		return
	}
	m.joining, m.joined = node.DeepCopy(), true
	k.because(k.record(nodeKey(m.name), "Joining", "a new machine is booting"), func() { k.boot(m) })
}

// Reboot shuts a running machine down in good order, and boots it.
func (k *Kubelet) Reboot(name string) {
	m := k.machines[name]
	if m == nil || m.power != up {
		return
	}
	k.because(k.record(nodeKey(name), verbs.Rebooting, "the machine shuts down"), func() {
		k.halt(m, true)
		k.reportSoon(m)
		k.boot(m)
	})
}

// Crash stops a machine without warning.
func (k *Kubelet) Crash(name string) {
	m := k.machines[name]
	if m == nil || m.power != up && m.power != booting {
		return
	}
	k.because(k.record(nodeKey(name), "NodeCrashed", "the machine stops without warning"), func() {
		k.halt(m, false)
		k.reportSoon(m)
	})
}

// PowerOn boots a machine that is off.
func (k *Kubelet) PowerOn(name string) {
	m := k.machines[name]
	if m == nil || m.power == up || m.power == booting || m.leaving {
		return
	}
	if m.joining != nil || kube.Nodes.Get(k.env.View, "", name) != nil {
		k.because(k.record(nodeKey(name), "PoweredOn", "the machine is booting"), func() { k.boot(m) })
	}
}

// Remove shuts a machine down and deletes its node.
func (k *Kubelet) Remove(name string) {
	m := k.machines[name]
	if m == nil {
		return
	}
	k.because(k.record(nodeKey(name), verbs.Removing, "the machine shuts down for good"), func() {
		k.halt(m, true)
		m.joining, m.leaving = nil, true
		k.reportSoon(m)
	})
}

// halt stops a machine and all that runs on it.
func (k *Kubelet) halt(m *machine, announced bool) {
	if m.power == up {
		m.stoppedAt, m.announced, m.mounted = k.env.Now(), announced, k.mountedOn(m)
	}
	m.timer.Stop()
	m.power, m.overdue = off, false
	for _, p := range m.pods {
		p.interrupt()
		// A kubelet that starts admits its pods afresh.
		p.admitted = kube.MirrorPod(p.object)
	}
}

func (k *Kubelet) boot(m *machine) {
	m.power = booting
	m.timer = k.env.After(k.env.Timings.Reboot.Draw(k.env.Rand()), func() {
		m.dueAt = k.env.Kernel().Elapsed()
		k.finishBoot(m)
	})
}

func (k *Kubelet) finishBoot(m *machine) {
	extra, fails := k.bootTrouble(m)
	left := m.dueAt + extra - k.env.Kernel().Elapsed()
	if fails && !m.overdue {
		k.record(nodeKey(m.name), "BootFailed", "the machine does not come back")
	}
	if m.overdue = fails || left > 0; m.overdue {
		if !fails {
			m.timer = k.env.After(left, func() { k.finishBoot(m) })
		}
		return
	}
	// A node from a dump of this very seed may have the ID that is drawn.
	for old := m.bootID; m.bootID == old; {
		m.bootID = newBootID(k.env.Kernel())
	}
	m.power = up
	k.because(k.record(nodeKey(m.name), verbs.Booted, "the machine is up"), func() {
		for _, p := range m.pods {
			k.restart(p)
		}
		k.report(m)
	})
}

// reportSoon leaves the writes to a step of the kubelet's own, at this instant.
func (k *Kubelet) reportSoon(m *machine) { k.env.After(0, func() { k.report(m) }) }

func (k *Kubelet) report(m *machine) {
	if k.sendNode(m) != nil {
		k.nodeReports.Add(m)
	}
	for _, p := range slices.Clone(m.pods) {
		k.reportPod(p)
	}
}
