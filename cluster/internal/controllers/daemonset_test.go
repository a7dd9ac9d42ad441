package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A DaemonSet", func() {
	var w *world
	BeforeEach(func() { w = newWorld(5) })

	status := func() appsv1.DaemonSetStatus { return kube.DaemonSets.Get(w.View(), shop, "agent").Status }
	start := func(set *appsv1.DaemonSet) {
		w.create(set)
		w.settle()
	}
	roll := func(image string) {
		setImage(w, kube.DaemonSets, "agent", image)
		w.settle()
	}
	changeNode := func(name string, change func(*corev1.Node)) {
		edit(w, kube.Nodes, "", name, change)
		w.settle()
	}
	nodes := func() (names []string) {
		for _, pod := range w.pods("agent") {
			names = append(names, pod.Spec.NodeName)
		}
		return names
	}

	It("follows the nodes that it fits", func() {
		taint := func(effect corev1.TaintEffect) func(*corev1.Node) {
			return func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{{Key: "special", Effect: effect}} }
		}
		changeNode("node-0", taint(corev1.TaintEffectNoSchedule))
		changeNode("node-1", func(node *corev1.Node) { node.Spec.Unschedulable = true })
		start(daemonSet("agent", "0", "1"))
		Expect(nodes()).To(ConsistOf("node-1", "node-2", "node-3", "node-4"))

		w.JoinNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-5"}})
		w.RemoveNode("node-4")
		changeNode("node-2", taint(corev1.TaintEffectNoSchedule))
		changeNode("node-3", taint(corev1.TaintEffectNoExecute))
		Expect(nodes()).To(ConsistOf("node-1", "node-2", "node-5"))
		Expect(status()).To(Equal(appsv1.DaemonSetStatus{
			ObservedGeneration: 1, DesiredNumberScheduled: 2, CurrentNumberScheduled: 2, UpdatedNumberScheduled: 2,
			NumberReady: 2, NumberAvailable: 2, NumberMisscheduled: 1,
		}))
	})

	It("follows a node selector", func() {
		set := daemonSet("agent", "0", "1")
		set.Spec.Template.Spec.NodeSelector = map[string]string{"gpu": "yes"}
		start(set)
		changeNode("node-3", func(node *corev1.Node) { node.Labels["gpu"] = "yes" })
		Expect(nodes()).To(ConsistOf("node-3"))
		changeNode("node-3", func(node *corev1.Node) { delete(node.Labels, "gpu") })
		Expect(nodes()).To(BeEmpty())
	})

	DescribeTable("rolls right up to its limits", func(surge, unavailable string, want extremes) {
		start(daemonSet("agent", surge, unavailable))
		seen := w.follow("agent")
		roll("v2")
		Expect(*seen).To(Equal(want))
		Expect(w.images("agent")).To(Equal(times(5, "v2")))
		Expect(status().UpdatedNumberScheduled).To(BeEquivalentTo(5))
	},
		Entry("one at a time", "0", "1", extremes{4, 5}),
		Entry("a percentage, rounded up", "0", "25%", extremes{3, 5}),
		Entry("a surge, rounded up", "25%", "0", extremes{5, 7}),
	)

	It("is stalled by one dead node", func() {
		start(daemonSet("agent", "0", "1"))
		w.Crash("node-4")
		w.settle()
		roll("v2")
		Expect(w.images("agent")).To(Equal(times(5, "v1")))
		w.PowerOn("node-4")
		w.settle()
		Expect(w.images("agent")).To(Equal(times(5, "v2")))
	})

	It("stops at a bad image, and replaces only that pod on the way back", func() {
		start(daemonSet("agent", "0", "1"))
		w.breakImage("bad", cluster.PodNeverReady)
		roll("bad")
		mark := w.mark()
		roll("v1")
		Expect(w.touched(mark, "create")).To(HaveLen(1))
		Expect(w.images("agent")).To(Equal(times(5, "v1")))
		Expect(kube.ControllerRevisions.List(w.View(), shop)).To(HaveLen(2))
	})

	It("waits out minReadySeconds between nodes", func() {
		set := daemonSet("agent", "0", "1")
		set.Spec.MinReadySeconds = 300
		start(set)
		setImage(w, kube.DaemonSets, "agent", "v2")
		w.run(5 * time.Minute)
		Expect(status().UpdatedNumberScheduled).To(BeEquivalentTo(1))
		w.settle()
		Expect(status().UpdatedNumberScheduled).To(BeEquivalentTo(5))
	})

	It("leaves its pods alone under OnDelete", func() {
		set := daemonSet("agent", "0", "1")
		set.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
		start(set)
		roll("v2")
		w.remove(w.pods("agent")[0], metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.images("agent")).To(ConsistOf("v2", "v1", "v1", "v1", "v1"))
	})
})
