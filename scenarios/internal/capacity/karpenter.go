package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	resourcehelpers "k8s.io/component-helpers/resource"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/scenarios/internal/machines"
)

// nodePools is Karpenter's provisioner. It has no list of instance types, so a
// new node is like one that the pool had, or else as large as its pod needs.
type nodePools struct {
	*Capacity
	// assumed names the pools that need no NodePool.
	assumed []string
	// shapes has, by pool, a template for each instance type that it had at the start.
	shapes map[string][]*corev1.Node
	// plain is the template of a pool that had no node.
	plain *corev1.Node
	zones []string

	// pools is in the order of weight, and nodes has those of the present plan by pool.
	pools []*karpenter.NodePool
	nodes map[string][]*corev1.Node
}

func newNodePools(c *Capacity, assumed []string) *nodePools {
	if len(assumed) == 0 && !slices.Contains(c.view.Kinds(), karpenter.Kind) {
		return nil
	}
	k := &nodePools{Capacity: c, assumed: assumed, shapes: map[string][]*corev1.Node{}, plain: &corev1.Node{}}
	k.plain.APIVersion, k.plain.Kind = "v1", kube.Nodes.Kind
	k.plain.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	k.plain.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	for _, node := range kube.Nodes.List(c.view, "") {
		if !slices.Contains(k.zones, machines.Zone(node)) {
			k.zones = append(k.zones, machines.Zone(node))
		}
		if pool := machines.Group(node); !slices.ContainsFunc(k.shapes[pool], func(shape *corev1.Node) bool { return instanceType(shape) == instanceType(node) }) {
			k.shapes[pool] = append(k.shapes[pool], c.Machines.Template(node))
		}
		if zone := machines.Zone(node); machines.Zone(k.plain) == "" {
			// Storage drivers have their own labels for the zone.
			for label, value := range node.Labels { // any order
				if value == zone && strings.HasSuffix(label, "/zone") {
					k.plain.Labels[label] = zone
				}
			}
		}
	}
	return k
}

func instanceType(node *corev1.Node) string { return node.Labels[corev1.LabelInstanceTypeStable] }

func (k *nodePools) begin(nodes []*corev1.Node) {
	k.pools, k.nodes = nil, map[string][]*corev1.Node{}
	for _, object := range k.view.List(karpenter.Kind, "") {
		k.pools = append(k.pools, karpenter.Read(object.(*unstructured.Unstructured)))
	}
	for _, name := range k.assumed {
		if shapes := k.shapes[name]; len(shapes) > 0 && k.view.Get(karpenter.Kind, "", name) == nil {
			pool := &karpenter.NodePool{}
			pool.Name, pool.Spec.Template.Spec.Taints = name, shapes[0].Spec.Taints
			k.pools = append(k.pools, pool)
		}
	}
	slices.SortStableFunc(k.pools, func(a, b *karpenter.NodePool) int { return cmp.Compare(b.Spec.Weight, a.Spec.Weight) })
	for _, node := range nodes {
		k.nodes[machines.Group(node)] = append(k.nodes[machines.Group(node)], node)
	}
}

func (k *nodePools) offers(pod *corev1.Pod, added []*corev1.Node) (offers []*corev1.Node) {
	for _, pool := range k.pools {
		members := slices.Clone(k.nodes[pool.Name])
		for _, node := range added {
			if machines.Group(node) == pool.Name {
				members = append(members, node)
			}
		}
		for _, shape := range k.shapesFor(pool, pod) {
			for _, zone := range k.zonesFor(pool, members) {
				if offer := shaped(machines.InZone(shape, zone), pool, pod); meets(offer, pool.Spec.Template.Spec.Requirements...) && withinLimits(pool, members, offer) {
					offers = append(offers, offer)
				}
			}
		}
	}
	return offers
}

// shapesFor ends with one that is made to measure, unless the pool names its instance types.
func (k *nodePools) shapesFor(pool *karpenter.NodePool, pod *corev1.Pod) []*corev1.Node {
	shapes := slices.Clone(k.shapes[pool.Name])
	if len(shapes) == 0 {
		shapes = append(shapes, k.plain)
	} else if requirement(pool, corev1.LabelInstanceTypeStable) != nil {
		return shapes
	}
	large := shapes[0].DeepCopy()
	grown := false
	for name, wanted := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) { // any order
		// It is not known which devices the pool's instance types have.
		if room := large.Status.Allocatable[name]; (name == corev1.ResourceCPU || name == corev1.ResourceMemory) && 2*wanted.MilliValue() > room.MilliValue() {
			large.Status.Allocatable[name], large.Status.Capacity, grown = *resource.NewMilliQuantity(2*wanted.MilliValue(), wanted.Format), nil, true
		}
	}
	if grown {
		shapes = append(shapes, large)
	}
	return shapes
}

