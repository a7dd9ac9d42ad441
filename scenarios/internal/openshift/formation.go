package openshift

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/machines"
)

// poolLabel is put on a node that no pool of the input selects.
const poolLabel = "upsim/pool"

// PoolOptions apply to every pool but the control plane's.
type PoolOptions struct {
	MaxUnavailable    *intstr.IntOrString
	ControlPlaneFirst bool
	// Leaves, if set, picks the nodes that something else updates.
	Leaves func(*corev1.Node) bool
}

// FormPools creates the wanted pools beside those that the cluster has, and
// more for the nodes that none of them selects.
func FormPools(cluster admin.Cluster, wanted []api.MachineConfigPool, options PoolOptions) error {
	var pools []api.MachineConfigPool
	for _, object := range cluster.View().List(poolKind, "") {
		pool, err := convert.From[api.MachineConfigPool](object.(*unstructured.Unstructured))
		if err != nil {
			return err
		}
		pools = append(pools, *pool)
	}
	existing := len(pools)
	pools, err := withLeftovers(cluster, append(pools, wanted...), options.Leaves)
	if err != nil {
		return err
	}
	hasControlPlane := slices.ContainsFunc(pools, func(pool api.MachineConfigPool) bool { return pool.Name == api.MasterPool })
	for i, pool := range pools {
		overridden := pool.Name != api.MasterPool && options.MaxUnavailable != nil
		if overridden {
			pool.Spec.MaxUnavailable = options.MaxUnavailable
		}
		if pool.Name != api.MasterPool && options.ControlPlaneFirst && hasControlPlane && existing == 0 {
			pool.Annotations = map[string]string{api.PoolAfterAnnotation: api.MasterPool}
		}
		if i >= existing {
			err = createPool(cluster, pool)
		} else if overridden {
			err = admin.MergePatch(cluster, poolKind, "", pool.Name, fields{"spec": fields{"maxUnavailable": options.MaxUnavailable}}, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func withLeftovers(cluster admin.Cluster, pools []api.MachineConfigPool, leaves func(*corev1.Node) bool) ([]api.MachineConfigPool, error) {
	given := slices.Clone(pools)
	named := func(name string) func(api.MachineConfigPool) bool {
		return func(pool api.MachineConfigPool) bool { return pool.Name == name }
	}
	for _, node := range kube.Nodes.List(cluster.View(), "") {
		if leaves != nil && leaves(node) || slices.ContainsFunc(given, func(pool api.MachineConfigPool) bool { return selects(pool.Spec.NodeSelector, node) }) {
			continue
		}
		name := groupOf(node)
		if len(given) > 0 && name != api.MasterPool {
			name = api.WorkerPool
		}
		for slices.ContainsFunc(given, named(name)) {
			name = "other-" + name
		}
		if !slices.ContainsFunc(pools, named(name)) {
			pools = append(pools, api.MachineConfigPool{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec:       api.MachineConfigPoolSpec{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{poolLabel: name}}},
			})
		}
		labelled := node.DeepCopy()
		metav1.SetMetaDataLabel(&labelled.ObjectMeta, poolLabel, name)
		if _, refused := admin.Send(cluster, kube.Update, labelled, "put in the pool "+name); refused != nil {
			// The label is upsim's own, so a webhook that refuses it must first meet the update.
			if _, err := admin.Send(cluster, kube.Restore, labelled, "put in the pool "+name); err != nil {
				return nil, err
			}
		}
	}
	return pools, nil
}

// selects follows the pools' rule that an empty selector takes no node.
func selects(selector *metav1.LabelSelector, node *corev1.Node) bool {
	return selector != nil && selector.Size() > 0 && kube.Matches(selector, node.Labels)
}

// groupOf names the pool that a node's labels suggest.
func groupOf(node *corev1.Node) string {
	if machines.ControlPlane(node) {
		return api.MasterPool
	}
	for _, name := range machines.GroupNames(node) {
		name = machines.DNSName(name)
		if name != api.MasterPool && len(validation.IsDNS1123Label(name)) == 0 {
			return name
		}
	}
	return api.WorkerPool
}
