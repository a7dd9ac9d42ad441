package fidelity

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
)

const (
	storageClass = "zonal"
	// overlapping labels the budgets that share their pods.
	overlapping = "overlapping"
)

// features are what a full run must have met.
var features = []string{
	"Deployment", "StatefulSet", "DaemonSet", "taint", "selector", "resources", "host port", "anti-affinity", "affinity", "spread",
	"zonal volume", "priority", "budget",
}

// specimen is a generated cluster, and what is done to it.
type specimen struct {
	seed      uint64
	namespace string
	nodes     []*corev1.Node
	// late is cordoned while the workloads are installed, which crowds them on the others.
	late      string
	workloads []workload
	// drains are the batches of nodes that are drained at once.
	drains       [][]string
	rollOutFirst bool
	features     map[string]bool
}

type workload struct {
	// objects has the workload itself last.
	objects []kube.Object
	// rollout is a strategic merge patch, or empty.
	rollout string
}

type generator struct {
	*rand.Rand
	*specimen
	workers int
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// has switches a feature on, one time in so many.
func (g *generator) has(feature string, oneIn int) bool {
	on := g.IntN(oneIn) == 0
	if on {
		g.features[feature] = true
	}
	return on
}

func generate(seed uint64) *specimen {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.specimen = &specimen{seed: seed, namespace: fmt.Sprint("c", seed), features: map[string]bool{}, rollOutFirst: g.IntN(3) == 0}
	g.addNodes()
	for i := range oneOf(g, 1, 2, 2, 3) {
		g.addWorkload(i)
	}
	batch := oneOf(g, 1, 1, 1, 2)
	for i, at := range g.Perm(len(g.nodes))[:min(len(g.nodes), 3)] {
		if i%batch == 0 {
			g.drains = append(g.drains, nil)
		}
		g.drains[i/batch] = append(g.drains[i/batch], g.nodes[at].Name)
	}
	return g.specimen
}

func (g *generator) addNodes() {
	g.workers = 2 + g.IntN(3)
	zones := oneOf(g, 2, 3, 3)
	for i := range g.workers + g.IntN(2) {
		name := fmt.Sprintf("%s-node-%d", g.namespace, i)
		room := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelTopologyZone: string(rune('a' + i%zones)), "disk": []string{"ssd", "hdd"}[i/2%2],
			}},
			Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		if i == g.workers {
			g.features["taint"] = true
			node.Labels["role"] = "infra"
			node.Spec.Taints = []corev1.Taint{{Key: "infra", Effect: oneOf(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)}}
		}
		g.nodes = append(g.nodes, node)
	}
	if g.IntN(6) == 0 {
		g.late = g.nodes[g.IntN(g.workers)].Name
	}
}

func selectorOf(index int) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("w", index)}}
}

func (g *generator) addWorkload(index int) {
	selector, kind := selectorOf(index), oneOf(g, "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet")
	g.features[kind] = true
	meta := metav1.ObjectMeta{Namespace: g.namespace, Name: selector.MatchLabels["app"]}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}}
	room := g.place(&template.Spec)
	if kind != "DaemonSet" {
		g.relate(&template.Spec, index)
	}
	// As many replicas as nodes leave the scheduler no choice.
	replicas := int32(max(oneOf(g, room, room, room, room-1, 1, 2), 1))
	var w workload
	if kind != "DaemonSet" && g.has("budget", 2) || g.has("budget", 8) {
		w.objects = g.budgets(meta, selector, replicas)
	}
	switch kind {
	case "Deployment":
		if replicas == 1 && g.has("zonal volume", 3) {
			claim := newClaim(meta)
			claim.Spec.StorageClassName = new(oneOf(g, storageClass, storageClass, "missing"))
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
			w.objects, template.Spec.Volumes = append(w.objects, claim), []corev1.Volume{{Name: "data", VolumeSource: source}}
		}
		w.objects = append(w.objects, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: selector, Template: template, Strategy: g.deploymentStrategy(),
		}})
	case "StatefulSet":
		w.objects = append(w.objects, &appsv1.StatefulSet{ObjectMeta: meta, Spec: g.statefulSet(replicas, selector, template)})
	default:
		one, none := new(intstr.FromInt32(1)), new(intstr.FromInt32(0))
		update := oneOf(g, nil, &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("50%"))}, &appsv1.RollingUpdateDaemonSet{MaxSurge: one, MaxUnavailable: none})
		w.objects = append(w.objects, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: selector, Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: update},
		}})
	}
	const patch = `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"example.com/app:2"%s}]}}}}`
	switch draw := g.IntN(10); {
	case draw == 0:
		w.rollout = fmt.Sprintf(patch, `,"resources":{"requests":{"cpu":"5"}}`)
	case draw < 7:
		w.rollout = fmt.Sprintf(patch, "")
	}
	g.workloads = append(g.workloads, w)
}

