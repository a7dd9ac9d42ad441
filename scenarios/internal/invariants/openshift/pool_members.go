package openshift

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
)

// poolMembers counts the nodes of each pool. A pool's own status is the word of the updater under test.
type poolMembers struct {
	selectors map[string]*metav1.LabelSelector
	sizes     map[string]int
}

func followPools(view kube.View) *poolMembers {
	m := &poolMembers{}
	m.recount(view)
	view.Watch(poolKind, func(change kube.Change) {
		if change.Old == nil || change.New == nil || change.Old.GetGeneration() != change.New.GetGeneration() {
			m.recount(view)
		}
	})
	kube.Nodes.Watch(view, func(old, node *corev1.Node) {
		if old != nil && node != nil && maps.Equal(old.Labels, node.Labels) {
			return
		}
		if old != nil {
			m.sizes[m.countedIn(old)]--
		}
		if node != nil {
			m.sizes[m.countedIn(node)]++
		}
	})
	return m
}

func (m *poolMembers) recount(view kube.View) {
	m.selectors, m.sizes = map[string]*metav1.LabelSelector{}, map[string]int{}
	for _, pool := range view.List(poolKind, "") {
		m.selectors[pool.GetName()] = selectorOf(pool)
	}
	for _, node := range kube.Nodes.List(view, "") {
		m.sizes[m.countedIn(node)]++
	}
}

func (m *poolMembers) poolOf(node *corev1.Node) string {
	selecting := make([]string, 0, 4)
	for name, selector := range m.selectors { // any order
		if kube.Matches(selector, node.Labels) {
			selecting = append(selecting, name)
		}
	}
	owner, _ := machineconfig.Owner(selecting)
	return owner
}

// countedIn is poolOf, except that no pool counts a Windows node.
func (m *poolMembers) countedIn(node *corev1.Node) string {
	if node.Labels[corev1.LabelOSStable] == string(corev1.Windows) {
		return ""
	}
	return m.poolOf(node)
}
