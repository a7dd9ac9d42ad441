package standin

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/sim"
)

// KeepReplicas stands in for the controllers of Argo Rollouts and DeploymentConfigs.
// Each that has no revision gets a ReplicaSet, and its one active revision follows its count.
func KeepReplicas(kernel *sim.Kernel, cluster admin.Cluster) {
	view, loop := cluster.View(), &Loop{}
	kinds := []schema.GroupKind{lookalike.Rollouts, lookalike.DeploymentConfigs}
	loop.Sync = func() (err error) {
		for _, object := range slices.Concat(view.List(kinds[0], ""), view.List(kinds[1], "")) {
			err = errors.Join(err, keepReplicas(cluster, lookalike.Deployment(object)))
		}
		return err
	}
	wake := func(kube.Change) {
		if loop.Actor == nil {
			loop.Actor = NewActor(kernel, "deployers")
		}
		loop.Wake()
	}
	for _, kind := range kinds {
		if view.Watch(kind, wake); len(view.List(kind, "")) > 0 {
			wake(kube.Change{})
		}
	}
}

func keepReplicas(cluster admin.Cluster, deployer *appsv1.Deployment) error {
	view, wanted := cluster.View(), ptr.Deref(deployer.Spec.Replicas, 1)
	revisions := slices.Concat(view.Owned(kube.ReplicaSets.GroupKind, deployer.UID), view.Owned(lookalike.ReplicationControllers, deployer.UID))
	if len(revisions) == 0 && len(deployer.Spec.Template.Spec.Containers) > 0 && deployer.DeletionTimestamp == nil {
		_, err := admin.Send(cluster, kube.Create, &appsv1.ReplicaSet{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: kube.ReplicaSets.Kind},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: deployer.Namespace, GenerateName: deployer.Name + "-",
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(deployer, deployer.GroupVersionKind())},
			},
			Spec: appsv1.ReplicaSetSpec{Replicas: &wanted, Selector: deployer.Spec.Selector, Template: deployer.Spec.Template},
		}, "stands for the revision that its controller would make")
		return err
	}
	active := slices.DeleteFunc(revisions, func(revision kube.Object) bool {
		return ptr.Deref(lookalike.ReplicaSet(revision).Spec.Replicas, 1) == 0
	})
	if len(active) != 1 || ptr.Deref(lookalike.ReplicaSet(active[0]).Spec.Replicas, 1) == wanted {
		return nil
	}
	patch := map[string]any{"spec": map[string]int32{"replicas": wanted}}
	return admin.MergePatch(cluster, kube.KindOf(active[0]), deployer.Namespace, active[0].GetName(), patch, "follows the replicas of "+deployer.Name)
}
