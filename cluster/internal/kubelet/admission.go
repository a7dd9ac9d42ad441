package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	// A real kubelet rejects a controller's pods as fast as they come, by the
	// thousand. This one takes longer each time, to keep the loop cheap.
	firstRejection = time.Second
	lastRejection  = time.Minute
	// criticalPriority is that of the class system-cluster-critical.
	criticalPriority = 2_000_000_000
)

// rejection is why a kubelet does not take a pod, in a real one's words.
type rejection struct{ reason, message string }

// admits reports whether a pod may start. One that may not fails, unless it
// fits by the time that its turn has come.
func (k *Kubelet) admits(p *pod) bool {
	if k.tryAdmit(p) == nil {
		return true
	}
	var delay time.Duration
	if owner := metav1.GetControllerOfNoCopy(p.object); owner != nil {
		if p.machine.rejections == nil {
			p.machine.rejections = map[types.UID]time.Duration{}
		}
		delay = p.machine.rejections[owner.UID]
		p.machine.rejections[owner.UID] = min(max(2*delay, firstRejection), lastRejection)
	}
	p.stage = starting
	p.after(k, delay, func(p *pod) {
		if why := k.tryAdmit(p); why != nil {
			k.fail(p, "FailedAdmission", why.reason, "Pod was rejected: "+why.message)
		} else {
			k.begin(p)
		}
	})
	return false
}

func (k *Kubelet) tryAdmit(p *pod) *rejection {
	if p.admitted {
		return nil
	}
	why := k.judge(p)
	p.admitted = why == nil
	return why
}

// fail ends a pod for good. Its status is written in a step of the kubelet's own.
func (k *Kubelet) fail(p *pod, event, reason, message string) {
	p.timer.Stop()
	p.stage, p.state = finished, state{phase: corev1.PodFailed, reason: reason, message: message}
	k.because(k.record(kube.KeyOf(p.object), event, reason+": "+message), func() { k.podReports.Add(p) })
}

func (k *Kubelet) judge(p *pod) *rejection {
	object, node := p.object, kube.Nodes.Get(k.env.View, "", p.machine.name)
	if node == nil || kube.MirrorPod(object) {
		return nil
	}
	system := cmp.Or(node.Status.NodeInfo.OperatingSystem, node.Labels[corev1.LabelOSStable], string(corev1.Linux))
	if wanted, labelled := object.Labels[corev1.LabelOSStable]; labelled && wanted != system {
		return &rejection{"PodOSSelectorNodeLabelDoesNotMatch", "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"}
	}
	if object.Spec.OS != nil && string(object.Spec.OS.Name) != system {
		return &rejection{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	}
	short, _ := p.shortage(node)
	misplaced := p.misplacement(node)
	if short != nil && misplaced == nil && critical(object) {
		short = k.makeRoom(p, node)
	}
	return cmp.Or(short, misplaced)
}

// holds reports whether a pod has a share of its machine.
func (p *pod) holds() bool { return p.admitted && p.stage < stopped }

func (p *pod) requested() corev1.ResourceList {
	if spec := &p.object.Spec; len(spec.Containers) == 1 && len(spec.InitContainers) == 0 && spec.Overhead == nil && spec.Resources == nil {
		return spec.Containers[0].Resources.Requests
	}
	if p.requests == nil {
		p.requests = resourcehelpers.PodRequests(p.object, resourcehelpers.PodResourcesOptions{})
	}
	return p.requests
}

// needs has CPU in thousandths, and the rest in units.
func (p *pod) needs(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourcePods:
		return 1
	case corev1.ResourceCPU:
		return p.cpu
	case corev1.ResourceMemory:
		return p.memory
	}
	return amount(name, p.requested()[name])
}

func amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// shortage finds the first resource that a machine has too little of.
func (p *pod) shortage(node *corev1.Node) (*rejection, corev1.ResourceName) {
	names := []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory}
	usual := len(names)
	for name := range p.requested() { // any order
		if !slices.Contains(names[:usual], name) {
			names = append(names, name)
		}
	}
	slices.Sort(names[usual:])
	for _, name := range names {
		quantity, listed := node.Status.Allocatable[name]
		wanted, room := p.needs(name), amount(name, quantity)
		// What a node does not list may be a resource of the whole cluster.
		if wanted == 0 || !listed && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			continue
		}
		var used int64
		for _, other := range p.machine.pods {
			if other.holds() {
				used += other.needs(name)
			}
		}
		if wanted > room-used {
			return &rejection{"OutOf" + string(name), fmt.Sprintf(
				"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, wanted, used, room)}, name
		}
	}
	return nil, ""
}

// misplacement finds what no amount of room would cure.
func (p *pod) misplacement(node *corev1.Node) *rejection {
	predicate := func(name, why string) *rejection { return &rejection{name, "Predicate " + name + " failed: " + why} }
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(p.object).Match(node); !matches {
		return predicate("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
	}
	if ports := nodekit.HostPorts(p.object); len(ports) > 0 && slices.ContainsFunc(p.machine.pods, func(other *pod) bool {
		return other.holds() && nodekit.PortsClash(ports, nodekit.HostPorts(other.object))
	}) {
		return predicate("NodePorts", "node(s) didn't have free ports for the requested pod ports")
	}
	// A pod that has run here is the node controller's to evict.
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == corev1.TaintEffectNoExecute && p.state.phase != corev1.PodRunning &&
			nodekit.Toleration(p.object.Spec.Tolerations, taint) == nil {
			return predicate("TaintToleration", "node(s) had taints that the pod didn't tolerate")
		}
	}
	return nil
}

func critical(object *corev1.Pod) bool {
	return kube.MirrorPod(object) || schedulinghelpers.PodPriority(object) >= criticalPriority
}

// makeRoom kills pods for a critical one: those with the weakest guarantees
// first, then the largest. It kills none if that would not be enough.
func (k *Kubelet) makeRoom(p *pod, node *corev1.Node) *rejection {
	classes := []corev1.PodQOSClass{corev1.PodQOSBestEffort, corev1.PodQOSBurstable, corev1.PodQOSGuaranteed}
	var victims []*pod
	first, name := p.shortage(node)
	for ; name != ""; _, name = p.shortage(node) {
		candidates := slices.DeleteFunc(slices.Clone(p.machine.pods), func(other *pod) bool {
			return !other.holds() || critical(other.object) || other.needs(name) == 0
		})
		if len(candidates) == 0 {
			for _, spared := range victims {
				spared.admitted = true
			}
			return first
		}
		victim := slices.MinFunc(candidates, func(a, b *pod) int {
			return cmp.Or(cmp.Compare(slices.Index(classes, a.object.Status.QOSClass), slices.Index(classes, b.object.Status.QOSClass)),
				cmp.Compare(b.needs(name), a.needs(name)))
		})
		victim.admitted, victims = false, append(victims, victim)
	}
	for _, victim := range victims {
		if victim.terminating() {
			victim.after(k, 0, k.stop)
		} else {
			k.fail(victim, "Preempting", "Preempting", "Preempted in order to admit critical pod")
		}
	}
	return nil
}
