package kubelet_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A machine", func() {
	var r *rig.Rig
	BeforeEach(func() {
		r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"), rig.Node("n2", "b"))
		r.Start(rig.Pod("web", rig.On("n1")))
	})
	up := func(name string) bool { return kube.NodeReady(r.Node(name)) }

	It("reboots in good order", func() {
		before := r.Node("n1").Status.NodeInfo.BootID
		r.Reboot("n1")
		r.Run(0)
		Expect(nodekit.NodeCondition(r.Node("n1"), corev1.NodeReady)).To(And(
			HaveField("Status", corev1.ConditionFalse), HaveField("Reason", "KubeletNotReady"), HaveField("Message", "node is shutting down")))
		Expect(r.Ready("web")).To(BeFalse())
		Expect(r.Causes("update-status", "web")).To(Equal([]string{"Rebooting"}))
		Expect(r.Events("update-status", "n1")[0].ID).To(BeNumerically("<", r.Events("update-status", "web")[1].ID))

		r.Run(rig.Reboot - time.Second)
		Expect(up("n1")).To(BeFalse())
		r.Run(2 * time.Second)
		Expect(up("n1")).To(BeTrue())
		Expect(r.Node("n1").Status.NodeInfo.BootID).NotTo(BeElementOf("", before))
		Expect(r.Node("n1").Spec.Taints).To(BeEmpty())
		Expect(r.Ready("web")).To(BeFalse())
		r.Run(rig.PodStart)
		Expect(r.Ready("web")).To(BeTrue())
		Expect(r.Causes("update-status", "web")).To(Equal([]string{"Rebooting", "Booted"}))
		Expect(r.Quiet()).To(BeTrue())
	})

	It("starts and stops no pod while it is down", func() {
		r.Crash("n1")
		r.Delete(r.Pod("web"))
		r.Create(rig.Pod("new", rig.On("n1"), rig.Tolerates("")))
		r.Reboot("n1")
		r.Run(time.Hour)
		Expect(r.Pod("web")).NotTo(BeNil())
		Expect(r.Ready("new")).To(BeFalse())
		r.PowerOn("n1")
		r.Run(rig.Reboot + time.Minute)
		Expect(r.Pod("web")).To(BeNil())
		Expect(r.Ready("new")).To(BeTrue())
	})

	It("reports a reboot that it could not at the time", func() {
		before := r.Node("n1").Status.NodeInfo.BootID
		heal := r.InjectAPIFault(cluster.APIFault{Effect: cluster.APIOutage})
		r.Reboot("n1")
		r.Run(10 * time.Minute)
		heal()
		r.Run(2 * time.Minute)
		Expect(r.Node("n1").Status.NodeInfo.BootID).NotTo(Equal(before))
		Expect(up("n1") && r.Ready("web")).To(BeTrue())
	})

	It("boots late under a fault that names it", func() {
		r.InjectRebootFault(cluster.RebootFault{Node: "n1", Extra: time.Minute})
		r.Reboot("n1")
		r.Reboot("n2")
		r.Run(rig.Reboot + 59*time.Second)
		Expect([]bool{up("n1"), up("n2")}).To(Equal([]bool{false, true}))
		r.Run(2 * time.Second)
		Expect(up("n1")).To(BeTrue())
	})

	DescribeTable("stays down until its fault heals", func(fault cluster.RebootFault) {
		heal := r.InjectRebootFault(fault)
		r.Reboot("n1")
		r.Run(time.Hour)
		Expect(up("n1")).To(BeFalse())
		heal()
		r.Run(rig.Moment)
		Expect(up("n1")).To(BeTrue())
		r.Run(24 * time.Hour)
		Expect(r.Events("Booted", "n1")).To(HaveLen(1))
	}, Entry("fails", cluster.RebootFault{Fails: true}), Entry("slow", cluster.RebootFault{Extra: 2 * time.Hour}))

	It("joins after a boot", func() {
		r.JoinNode(rig.Node("n3", "c"))
		r.Run(rig.Reboot - time.Second)
		Expect(r.Node("n3")).To(BeNil())
		r.Run(2 * time.Second)
		r.Start(rig.Pod("new", func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "n3"} }))
		Expect(r.Ready("new")).To(BeTrue())
	})

	It("takes its pods down when it is removed", func() {
		r.RemoveNode("n1")
		r.Run(0)
		Expect(r.Node("n1")).To(BeNil())
		Expect(r.Ready("web")).To(BeFalse())
		r.Run(time.Minute)
		Expect(r.Pod("web")).To(BeNil())
		Expect(r.Quiet()).To(BeTrue())
	})

	DescribeTable("is behind any node, and up if that is Ready", func(verb kube.Verb, status corev1.ConditionStatus) {
		r.Send(verb, rig.Node("n3", "c", func(node *corev1.Node) {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
		}))
		r.Start(rig.Pod("new", rig.On("n3"), rig.Tolerates("")))
		Expect(r.Ready("new")).To(Equal(status == corev1.ConditionTrue))
		r.PowerOn("n3")
		r.Run(rig.Reboot + time.Minute)
		Expect(up("n3") && r.Ready("new")).To(BeTrue())
	},
		Entry(nil, kube.Create, corev1.ConditionTrue), Entry(nil, kube.Create, corev1.ConditionFalse),
		Entry(nil, kube.Restore, corev1.ConditionTrue), Entry(nil, kube.Restore, corev1.ConditionUnknown))
})
