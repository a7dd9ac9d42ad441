package nodeupgrade

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/internal/strategies"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/sim"
)

// form puts the nodes that there are now into pools, in the order of their names.
func (u *Upgrade) form() (pools []strategies.Pool) {
	for _, node := range kube.Nodes.List(u.view, "") {
		strategy, controlPlane := cmp.Or(u.named, strategies.Detect(node)), machines.ControlPlane(node)
		if strategy == nil || controlPlane && strategy.Hosted() {
			continue
		}
		name := machines.Group(node)
		at := slices.IndexFunc(pools, func(pool strategies.Pool) bool {
			return pool.Name == name && pool.Strategy == strategy && pool.ControlPlane == controlPlane
		})
		if at < 0 {
			at, pools = len(pools), append(pools, u.newPool(name, strategy, node))
		}
		pools[at].Nodes = append(pools[at].Nodes, node)
	}
	slices.SortStableFunc(pools, func(a, b strategies.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

func (u *Upgrade) newPool(name string, strategy *strategies.Strategy, member *corev1.Node) strategies.Pool {
	spec := u.Scenario.Cluster
	pool := strategies.Pool{
		Name: name, Strategy: strategy, ControlPlane: machines.ControlPlane(member),
		DrainTimeout: time.Duration(spec.DrainTimeout), DrainUntilEmpty: spec.DrainUntilEmpty,
	}
	for _, given := range u.given {
		if _, has := member.Labels[machines.RolePrefix+given.Name]; has {
			pool.MaxSurge, pool.MaxUnavailable = given.MaxSurge, given.MaxUnavailable
		}
	}
	if !pool.ControlPlane {
		pool.MaxSurge, pool.MaxUnavailable = cmp.Or(spec.MaxSurge, pool.MaxSurge), cmp.Or(spec.MaxUnavailable, pool.MaxUnavailable)
	}
	return pool
}

// checkSettings refuses what would have no effect, as the run would answer another question.
func (u *Upgrade) checkSettings(pools []strategies.Pool) error {
	switch {
	case len(pools) == 0 && u.others == nil:
		return fmt.Errorf("%s leaves the control plane to its provider, and the cluster has no other node", u.Scenario.Cluster.Nodes)
	case u.named != nil && slices.ContainsFunc(u.given, func(pool format.Pool) bool { return pool.Paused }):
		return errors.New("only the pools of reboot and replace can be paused")
	case u.Scenario.Cluster.MaxSurge != nil && !slices.ContainsFunc(pools, func(pool strategies.Pool) bool { return pool.Strategy.Surges() }):
		return errors.New("a maximum surge is given, but no pool is updated in a way that has one")
	}
	return nil
}

// KarpenterPools names those whose nodes Karpenter replaces.
func (u *Upgrade) KarpenterPools() (names []string) {
	for _, pool := range u.form() {
		if pool.Strategy.Name() == string(format.KarpenterNodes) {
			names = append(names, pool.Name)
		}
	}
	return names
}

// warnAbout tells what is not known of a pool, and what its update will destroy.
func (u *Upgrade) warnAbout(pool strategies.Pool) {
	if pool.Strategy.Name() == string(format.KarpenterNodes) {
		subject := sim.Key{Kind: karpenter.Kind.Kind, Name: pool.Name}.String()
		switch object, _ := u.view.Get(karpenter.Kind, "", pool.Name).(*unstructured.Unstructured); {
		case object != nil:
			if err := karpenter.Read(object).Err; err != nil {
				u.Warn(invariants.NotChecked, subject, "cannot be read whole: "+err.Error())
			}
		case u.Input.Snapshot != nil && pool.Nodes[0].Labels[karpenter.PoolLabel] != "":
			u.Warn(invariants.NotChecked, subject, "is not in the dump, so its budgets, limits and terminationGracePeriod are unknown: add nodepools.karpenter.sh")
		default:
			u.Warn(invariants.Assumed, subject, "is taken to have Karpenter's defaults, and no limits")
		}
	}
	if !pool.Strategy.Reimages() {
		return
	}
	// The node keeps its name, so the pod runs again and no invariant sees the loss.
	for _, node := range pool.Nodes {
		for _, pod := range kube.PodsOn(u.view, node.Name) {
			for _, volume := range machines.LocalVolumes(u.view, pod) {
				u.Warn(invariants.LostData, kube.KeyOf(volume).String(), fmt.Sprintf("is on a disk of %s, which is reimaged: pod %s/%s may come back without its data", node.Name, pod.Namespace, pod.Name))
			}
		}
	}
}
