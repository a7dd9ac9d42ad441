package dump

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// orphans are the objects of one controller that the dump lacks, oldest first.
type orphans[T kube.Object] struct {
	kind schema.GroupKind
	// owner has the controller's name and UID, and the age of its oldest object.
	owner   metav1.ObjectMeta
	members []T
}

func orphansOf[T kube.Object](c *completion, kind kube.Typed[T]) (groups []*orphans[T]) {
	byOwner := map[sim.Key]*orphans[T]{}
	for _, object := range all(c, kind) {
		owner := metav1.GetControllerOfNoCopy(object)
		if owner == nil || owner.Name == "" {
			continue
		}
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		key := keyOf(kind, object.GetNamespace(), owner.Name)
		if c.byKey[key] != nil {
			continue
		}
		if byOwner[key] == nil {
			byOwner[key] = &orphans[T]{kind: kind, owner: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: owner.UID, Generation: 1}}
			groups = append(groups, byOwner[key])
		}
		byOwner[key].members = append(byOwner[key].members, object)
	}
	for _, group := range groups {
		slices.SortStableFunc(group.members, oldestFirst)
		group.owner.CreationTimestamp = group.members[0].GetCreationTimestamp()
	}
	return groups
}

func oldestFirst[T kube.Object](a, b T) int {
	return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
}

func ownedBy(owner kube.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

// inferWorkloads gives pods the controllers that they name. Each is made so that
// it has nothing to do as long as the pods stay, and brings an evicted one back alike.
func (c *completion) inferWorkloads() {
	var replicaSets []*appsv1.ReplicaSet
	for _, group := range orphansOf(c, kube.Pods) {
		finished := slices.DeleteFunc(slices.Clone(group.members), func(pod *corev1.Pod) bool { return !kube.PodFinished(pod) })
		if group.members = slices.DeleteFunc(group.members, kube.PodFinished); len(group.members) == 0 {
			continue
		}
		switch group.kind {
		case kube.ReplicaSets.GroupKind:
			set := inferReplicaSet(group)
			c.assume(group.kind, set)
			replicaSets = append(replicaSets, set)
		case kube.StatefulSets.GroupKind:
			c.assume(group.kind, c.inferStatefulSet(group))
		case kube.DaemonSets.GroupKind:
			c.assume(group.kind, c.inferDaemonSet(group))
		case kube.Jobs.GroupKind:
			c.assume(group.kind, inferJob(group, finished))
		}
	}
	c.attachToDeployments(replicaSets)
	for _, group := range orphansOf(c, kube.ReplicaSets) {
		if group.kind == kube.Deployments.GroupKind {
			if deployment := inferDeployment(group); deployment != nil {
				c.assume(group.kind, deployment)
			}
		}
	}
}

// staying counts the pods that their controller has not yet replaced.
func staying(pods []*corev1.Pod) (count int32) {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			count++
		}
	}
	return count
}

func inferReplicaSet(group *orphans[*corev1.Pod]) *appsv1.ReplicaSet {
	template, selector := templateFrom(group)
	set := &appsv1.ReplicaSet{ObjectMeta: group.owner, Spec: appsv1.ReplicaSetSpec{Replicas: new(staying(group.members)), Selector: selector, Template: template}}
	set.Labels = maps.Clone(template.Labels)
	return set
}

// atOneRevision is false if a rolling update would replace some of the pods.
func atOneRevision(pods []*corev1.Pod) bool {
	revision := func(pod *corev1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return revision(pod) == "" || revision(pod) != revision(pods[0]) })
}

func (c *completion) inferStatefulSet(group *orphans[*corev1.Pod]) *appsv1.StatefulSet {
	template, selector := templateFrom(group)
	set := &appsv1.StatefulSet{ObjectMeta: group.owner, Spec: appsv1.StatefulSetSpec{Selector: selector, ServiceName: template.Spec.Subdomain}}
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	model := group.members[len(group.members)-1]
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.PersistentVolumeClaim == nil || volume.PersistentVolumeClaim.ClaimName != volume.Name+"-"+model.Name {
			return false
		}
		claim := get(c, kube.Claims, model.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if claim != nil {
			spec := claim.Spec.DeepCopy()
			spec.VolumeName = ""
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: *spec})
		}
		return claim != nil
	})
	lowest, highest := int64(math.MaxInt32), int64(-1)
	for _, pod := range group.members {
		if ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 31); err == nil && ordinal >= 0 {
			lowest, highest = min(lowest, ordinal), max(highest, ordinal)
		}
	}
	if set.Spec.Template, set.Spec.Replicas = template, new(int32(max(highest-lowest+1, 0))); highest >= 0 && lowest > 0 {
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(lowest)}
	}
	if !atOneRevision(group.members) {
		set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	}
	return set
}

// hasClaimTemplate reports whether a StatefulSet puts a claim of its own in the place of a volume.
func hasClaimTemplate(object kube.Object, volume string) bool {
	set, ok := object.(*appsv1.StatefulSet)
	return ok && slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == volume })
}

func (c *completion) inferDaemonSet(group *orphans[*corev1.Pod]) *appsv1.DaemonSet {
	template, selector := templateFrom(group)
	covered := map[string]bool{}
	for _, pod := range group.members {
		covered[cmp.Or(pod.Spec.NodeName, pinnedTo(&pod.Spec))] = true
	}
	// The controller overwrites a pod's required node affinity with the name
	// of its node, so all that is left of the template's is where the pods are.
	var with []corev1.NodeSelectorTerm
	var without []corev1.NodeSelectorRequirement
	wanted := labels.SelectorFromValidatedSet(template.Spec.NodeSelector)
	for _, node := range c.byKind[kube.Nodes.GroupKind] {
		named := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node.GetName()}}
		if covered[node.GetName()] {
			named.Operator = corev1.NodeSelectorOpIn
			with = append(with, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{named}})
		} else if wanted.Matches(labels.Set(node.GetLabels())) {
			without = append(without, named)
		}
	}
	switch {
	case len(without) == 0:
		requireNodes(&template.Spec, nil)
	case len(without) <= len(with):
		requireNodes(&template.Spec, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: without}}})
	case len(with) > 0:
		requireNodes(&template.Spec, &corev1.NodeSelector{NodeSelectorTerms: with})
	}
	count := int32(len(covered))
	set := &appsv1.DaemonSet{
		ObjectMeta: group.owner, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template},
		Status: appsv1.DaemonSetStatus{ObservedGeneration: 1, DesiredNumberScheduled: count, CurrentNumberScheduled: count, UpdatedNumberScheduled: count},
	}
	if !atOneRevision(group.members) {
		set.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	}
	return set
}

func inferJob(group *orphans[*corev1.Pod], finished []*corev1.Pod) *batchv1.Job {
	template, selector := templateFrom(group)
	if template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	var succeeded, failed int32
	for _, pod := range finished {
		if pod.Status.Phase == corev1.PodSucceeded {
			succeeded++
		} else {
			failed++
		}
	}
	const defaultBackoffLimit = 6
	active := max(staying(group.members), 1)
	return &batchv1.Job{
		ObjectMeta: group.owner,
		Spec: batchv1.JobSpec{
			Parallelism: new(active), Completions: new(active + succeeded), BackoffLimit: new(defaultBackoffLimit + failed),
			ManualSelector: new(true), Selector: selector, Template: template,
		},
		Status: batchv1.JobStatus{Succeeded: succeeded, Failed: failed},
	}
}
