package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/kubelet"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
)

// machines is the hardware under the nodes. A cluster that is only an API has
// none, and then nothing happens when one is rebooted or given a fault.
type machines struct {
	kubelet *kubelet.Kubelet
}

func (c *Cluster) startMachines() {
	c.machines.kubelet = kubelet.Start(c.newEnv(c.kernel.NewActor("kubelet").As(role.Kubernetes)))
}

// AddNode registers a running machine, which is Ready at once. A node that does
// not say otherwise gets its hostname label, 4 CPUs, 16 GiB and room for 110 pods.
func (c *Cluster) AddNode(node *corev1.Node) error {
	_, err := c.Write(kube.Request{
		Verb: kube.Create, Kind: kube.Nodes.GroupKind, Name: node.Name,
		Object: kubelet.Registration(c.kernel, node), Note: "a machine registers",
	})
	return err
}

// JoinNode powers on a new machine, which registers as by [Cluster.AddNode]
// when it has booted.
func (c *Cluster) JoinNode(node *corev1.Node) {
	c.onMachines(func(k *kubelet.Kubelet) { k.Join(node) })
}

// RemoveNode shuts a machine down for good and deletes its Node. The node
// controller collects the pods that were left on it.
func (c *Cluster) RemoveNode(name string) {
	c.onMachines(func(k *kubelet.Kubelet) { k.Remove(name) })
}

// Reboot shuts a running machine down in good order: its node and then its pods
// turn unready at this instant. It comes back with a new boot ID and restarts
// them. A machine that is not running cannot be told to reboot.
func (c *Cluster) Reboot(node string) {
	c.onMachines(func(k *kubelet.Kubelet) { k.Reboot(node) })
}

// Crash stops a machine without a word. Its node and pods look healthy until
// the node controller misses its heartbeat.
func (c *Cluster) Crash(node string) {
	c.onMachines(func(k *kubelet.Kubelet) { k.Crash(node) })
}

// PowerOn boots a machine that crashed, or whose node arrived not Ready.
func (c *Cluster) PowerOn(node string) {
	c.onMachines(func(k *kubelet.Kubelet) { k.PowerOn(node) })
}

// RebootFault makes machines slow to boot, or keeps them from it.
type RebootFault struct {
	// Node is the machine that is affected. Empty means all.
	Node string
	// Extra is added to the time that a boot takes.
	Extra time.Duration
	// Fails keeps the machine down until the fault heals.
	Fails bool
}

// InjectRebootFault affects boots until it is healed. Machines that it still
// holds then come up.
func (c *Cluster) InjectRebootFault(fault RebootFault) (heal func()) {
	heal = func() {}
	c.onMachines(func(k *kubelet.Kubelet) { heal = k.InjectBootFault(kubelet.BootFault(fault)) })
	return heal
}

// PodEffect is what a [PodFault] does.
type PodEffect int

const (
	// PodSlowStart adds the fault's Delay to each start.
	PodSlowStart = PodEffect(kubelet.SlowStart)
	// PodNeverReady fails the readiness probe, also of pods that already run.
	PodNeverReady = PodEffect(kubelet.NeverReady)
	// PodCrashes puts pods in CrashLoopBackOff, also those that already run.
	// A pod that would have succeeded fails.
	PodCrashes = PodEffect(kubelet.Crashes)
	// PodCannotPull keeps pods from starting, in ImagePullBackOff.
	PodCannotPull = PodEffect(kubelet.CannotPull)
)

// PodFault makes pods misbehave.
type PodFault struct {
	// Matches picks the pods, and must not change them. Nil means all.
	Matches func(*corev1.Pod) bool
	Effect  PodEffect
	// Delay is for [PodSlowStart].
	Delay time.Duration
}

// InjectPodFault affects pods until it is healed. They then recover in the time
// that a start takes.
func (c *Cluster) InjectPodFault(fault PodFault) (heal func()) {
	heal = func() {}
	c.onMachines(func(k *kubelet.Kubelet) {
		heal = k.InjectPodFault(kubelet.PodFault{Matches: fault.Matches, Effect: kubelet.Effect(fault.Effect), Delay: fault.Delay})
	})
	return heal
}

func (c *Cluster) onMachines(do func(*kubelet.Kubelet)) {
	if c.machines.kubelet != nil {
		do(c.machines.kubelet)
	}
}

// OnLongWait calls tell when a pod will take minutes to start, run or stop. It must not write or wait.
func (c *Cluster) OnLongWait(tell func(pod *corev1.Pod, wait time.Duration)) {
	c.onMachines(func(k *kubelet.Kubelet) { k.OnLongWait(tell) })
}
