package runner

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
)

// mostPods is the limit that a dump has too.
const mostPods = 500_000

// limitPods refuses a scenario as soon as its workloads ask for more pods than that.
func (r *run) limitPods() {
	var total int64
	for _, kind := range []schema.GroupKind{
		kube.Deployments.GroupKind, kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind, kube.Jobs.GroupKind, lookalike.ReplicationControllers,
	} {
		r.view.Watch(kind, func(change kube.Change) {
			if total += podsAskedBy(change.New) - podsAskedBy(change.Old); total > mostPods {
				r.abort("", fmt.Errorf("with %s, the workloads ask for %d pods, which is past the limit of 500,000", kube.KeyOf(change.Latest()), total))
			}
		})
	}
}

func podsAskedBy(workload kube.Object) int64 {
	switch workload := workload.(type) {
	case nil:
		return 0
	case *appsv1.Deployment:
		return int64(ptr.Deref(workload.Spec.Replicas, 1))
	case *appsv1.StatefulSet:
		return int64(ptr.Deref(workload.Spec.Replicas, 1))
	case *batchv1.Job:
		return int64(ptr.Deref(workload.Spec.Completions, ptr.Deref(workload.Spec.Parallelism, 1)) - workload.Status.Succeeded)
	}
	if owner := metav1.GetControllerOfNoCopy(workload); owner != nil && owner.Kind == kube.Deployments.Kind {
		return 0
	}
	return int64(ptr.Deref(lookalike.ReplicaSet(workload).Spec.Replicas, 1))
}
