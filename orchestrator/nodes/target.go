package nodes

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/orchestrator/api"
)

// operatorPods selects the pod whose node is the last master to go.
const operatorPods = "k8s-app=machine-config-operator"

// advance targets as many nodes as the pool has room for, and taints the rest.
func (c *controller) advance(p *pool) error {
	if p.Spec.Paused || p.invalid != "" || c.awaited(p) != "" || c.sparesUnknown(p) {
		return nil
	}
	defer c.kernel.Because(c.kernel.Because(p.cause))
	members := c.machinesOf(p)
	chosen, err := c.choose(p, members)
	errs := []error{err}
	for _, m := range chosen {
		errs = append(errs, c.target(p, m))
	}
	for _, m := range members {
		if taint := p.pending(m); taint != m.tainted && !slices.Contains(chosen, m) {
			errs = append(errs, c.setTaint(m, taint))
		}
	}
	return errors.Join(errs...)
}

// awaited names the pool that has to finish first, if there is one.
func (c *controller) awaited(p *pool) string {
	if first := c.poolNamed(p.Annotations[api.PoolAfterAnnotation]); first != nil && first != p && !c.count(first).done {
		return first.Name
	}
	return ""
}

func capacity(maxUnavailable, unavailable, failing int) int {
	return maxUnavailable - unavailable - failing
}

func (c *controller) choose(p *pool, members []*member) ([]*member, error) {
	unavailable, failing, now := 0, 0, c.kernel.Elapsed()
	for _, m := range members {
		if m.doubtUntil > now {
			c.syncAfter(m.doubtUntil - now)
		}
		if m.unavailable() || m.doubtUntil > now {
			unavailable++
		}
		if m.degraded && m.desired == p.target() {
			failing++
		}
	}
	limit, err := p.maxUnavailable(len(members))
	room := c.Seams.Capacity(limit, unavailable, failing)
	if err != nil || room <= 0 {
		return nil, err
	}
	var candidates []*member
	for _, m := range members {
		if p.pending(m) && !m.unavailable() && !m.updating() && m.doubtUntil <= now {
			candidates = append(candidates, m)
		}
	}
	if p.Name == api.MasterPool && len(candidates) > 1 {
		if candidates, err = c.spareOperator(candidates); err != nil {
			return nil, err
		}
	}
	return candidates[:min(room, len(candidates))], nil
}

// spareOperator leaves out the operator's own node, so that it moves only once.
func (c *controller) spareOperator(candidates []*member) ([]*member, error) {
	pods, err := c.Kubernetes.CoreV1().Pods(metav1.NamespaceAll).List(c.ctx, metav1.ListOptions{LabelSelector: operatorPods})
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(candidates), func(m *member) bool {
		return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == m.node.Name && !drain.Finished(&pod) })
	})
	if len(others) == 0 {
		return candidates, nil
	}
	return others, nil
}

func (c *controller) target(p *pool, m *member) error {
	err := c.write(m, "target at "+p.target(), func(node *corev1.Node) {
		node.Annotations[currentConfig] = p.running(m)
		node.Annotations[desiredConfig] = p.target()
		if !m.broken || c.Replace {
			node.Annotations[state] = stateWorking
			delete(node.Annotations, reason)
		}
		untaint(node)
	})
	// Only a conflict is sure not to have landed.
	if err != nil && !apierrors.IsConflict(err) {
		m.doubtUntil = c.kernel.Elapsed() + maxLag
	}
	return err
}

func (c *controller) setTaint(m *member, tainted bool) error {
	switch {
	case tainted == m.tainted:
		return nil
	case tainted:
		return c.write(m, "taint as yet to be updated", func(node *corev1.Node) {
			node.Spec.Taints = append(slices.Clone(node.Spec.Taints), updateInProgress)
		})
	}
	return c.write(m, "untaint: no update is ahead", untaint)
}

func untaint(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return updateInProgress.MatchTaint(&taint) })
}
