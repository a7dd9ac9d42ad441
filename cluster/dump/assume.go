package dump

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

var (
	runtimeClasses = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	// podsAndOwners come each before the kinds that may own it.
	podsAndOwners = []schema.GroupKind{
		kube.Pods.GroupKind, kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind, kube.DaemonSets.GroupKind,
		kube.Jobs.GroupKind, kube.Deployments.GroupKind, kube.CronJobs.GroupKind,
	}

	// What every cluster starts with.
	systemNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}
	systemPriorities = []string{"system-cluster-critical", "system-node-critical"}
)

// eachPodSpec visits pods, then the templates of workloads.
func (c *completion) eachPodSpec(visit func(object kube.Object, spec *corev1.PodSpec)) {
	for _, kind := range podsAndOwners {
		for _, object := range c.byKind[kind] {
			if pod, ok := object.(*corev1.Pod); ok {
				visit(pod, &pod.Spec)
			} else {
				visit(object, &kube.TemplateOf(object).Spec)
			}
		}
	}
}

func (c *completion) assumeNamespaces() {
	for _, kind := range c.kinds() {
		for _, object := range c.byKind[kind] {
			if name := object.GetNamespace(); name != "" && !slices.Contains(systemNamespaces, name) && !c.has(kube.Namespaces.GroupKind, "", name) {
				c.assume(kube.Namespaces.GroupKind, &corev1.Namespace{
					ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
				})
			}
		}
	}
}

// assumePodNeeds adds what admission looks up. A class takes its values from
// the first pod that was admitted with it.
func (c *completion) assumePodNeeds() {
	c.eachPodSpec(func(object kube.Object, spec *corev1.PodSpec) {
		account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
		if account != "default" && !c.has(kube.ServiceAccounts.GroupKind, object.GetNamespace(), account) {
			c.assume(kube.ServiceAccounts.GroupKind, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: account}})
		}
		if name := spec.PriorityClassName; name != "" && !slices.Contains(systemPriorities, name) && !c.has(kube.PriorityClasses.GroupKind, "", name) {
			c.assume(kube.PriorityClasses.GroupKind, &schedulingv1.PriorityClass{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Value: ptr.Deref(spec.Priority, 0), PreemptionPolicy: spec.PreemptionPolicy,
			})
		}
		if name := ptr.Deref(spec.RuntimeClassName, ""); name != "" && !c.has(runtimeClasses, "", name) {
			c.assume(runtimeClasses, runtimeClass(name, spec.Overhead))
		}
	})
}

func runtimeClass(name string, overhead corev1.ResourceList) kube.Object {
	class := &unstructured.Unstructured{Object: map[string]any{"handler": "assumed"}}
	class.SetName(name)
	if len(overhead) > 0 {
		fixed := map[string]any{}
		for name, quantity := range overhead { // any order
			fixed[string(name)] = quantity.String()
		}
		class.Object["overhead"] = map[string]any{"podFixed": fixed}
	}
	return class
}

// assumeNodes adds the nodes that running pods are on, and brings those that
// were written by hand to life.
func (c *completion) assumeNodes() {
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range all(c, kube.Pods) {
		if pod.Spec.NodeName != "" && !kube.PodFinished(pod) {
			podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(podsOn)) {
		if !c.has(kube.Nodes.GroupKind, "", name) {
			c.assume(kube.Nodes.GroupKind, nodeFor(name, podsOn[name]))
		}
	}
	for _, node := range all(c, kube.Nodes) {
		if node.ResourceVersion != "" {
			continue
		}
		status := &node.Status
		if len(status.Conditions) == 0 {
			status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		}
		if len(status.Allocatable) == 0 {
			status.Allocatable = maps.Clone(status.Capacity)
		}
		if len(status.Allocatable) == 0 {
			status.Allocatable = roomFor(podsOn[node.Name])
			status.Capacity = maps.Clone(status.Allocatable)
			c.unsized = append(c.unsized, node.Name)
		}
	}
}

// nodeFor has the labels that its pods ask for.
func nodeFor(name string, pods []*corev1.Pod) *corev1.Node {
	room := roomFor(pods)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: maps.Clone(room)},
	}
	for _, pod := range pods {
		if required := requiredNodes(&pod.Spec); required != nil && len(required.NodeSelectorTerms) > 0 {
			for _, need := range required.NodeSelectorTerms[0].MatchExpressions {
				if _, set := node.Labels[need.Key]; !set && (need.Operator == corev1.NodeSelectorOpIn || need.Operator == corev1.NodeSelectorOpExists) {
					node.Labels[need.Key] = cmp.Or(need.Values...)
				}
			}
		}
		maps.Copy(node.Labels, pod.Spec.NodeSelector)
		for _, owner := range pod.OwnerReferences {
			if owner.Kind == kube.Nodes.Kind && owner.Name == name {
				node.UID = owner.UID
			}
		}
	}
	return node
}

func requiredNodes(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// roomFor is twice what the pods ask for, and at least a small node's. A guess
// that is too tight would show as a hang that the real cluster does not have.
func roomFor(pods []*corev1.Pod) corev1.ResourceList {
	room := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(2*int64(len(pods)), resource.DecimalSI)}
	for _, pod := range pods {
		for name, request := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) { // any order
			sum := room[name]
			sum.Add(request)
			sum.Add(request)
			room[name] = sum
		}
	}
	for _, least := range [][2]string{{"cpu", "4"}, {"memory", "16Gi"}, {"pods", "110"}, {"ephemeral-storage", "100Gi"}} {
		if name, quantity := corev1.ResourceName(least[0]), resource.MustParse(least[1]); quantity.Cmp(room[name]) > 0 {
			room[name] = quantity
		}
	}
	return room
}
