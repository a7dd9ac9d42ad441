package dump

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

const (
	templateHash       = appsv1.DefaultDeploymentUniqueLabelKey
	revisionAnnotation = "deployment.kubernetes.io/revision"
)

// attachToDeployments finds the Deployment of each inferred ReplicaSet by its
// name, which is the Deployment's and a hash.
func (c *completion) attachToDeployments(inferred []*appsv1.ReplicaSet) {
	setsOf := map[types.UID][]*appsv1.ReplicaSet{}
	// Some are owned by a Deployment that is absent too, and already has a UID.
	absent := map[types.NamespacedName]types.UID{}
	for _, set := range all(c, kube.ReplicaSets) {
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Kind == kube.Deployments.Kind {
			setsOf[owner.UID] = append(setsOf[owner.UID], set)
			absent[types.NamespacedName{Namespace: set.Namespace, Name: owner.Name}] = owner.UID
		}
	}
	inferredOf := map[types.UID][]*appsv1.ReplicaSet{}
	for _, set := range inferred {
		name := set.Name[:max(0, strings.LastIndexByte(set.Name, '-'))]
		switch deployment := get(c, kube.Deployments, set.Namespace, name); {
		case deployment != nil && kube.Matches(deployment.Spec.Selector, set.Labels):
			set.OwnerReferences = ownedBy(deployment)
			set.Spec.Selector = withHash(deployment.Spec.Selector, set.Labels[templateHash])
			inferredOf[deployment.UID] = append(inferredOf[deployment.UID], set)
		case deployment == nil && name != "" && set.Name == name+"-"+set.Labels[templateHash]:
			uid := cmp.Or(absent[types.NamespacedName{Namespace: set.Namespace, Name: name}], uidFor(keyOf(kube.Deployments.GroupKind, set.Namespace, name)))
			set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: name, UID: uid}, kube.Deployments.WithVersion("v1"))}
		}
	}
	for _, deployment := range all(c, kube.Deployments) {
		holdsTemplate := func(set *appsv1.ReplicaSet) bool {
			return equality.Semantic.DeepEqual(withoutHash(set.Spec.Template), withoutHash(deployment.Spec.Template))
		}
		if sets := inferredOf[deployment.UID]; len(sets) > 0 && !slices.ContainsFunc(setsOf[deployment.UID], holdsTemplate) {
			makeCurrent(deployment, sets)
		}
	}
}

// makeCurrent gives the Deployment's own template to the set that most likely
// had it. A pod's spec never equals it, so a rollout would start otherwise.
func makeCurrent(deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet) {
	matching := slices.DeleteFunc(slices.Clone(sets), func(set *appsv1.ReplicaSet) bool {
		return slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(wanted corev1.Container) bool {
			return !slices.ContainsFunc(set.Spec.Template.Spec.Containers, func(had corev1.Container) bool { return had.Image == wanted.Image })
		})
	})
	if len(matching) > 0 {
		sets = matching
	}
	current := slices.MaxFunc(sets, oldestFirst)
	current.Spec.Template, current.Spec.MinReadySeconds = *deployment.Spec.Template.DeepCopy(), deployment.Spec.MinReadySeconds
	if hash := current.Labels[templateHash]; hash != "" {
		metav1.SetMetaDataLabel(&current.Spec.Template.ObjectMeta, templateHash, hash)
	}
	if revision := deployment.Annotations[revisionAnnotation]; revision != "" {
		metav1.SetMetaDataAnnotation(&current.ObjectMeta, revisionAnnotation, revision)
	}
}

func withHash(selector *metav1.LabelSelector, hash string) *metav1.LabelSelector {
	if selector = selector.DeepCopy(); hash != "" {
		selector = metav1.AddLabelToSelector(selector, templateHash, hash)
	}
	return selector
}

func withoutHash(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, templateHash)
	return template
}

// inferDeployment returns nil if the sets have no label to be selected by.
func inferDeployment(group *orphans[*appsv1.ReplicaSet]) *appsv1.Deployment {
	var replicas int32
	var active []*appsv1.ReplicaSet
	for _, set := range group.members {
		if count := ptr.Deref(set.Spec.Replicas, 1); count > 0 {
			replicas, active = replicas+min(count, maxPods), append(active, set)
		}
	}
	if len(active) == 0 {
		active = group.members
	}
	current := slices.MaxFunc(active, func(a, b *appsv1.ReplicaSet) int {
		revision := func(set *appsv1.ReplicaSet) int {
			number, _ := strconv.Atoi(set.Annotations[revisionAnnotation]) // 0 if there is none
			return number
		}
		return cmp.Or(cmp.Compare(revision(a), revision(b)), oldestFirst(a, b))
	})
	if current.Spec.Selector == nil {
		return nil
	}
	selector := current.Spec.Selector.DeepCopy()
	maps.DeleteFunc(selector.MatchLabels, func(key, value string) bool {
		return key == templateHash || slices.ContainsFunc(group.members, func(set *appsv1.ReplicaSet) bool { return set.Labels[key] != value })
	})
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	deployment := &appsv1.Deployment{ObjectMeta: group.owner, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector, Template: withoutHash(*current.Spec.Template.DeepCopy()), MinReadySeconds: current.Spec.MinReadySeconds,
	}}
	if replicas > 0 && len(active) > 1 {
		// It was caught in a rollout whose size and pace are unknown, so that is held where it is.
		deployment.Spec.Paused = true
		deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
	}
	return deployment
}
