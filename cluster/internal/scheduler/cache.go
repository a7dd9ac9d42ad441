package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// cache is the cluster as the view shows it, plus the pods that were given a
// node here and are not yet seen on it.
type cache struct {
	view  kube.View
	pods  map[types.UID]*pod
	nodes map[string]*node
	byID  []*node
	// order has the nodes that exist, or is nil if it must be made again.
	order      []*node
	topologies []*topology
	tests      map[string]*nodeTest
	taintSets  map[string]*taintSet

	// groups count the pods that match a selector, terms those that carry one.
	groups, terms tallyIndex
	claimUsers    map[types.NamespacedName]int
	priorities    map[int32]int
	images        map[string]int
}

// node begins with what an attempt reads of every node, so that this lies close together.
type node struct {
	id int
	// labelling rises when the labels change.
	labelling  uint32
	cordoned   bool
	taints     *taintSet
	nominated  []*pod
	room, used resources
	// object is nil if only pods speak of the node.
	object *corev1.Node
	name   string

	pods, withPorts []*pod
	// volumes counts the claims and inline disks of its pods.
	volumes int
	images  map[string]int64
}

type pod struct {
	object   *corev1.Pod
	priority int32
	requests resources
	ports    []corev1.ContainerPort
	claims   []types.NamespacedName
	inline   []attachment

	node, nominated *node
	counted         []*tally
	// preempted is known here before the view shows the pod terminating.
	preempted bool

	ticket
	// arrival is the event that brought the pod, and failure the one that has message.
	arrival, failure sim.EventID
	message          string
}

// topology numbers the values that nodes have for a label, from 1.
type topology struct {
	key    string
	values map[string]int32
	// domain is by node ID, and 0 for a node without the label.
	domain []int32
	// buffers serve each attempt in turn, since a place for each host is large.
	// The current attempt has the first few, as lent says.
	buffers [4][]int32
	lent    int
}

func newCache(view kube.View) *cache {
	return &cache{
		view: view, pods: map[types.UID]*pod{}, nodes: map[string]*node{}, tests: map[string]*nodeTest{},
		taintSets: map[string]*taintSet{}, groups: newTallyIndex(), terms: newTallyIndex(),
		claimUsers: map[types.NamespacedName]int{}, priorities: map[int32]int{}, images: map[string]int{},
	}
}

func newPod(object *corev1.Pod, arrival sim.EventID) *pod {
	p := &pod{object: object, arrival: arrival, priority: schedulinghelpers.PodPriority(object), requests: requestsOf(object), ports: nodekit.HostPorts(object)}
	for _, claim := range nodekit.ClaimNames(object) {
		p.claims = append(p.claims, types.NamespacedName{Namespace: object.Namespace, Name: claim})
	}
	for i := range object.Spec.Volumes {
		if source := nodekit.InlineCSI(&object.Spec.Volumes[i], object.Namespace); source != nil {
			p.inline = append(p.inline, attachment{source.Driver, source.VolumeHandle})
		}
	}
	return p
}

func (c *cache) node(name string) *node {
	n := c.nodes[name]
	if n == nil {
		n = &node{id: len(c.byID), name: name}
		c.nodes[name], c.byID = n, append(c.byID, n)
		for _, t := range c.topologies {
			t.domain = append(t.domain, 0)
		}
	}
	return n
}

func (c *cache) setNode(n *node, object *corev1.Node, relabelled bool) {
	var images []corev1.ContainerImage
	if object != nil {
		images = object.Status.Images
		n.cordoned, n.taints = object.Spec.Unschedulable, c.taintSet(object.Spec.Taints)
		n.room = resourcesOf(object.Status.Allocatable)
	}
	if n.object == nil || len(images) != len(n.object.Status.Images) {
		c.setImages(n, images)
	}
	n.object = object
	if relabelled {
		n.labelling++
		c.order = nil
		for _, t := range c.topologies {
			t.file(n)
		}
	}
}

func (c *cache) setImages(n *node, images []corev1.ContainerImage) {
	for name := range n.images { // any order
		count(c.images, name, -1)
	}
	n.images = map[string]int64{}
	for _, image := range images {
		for _, name := range image.Names {
			n.images[name] = image.SizeBytes
		}
	}
	for name := range n.images { // any order
		count(c.images, name, 1)
	}
}

// ordered takes nodes from each zone in turn, so that any stretch is a fair sample.
func (c *cache) ordered() []*node {
	if c.order != nil {
		return c.order
	}
	zones := c.topology(corev1.LabelTopologyZone)
	byZone := make([][]*node, zones.size())
	for _, n := range c.byID {
		if n.object != nil {
			byZone[zones.domain[n.id]] = append(byZone[zones.domain[n.id]], n)
		}
	}
	for len(byZone) > 0 {
		byZone = slices.DeleteFunc(byZone, func(zone []*node) bool { return len(zone) == 0 })
		for i, zone := range byZone {
			c.order, byZone[i] = append(c.order, zone[0]), zone[1:]
		}
	}
	return c.order
}

func (c *cache) topology(key string) *topology {
	for _, t := range c.topologies {
		if t.key == key {
			return t
		}
	}
	t := &topology{key: key, values: map[string]int32{}, domain: make([]int32, len(c.byID))}
	for _, n := range c.byID {
		t.file(n)
	}
	c.topologies = append(c.topologies, t)
	return t
}

func (t *topology) file(n *node) {
	t.domain[n.id] = 0
	if n.object == nil {
		return
	}
	if value, labelled := n.object.Labels[t.key]; labelled {
		if t.values[value] == 0 {
			t.values[value] = int32(t.size())
		}
		t.domain[n.id] = t.values[value]
	}
}

// size is the length of a slice with a place for each domain.
func (t *topology) size() int { return len(t.values) + 1 }

// blank returns a zero for each domain, to be used until the next attempt begins.
func (t *topology) blank() []int32 {
	if t.lent == len(t.buffers) {
		return make([]int32, t.size())
	}
	buffer := &t.buffers[t.lent]
	t.lent++
	*buffer = append((*buffer)[:0], make([]int32, t.size())...)
	return *buffer
}

// place and unplace wake no one, so they also serve to try things out.
func (c *cache) place(p *pod, n *node) {
	p.node, n.pods = n, append(n.pods, p)
	if len(p.ports) > 0 {
		n.withPorts = append(n.withPorts, p)
	}
	c.account(p, 1)
	c.enterTallies(p)
}

func (c *cache) unplace(p *pod) {
	n := p.node
	if n == nil {
		return
	}
	for _, t := range p.counted {
		count(t.on, n, -1)
	}
	c.account(p, -1)
	n.pods, n.withPorts = without(n.pods, p), without(n.withPorts, p)
	p.node, p.counted = nil, nil
}

func (c *cache) account(p *pod, sign int) {
	p.node.used.add(&p.requests, int64(sign))
	p.node.volumes += sign * (len(p.claims) + len(p.inline))
	count(c.priorities, p.priority, sign)
	for _, claim := range p.claims {
		count(c.claimUsers, claim, sign)
	}
}

// hasBelow reports whether any placed pod has a lower priority.
func (c *cache) hasBelow(priority int32) bool {
	return len(c.priorities) > 0 && slices.Min(slices.Collect(maps.Keys(c.priorities))) < priority // any order
}

func count[K comparable](counts map[K]int, key K, by int) {
	if sum := counts[key] + by; sum == 0 {
		delete(counts, key)
	} else {
		counts[key] = sum
	}
}

func without[T comparable](list []T, item T) []T {
	if at := slices.Index(list, item); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}
