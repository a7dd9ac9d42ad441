// Package kubelet is every machine of the cluster, with its kubelet.
//
// What a machine or pod is really doing is kept here, and moves on by timers.
// The API server is told afterwards, again and again if it fails, so the two can
// differ: a crashed machine's pods are dead but still look Ready.
package kubelet

import (
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// statusPeriod is how long a status that someone else overwrote stays wrong.
const statusPeriod = 10 * time.Second

// addresses is where pods, and machines without an address, get theirs.
var addresses = netip.MustParsePrefix("10.128.0.0/9")

// Kubelet runs the machines.
type Kubelet struct {
	env      *control.Env
	machines map[string]*machine
	pods     map[types.UID]*pod
	// The queues hold the reports that have yet to reach the API server.
	nodeReports *control.Queue[*machine]
	podReports  *control.Queue[*pod]

	// deleted has the event that deleted each Secret and ConfigMap that is missing.
	deleted map[sim.Key]sim.EventID
	blocked map[sim.Key][]*pod

	// recorded has the start-up times that a dump shows, shortest first.
	recorded   map[workload][]time.Duration
	onLongWait func(*corev1.Pod, time.Duration)
	// imagesListed is set once any node has said which images it has.
	imagesListed bool
	drivers      nodekit.Drivers
	usualDrivers map[model][]storagev1.CSINodeDriver

	podFaults   []*PodFault
	bootFaults  []*BootFault
	lastAddress netip.Addr
}

// Start makes a machine of every node, present or to come.
func Start(env *control.Env) *Kubelet {
	k := &Kubelet{
		env: env, machines: map[string]*machine{}, pods: map[types.UID]*pod{},
		deleted: map[sim.Key]sim.EventID{}, blocked: map[sim.Key][]*pod{}, lastAddress: addresses.Addr(),
		recorded: map[workload][]time.Duration{}, usualDrivers: map[model][]storagev1.CSINodeDriver{},
	}
	k.nodeReports = control.NewQueue(env.Actor, k.sendNode)
	k.podReports = control.NewQueue(env.Actor, k.sendPod)
	nodekit.Follow(env.View, kube.Nodes, k.nodeChanged)
	k.drivers.Follow(env.View, k.driversChanged)
	nodekit.Follow(env.View, kube.Pods, k.podChanged)
	k.watchPrerequisites()
	return k
}

// record traces an event as the kubelet's, whoever is running.
func (k *Kubelet) record(key sim.Key, verb, note string) sim.EventID {
	return k.env.Kernel().Record(sim.Event{Actor: k.env.Name(), Verb: verb, Key: key, Note: note})
}

// because runs do with that cause.
func (k *Kubelet) because(cause sim.EventID, do func()) {
	kernel := k.env.Kernel()
	defer kernel.Because(kernel.Because(cause))
	do()
}

func (k *Kubelet) newAddress() string {
	k.lastAddress = k.lastAddress.Next()
	return k.lastAddress.String()
}

// reserveAddress keeps an address that came from outside from being given out.
func (k *Kubelet) reserveAddress(text string) {
	if text == "" {
		return
	}
	if address, err := netip.ParseAddr(text); err == nil && addresses.Contains(address) && k.lastAddress.Less(address) {
		k.lastAddress = address
	}
}
