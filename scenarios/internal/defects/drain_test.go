package defects_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/nodes"
	"github.com/upsim/upsim/sim"
)

type rebootOnly struct {
	nodes.Machines
	cluster *cluster.Cluster
}

func (m rebootOnly) Reboot(node string) { m.cluster.Reboot(node) }

// drained is what an update of three nodes did.
type drained struct {
	// Disrupted is set if a pod whose budget allows no disruption stopped serving.
	Disrupted                  bool
	MostCordoned, LeftCordoned int
}

func drainWith(t *testing.T, defect string, guarded bool) (result drained) {
	r := &syncRig{WithT: NewWithT(t), kernel: sim.New(sim.Options{Seed: 1})}
	t.Cleanup(r.kernel.Close)
	var err error
	r.cluster, err = cluster.New(r.kernel, cluster.Options{})
	r.Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{"a", "b", "c"} {
		r.Expect(r.cluster.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"role": "worker"}}})).To(Succeed())
	}
	r.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: machineconfigpools.machineconfiguration.openshift.io},
		spec: {group: machineconfiguration.openshift.io, scope: Cluster, names: {kind: MachineConfigPool, plural: machineconfigpools},
		versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	if guarded {
		r.create(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: default}, spec: {nodeName: a, containers: [{name: a, image: a}]}}`)
		r.create(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: p, namespace: default}, spec: {minAvailable: 1, selector: {}}}`)
	}
	r.Expect(r.kernel.Run(time.Minute)).To(Succeed())

	view := r.cluster.View()
	kube.Pods.Watch(view, func(_, pod *corev1.Pod) { result.Disrupted = result.Disrupted || pod == nil || !kube.PodServing(pod) })
	kube.Nodes.Watch(view, func(_, _ *corev1.Node) {
		result.LeftCordoned = len(slices.DeleteFunc(kube.Nodes.List(view, ""), func(node *corev1.Node) bool { return !node.Spec.Unschedulable }))
		result.MostCordoned = max(result.MostCordoned, result.LeftCordoned)
	})
	r.create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: worker},
		spec: {nodeSelector: {matchLabels: {role: worker}}, configuration: {name: new}}}`)
	actor := r.kernel.NewActor("node-pools")
	connection := r.cluster.Connect(actor)
	nodes.Start(actor,
		nodes.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Watcher: connection, Machines: rebootOnly{cluster: r.cluster}},
		nodes.Options{Seams: seamsWith(t, defect).Drain})
	r.Expect(r.kernel.Run(time.Hour)).To(Succeed())
	return result
}

func TestDrainDefects(t *testing.T) {
	finished, held := drained{MostCordoned: 1}, drained{MostCordoned: 1, LeftCordoned: 1}
	for _, c := range []struct {
		defect        string
		guarded       bool
		with, without drained
	}{
		{"delete-instead-of-evict", true, drained{Disrupted: true, MostCordoned: 1}, held},
		{"reboot-after-drain-timeout", true, drained{Disrupted: true, MostCordoned: 1}, held},
		{"one-node-too-many", false, drained{MostCordoned: 2}, finished},
		{"no-uncordon", false, held, finished},
	} {
		t.Run(c.defect, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(drainWith(t, c.defect, c.guarded)).To(Equal(c.with))
			g.Expect(drainWith(t, "", c.guarded)).To(Equal(c.without))
		})
	}
}