// place says what a pod needs of a node, and returns how many nodes will do.
func (g *generator) place(pod *corev1.PodSpec) (room int) {
	container := corev1.Container{Name: "main", Image: "example.com/app:1"}
	container.Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")}
	if g.has("resources", 4) {
		for _, name := range oneOf(g, []corev1.ResourceName{"cpu"}, []corev1.ResourceName{"memory"}, []corev1.ResourceName{"cpu", "memory"}) {
			container.Resources.Requests[name] = resource.MustParse(map[corev1.ResourceName]string{"cpu": "2500m", "memory": "10Gi"}[name])
		}
		if g.has("priority", 3) {
			pod.PriorityClassName = "system-cluster-critical"
		}
	}
	if g.has("host port", 5) {
		container.Ports = []corev1.ContainerPort{{ContainerPort: 8080, HostPort: oneOf[int32](g, 9100, 9101, 9102)}}
	}
	pod.Containers = []corev1.Container{container}
	if g.IntN(3) == 0 {
		// With no key it tolerates a cordon too.
		pod.Tolerations = []corev1.Toleration{{Key: oneOf(g, "infra", "infra", "infra", ""), Operator: corev1.TolerationOpExists}}
	}
	var key, value string
	if g.has("selector", 3) {
		node := g.nodes[g.IntN(g.workers)]
		key = oneOf(g, "disk", corev1.LabelTopologyZone, corev1.LabelHostname)
		if value = node.Labels[key]; g.IntN(2) == 0 {
			pod.NodeSelector = map[string]string{key: value}
		} else {
			pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}}}},
			}}}
		}
	}
	for _, node := range g.nodes {
		if node.Labels[key] == value && (node.Spec.Taints == nil || pod.Tolerations != nil) {
			room++
		}
	}
	return room
}

// relate says where a pod may go, given the others.
func (g *generator) relate(pod *corev1.PodSpec, index int) {
	topology := oneOf(g, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone)
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	switch {
	case g.has("anti-affinity", 3):
		from := oneOf(g, index, index, index, max(index-1, 0))
		pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: selectorOf(from)}},
		}
	case g.has("spread", 3):
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: topology, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selectorOf(index),
			NodeTaintsPolicy: oneOf(g, nil, new(corev1.NodeInclusionPolicyHonor)), MinDomains: oneOf(g, nil, nil, new(int32(3))),
			MatchLabelKeys: oneOf(g, nil, []string{appsv1.DefaultDeploymentUniqueLabelKey}),
		}}
	case g.has("affinity", 6):
		pod.Affinity.PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: selectorOf(max(index-1, 0))}},
		}
	}
}

func (g *generator) budgets(meta metav1.ObjectMeta, selector *metav1.LabelSelector, replicas int32) []kube.Object {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, UnhealthyPodEvictionPolicy: oneOf(g, nil, new(policyv1.AlwaysAllow)),
	}}
	if g.IntN(2) == 0 {
		budget.Spec.MinAvailable = new(oneOf(g, intstr.FromInt32(1), intstr.FromInt32(replicas-1), intstr.FromInt32(replicas), intstr.FromString("50%")))
	} else {
		budget.Spec.MaxUnavailable = new(oneOf(g, intstr.FromInt32(1), intstr.FromInt32(1), intstr.FromInt32(0), intstr.FromString("34%")))
	}
	if g.IntN(15) > 0 {
		return []kube.Object{budget}
	}
	budget.Labels = map[string]string{overlapping: "yes"}
	second := budget.DeepCopy()
	second.Name += "-again"
	return []kube.Object{budget, second}
}

func (g *generator) deploymentStrategy() appsv1.DeploymentStrategy {
	rolling := func(surge, unavailable intstr.IntOrString) appsv1.DeploymentStrategy {
		return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: &unavailable}}
	}
	return oneOf(g, appsv1.DeploymentStrategy{}, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		rolling(intstr.FromInt32(0), intstr.FromInt32(1)), rolling(intstr.FromInt32(1), intstr.FromInt32(1)), rolling(intstr.FromString("50%"), intstr.FromString("50%")))
}

func (g *generator) statefulSet(replicas int32, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) appsv1.StatefulSetSpec {
	spec := appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: selector, Template: template, PodManagementPolicy: oneOf(g, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
	}
	if g.IntN(6) == 0 {
		spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	}
	if g.has("zonal volume", 2) {
		spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*newClaim(metav1.ObjectMeta{Name: "data"})}
	}
	return spec
}

func newClaim(meta metav1.ObjectMeta) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(storageClass), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
	}}
}
