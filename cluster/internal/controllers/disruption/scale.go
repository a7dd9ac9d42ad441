package disruption

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
)

var (
	scalable = []schema.GroupKind{kube.Deployments.GroupKind, kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind, lookalike.ReplicationControllers}
	// unscalable are the owners of pods that are known to have no scale, by resource name.
	unscalable = map[schema.GroupKind]string{
		kube.DaemonSets.GroupKind: "daemonsets.apps", kube.Jobs.GroupKind: "jobs.batch", kube.Nodes.GroupKind: "nodes",
	}
)

func replicasOf(workload kube.Object) int32 {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		return ptr.Deref(workload.Spec.Replicas, 1)
	case *appsv1.ReplicaSet:
		return ptr.Deref(workload.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		return ptr.Deref(workload.Spec.Replicas, 1)
	case *unstructured.Unstructured:
		return ptr.Deref(lookalike.ReplicaSet(workload).Spec.Replicas, 1)
	}
	return -1
}

func (c *controller) watchScales() {
	for _, kind := range scalable {
		c.env.View.Watch(kind, func(change kube.Change) {
			if replicasOf(change.Old) != replicasOf(change.New) || !control.SameOwners(change.Old.GetOwnerReferences(), change.New.GetOwnerReferences()) {
				workload := change.Latest()
				if set := lookalike.ReplicaSet(workload); set != nil {
					workload = set
				}
				c.wake(workload.GetNamespace(), kube.TemplateOf(workload).Labels)
			}
		})
	}
}

// scale sums the replicas that the controllers of the pods ask for.
func (c *controller) scale(budget *policyv1.PodDisruptionBudget, pods *ledger) (scale int32, err error) {
	if pods.bare > 0 && budget.Status.ObservedGeneration != budget.Generation {
		c.env.Event(budget, "UnmanagedPods", fmt.Sprintf("%d of its pods have no controller, and add nothing to the expected number", pods.bare))
	}
	counted := map[types.UID]bool{}
	var unknown []owner
	for _, o := range pods.owners {
		if resource, found := unscalable[kindOf(o.ref)]; found {
			return 0, fmt.Errorf("%s does not implement the scale subresource", resource)
		}
		workload := c.workload(budget.Namespace, o.ref)
		if workload == nil {
			unknown = append(unknown, o)
			continue
		}
		if parent := metav1.GetControllerOfNoCopy(workload); parent != nil && parent.Kind == kube.Deployments.Kind {
			if deployment := c.workload(budget.Namespace, parent); deployment != nil {
				workload = deployment
			}
		}
		if !counted[workload.GetUID()] {
			counted[workload.GetUID()], scale = true, scale+replicasOf(workload)
		}
	}
	// Only the real controller knows whether such an owner has a scale, and a dump has its answer.
	if told := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition); len(unknown) > 0 && told != nil &&
		told.Reason == policyv1.SyncFailedReason && !slices.Contains(scalable, kindOf(unknown[0].ref)) {
		return 0, errors.New(told.Message)
	}
	return c.addUnknown(budget, scale, unknown), nil
}

// addUnknown counts each owner that is not modelled, or not there, with the most
// pods that it was seen with. At first the status stands in for that memory.
func (c *controller) addUnknown(budget *policyv1.PodDisruptionBudget, scale int32, unknown []owner) int32 {
	most, remembered := c.mostPods[budget.UID]
	if !remembered {
		most = map[types.UID]int32{}
		c.mostPods[budget.UID] = most
	}
	for _, o := range unknown {
		most[o.ref.UID] = max(most[o.ref.UID], o.active)
		scale += most[o.ref.UID]
	}
	if before := budget.Status.ExpectedPods; !remembered && len(unknown) > 0 && before > scale && budget.Status.ObservedGeneration == budget.Generation {
		most[unknown[0].ref.UID] += before - scale
		return before
	}
	return scale
}

func kindOf(ref *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// workload returns the owner if it is there and has a scale, else nil.
func (c *controller) workload(namespace string, ref *metav1.OwnerReference) kube.Object {
	if kind := kindOf(ref); slices.Contains(scalable, kind) {
		if workload := c.env.View.Get(kind, namespace, ref.Name); workload != nil && workload.GetUID() == ref.UID {
			return workload
		}
	}
	return nil
}