// zonesFor puts the zones in which the pool has fewest nodes first.
func (k *nodePools) zonesFor(pool *karpenter.NodePool, members []*corev1.Node) []string {
	zones := slices.Clone(k.zones)
	if required := requirement(pool, corev1.LabelTopologyZone); required != nil && required.Operator == corev1.NodeSelectorOpIn {
		zones = slices.Clone(required.Values)
	}
	count := map[string]int{}
	for _, node := range members {
		count[machines.Zone(node)]++
	}
	slices.SortStableFunc(zones, func(a, b string) int { return cmp.Compare(count[a], count[b]) })
	return zones
}

func requirement(pool *karpenter.NodePool, label string) *corev1.NodeSelectorRequirement {
	all := pool.Spec.Template.Spec.Requirements
	if at := slices.IndexFunc(all, func(r corev1.NodeSelectorRequirement) bool { return r.Key == label }); at >= 0 {
		return &all[at]
	}
	return nil
}

// shaped gives a template the pool's labels and taints, and of the labels that
// the pool leaves open, the values that the pod asks for.
func shaped(template *corev1.Node, pool *karpenter.NodePool, pod *corev1.Pod) *corev1.Node {
	node := template.DeepCopy()
	node.Spec.Taints = slices.Clone(pool.Spec.Template.Spec.Taints)
	for _, required := range pool.Spec.Template.Spec.Requirements {
		satisfy(node, required)
	}
	for _, wanted := range wishes(pod) {
		allowed := requirement(pool, wanted.Key)
		if wanted.Key == corev1.LabelTopologyZone || allowed == nil && !wellKnown(wanted.Key) {
			continue
		}
		if allowed != nil && allowed.Operator == corev1.NodeSelectorOpIn {
			wanted.Values = slices.DeleteFunc(slices.Clone(wanted.Values), func(value string) bool { return !slices.Contains(allowed.Values, value) })
		}
		satisfy(node, wanted)
	}
	maps.Copy(node.Labels, pool.Spec.Template.Metadata.Labels)
	node.Labels[karpenter.PoolLabel] = pool.Name
	return node
}

// wellKnown reports whether a label describes an instance, so that Karpenter can choose one that has it.
func wellKnown(label string) bool {
	return label == corev1.LabelArchStable || label == corev1.LabelInstanceTypeStable || strings.HasPrefix(label, "karpenter.")
}

// wishes are a pod's node selector and the first term of its required affinity.
func wishes(pod *corev1.Pod) (all []corev1.NodeSelectorRequirement) {
	for _, label := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		all = append(all, corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeSelector[label]}})
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) > 0 {
			all = append(all, required.NodeSelectorTerms[0].MatchExpressions...)
		}
	}
	return all
}

// satisfy changes a label, if need be, so that it meets a requirement.
func satisfy(node *corev1.Node, required corev1.NodeSelectorRequirement) {
	if required.Key == corev1.LabelTopologyZone || meets(node, required) {
		return
	}
	switch operator := required.Operator; {
	case operator == corev1.NodeSelectorOpNotIn || operator == corev1.NodeSelectorOpDoesNotExist:
		delete(node.Labels, required.Key)
	case operator == corev1.NodeSelectorOpExists:
		node.Labels[required.Key] = "any"
	case len(required.Values) == 0:
	case operator == corev1.NodeSelectorOpGt:
		node.Labels[required.Key] = "1" + required.Values[0]
	case operator == corev1.NodeSelectorOpLt:
		node.Labels[required.Key] = "0"
	default:
		node.Labels[required.Key] = required.Values[0]
	}
}

// meets passes over the operators that only Karpenter has.
func meets(node *corev1.Node, requirements ...corev1.NodeSelectorRequirement) bool {
	return !slices.ContainsFunc(requirements, func(required corev1.NodeSelectorRequirement) bool {
		matches, err := corehelpers.MatchNodeSelectorTerms(node, &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{required}}},
		})
		return err == nil && !matches
	})
}

func withinLimits(pool *karpenter.NodePool, members []*corev1.Node, offer *corev1.Node) bool {
	for name, limit := range pool.Spec.Limits { // any order
		used := resource.Quantity{}
		for _, node := range append(members[:len(members):len(members)], offer) {
			has, stated := node.Status.Capacity[name]
			if name == "nodes" {
				has = resource.MustParse("1")
			} else if !stated {
				has = node.Status.Allocatable[name]
			}
			used.Add(has)
		}
		if used.Cmp(limit) > 0 {
			return false
		}
	}
	return true
}
