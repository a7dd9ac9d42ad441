package dump

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// gaps tells what the dump lacks that could change the answer. It must see the
// objects as they were read.
func (c *completion) gaps(dropped map[schema.GroupKind]bool) (notes []Note) {
	notChecked := func(kind schema.GroupKind, resource, consequence string) {
		notes = append(notes, Note{NotChecked, kind.Kind, fmt.Sprintf(
			"the dump has no %s objects, so %s; add the output of `kubectl get %s -o yaml`, or use `upsim snapshot`, which also records that there are none",
			kind.Kind, consequence, resource)})
	}
	pods := all(c, kube.Pods)
	running := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !kube.PodFinished(pod) })
	if running && !c.collected[kube.Budgets.GroupKind] {
		notChecked(kube.Budgets.GroupKind, "poddisruptionbudgets -A", "a disruption budget that blocks a drain cannot be seen")
	}
	if !c.collected[kube.Pods.GroupKind] && c.collected[kube.Nodes.GroupKind] && c.hasRunningWorkloads() {
		notChecked(kube.Pods.GroupKind, "pods -A", "its workloads are placed anew, and replicas that share a node today cannot be seen")
	}
	if missing := c.missingNodes(pods); len(missing) > 0 && len(c.byKind[kube.Nodes.GroupKind]) == 0 {
		notChecked(kube.Nodes.GroupKind, "nodes", "the nodes' room, labels and taints are guesses")
	} else if len(missing) > 0 {
		notes = append(notes, Note{NotChecked, kube.Nodes.Kind, "pods run on nodes that the dump lacks, whose room, labels and taints are guesses: " + some(missing)})
	}
	claims, neededBy := c.missingClaims()
	mounted := false
	for _, name := range claims {
		pod, isPod := neededBy[name].(*corev1.Pod)
		mounted = mounted || isPod && pod.Spec.NodeName != ""
	}
	if !c.collected[kube.Volumes.GroupKind] && (mounted || slices.ContainsFunc(all(c, kube.Claims), c.lacksVolume)) {
		notChecked(kube.Volumes.GroupKind, "persistentvolumes", "a volume that ties a pod to a node or zone cannot be seen")
	}
	if mounted && !c.collected[kube.Claims.GroupKind] {
		notChecked(kube.Claims.GroupKind, "persistentvolumeclaims -A", "the volumes of its pods are guesses")
	}
	for _, kind := range slices.SortedFunc(maps.Keys(dropped), compareKinds) {
		if kind.Kind == "PodSecurityPolicy" {
			notes = append(notes, Note{NotModelled, kind.Kind, "the dump's " + kind.Kind + " objects are left out; they are assumed to refuse no pod"})
		}
	}
	for _, kind := range c.leftOut {
		notes = append(notes, Note{NotModelled, kind.Kind, "no CRD can define " + kind.String() + ", so those objects are left out and assumed to have no effect"})
	}
	return notes
}

func (c *completion) hasRunningWorkloads() bool {
	return slices.ContainsFunc(all(c, kube.Deployments), func(d *appsv1.Deployment) bool { return d.Status.ReadyReplicas > 0 }) ||
		slices.ContainsFunc(all(c, kube.StatefulSets), func(s *appsv1.StatefulSet) bool { return s.Status.ReadyReplicas > 0 })
}

func (c *completion) missingNodes(pods []*corev1.Pod) []string {
	missing := map[string]bool{}
	for _, pod := range pods {
		if name := pod.Spec.NodeName; name != "" && !kube.PodFinished(pod) && !c.has(kube.Nodes.GroupKind, "", name) {
			missing[name] = true
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

// assumedAs says what stands in for a missing object, if it is more than "to exist".
var assumedAs = map[schema.GroupKind]string{
	kube.Deployments.GroupKind:     "inferred from their pods or ReplicaSets",
	kube.ReplicaSets.GroupKind:     "inferred from their pods",
	kube.StatefulSets.GroupKind:    "inferred from their pods",
	kube.DaemonSets.GroupKind:      "inferred from their pods",
	kube.Jobs.GroupKind:            "inferred from their pods",
	kube.Nodes.GroupKind:           "assumed ready, with room for twice their pods",
	kube.Claims.GroupKind:          "assumed bound",
	kube.Volumes.GroupKind:         "assumed to be reachable from every node",
	kube.StorageClasses.GroupKind:  "assumed to make a volume for its first consumer",
	kube.PriorityClasses.GroupKind: "assumed to have the priority of their pods, or else 0",
}

// assumptions has one note for each kind of which objects were added.
func (c *completion) assumptions() (notes []Note) {
	for _, kind := range slices.SortedFunc(maps.Keys(c.assumed), compareKinds) {
		names := slices.Sorted(slices.Values(c.assumed[kind]))
		lack, as := "the dump lacks some "+kind.Kind+" objects", "assumed to exist"
		if len(names) == len(c.byKind[kind]) {
			lack = "the dump has no " + kind.Kind + " objects"
		}
		if assumedAs[kind] != "" {
			as = assumedAs[kind]
		}
		notes = append(notes, Note{Assumed, kind.Kind, fmt.Sprintf("%s; those it refers to (%d) are %s: %s", lack, len(names), as, some(names))})
	}
	if len(c.unsized) > 0 {
		notes = append(notes, Note{Assumed, kube.Nodes.Kind, "nodes that give no capacity have 4 CPUs, 16 GiB and 110 pods, or twice what their pods ask for: " + some(c.unsized)})
	}
	return notes
}
