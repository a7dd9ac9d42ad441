package gaps

import (
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
)

// lookAtCustom finds a workload of another controller that has got no pods.
func (f *Finder) lookAtCustom(object *unstructured.Unstructured) {
	containers, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec", "containers")
	replicas, scaled, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	if containers == nil || scaled && replicas == 0 || kube.KindOf(object) == lookalike.ReplicationControllers {
		return
	}
	subject := kube.KeyOf(object).String()
	owns := slices.ContainsFunc(f.View.Kinds(), func(kind schema.GroupKind) bool { return len(f.View.Owned(kind, object.GetUID())) > 0 })
	before, seen := f.generations[object.GetUID()]
	switch f.generations[object.GetUID()] = object.GetGeneration(); {
	case seen && before != object.GetGeneration():
		f.note(found{subject, gap{assumption: "it has changed, and its controller is not run: the rollout that would follow was not rehearsed"}, true})
	case !owns && object.Object["status"] == nil:
		f.note(found{subject, gap{assumption: "its controller is not run, so it has no pods: what a drain would do to them was not rehearsed"}, true})
	case lookalike.Deployment(object) != nil:
		f.add(subject, gap{assumption: "its controller is not run: it is assumed to keep its replicas and template"})
	}
}

// lookAtTemplates finds those that no pod has run yet, and that a drain will start.
func (f *Finder) lookAtTemplates() {
	for _, kind := range []schema.GroupKind{kube.StatefulSets.GroupKind, kube.DaemonSets.GroupKind} {
		for _, workload := range f.View.List(kind, "") {
			pods := kube.Pods.Owned(f.View, workload.GetUID())
			if !rollsOnDelete(workload) || len(pods) == 0 {
				continue
			}
			for _, container := range kube.TemplateOf(workload).Spec.Containers {
				if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return runs(pod, container.Image) }) {
					f.add(kube.KeyOf(workload).String(), gap{decisive: true, assumption: fmt.Sprintf(
						"its template has the image %s, which none of its pods has run: a replacement starts it for the first time, and is assumed to work", container.Image)})
				}
			}
		}
	}
}

func rollsOnDelete(workload kube.Object) bool {
	if set, ok := workload.(*appsv1.StatefulSet); ok {
		return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	}
	return workload.(*appsv1.DaemonSet).Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
}

// runs lets admission have moved an image to a mirror, or added its digest.
func runs(pod *corev1.Pod, image string) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
		own, wanted := path.Base(container.Image), path.Base(image)
		return own == wanted || strings.HasPrefix(own, wanted+"@")
	})
}
