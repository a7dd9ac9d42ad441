package nodelifecycle_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("The node controller", func() {
	var r *rig.Rig
	BeforeEach(func() {
		r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"))
		r.Start(rig.Pod("web"), rig.Pod("agent", rig.Tolerates("")))
	})
	taints := func(node string) (taints []string) {
		for _, taint := range r.Node(node).Spec.Taints {
			taints = append(taints, strings.TrimPrefix(taint.ToString(), "node.kubernetes.io/"))
		}
		return taints
	}
	readiness := func(node string) corev1.ConditionStatus {
		return nodekit.NodeCondition(r.Node(node), corev1.NodeReady).Status
	}
	leaving := func(pod string) bool { return r.Pod(pod).DeletionTimestamp != nil }

	It("taints a node while it is cordoned, and leaves other taints alone", func() {
		r.Taint("n1", "own", corev1.TaintEffectNoSchedule)
		r.Cordon("n1", true)
		Expect(taints("n1")).To(ConsistOf("own:NoSchedule", "unschedulable:NoSchedule"))
		r.Cordon("n1", false)
		Expect(taints("n1")).To(ConsistOf("own:NoSchedule"))
	})

	It("taints a node under pressure", func() {
		pressure := corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue}
		r.Send(kube.UpdateStatus, nodekit.WithNodeCondition(r.Node("n1"), metav1.Time{}, pressure))
		r.Run(rig.Moment)
		Expect(taints("n1")).To(ConsistOf("disk-pressure:NoSchedule"))
	})

	It("notices a crash after 50 s, and evicts 300 s later", func() {
		r.Crash("n1")
		r.Run(49 * time.Second)
		Expect(readiness("n1")).To(Equal(corev1.ConditionTrue))
		Expect(r.Ready("web")).To(BeTrue())
		r.Run(2 * time.Second)
		Expect(readiness("n1")).To(Equal(corev1.ConditionUnknown))
		Expect(taints("n1")).To(ConsistOf("unreachable:NoSchedule", "unreachable:NoExecute"))
		Expect(r.Ready("web") || r.Ready("agent")).To(BeFalse())
		Expect(r.Causes("update-status", "web")).To(ContainElement("NodeCrashed"))

		r.Run(298 * time.Second)
		Expect(leaving("web")).To(BeFalse())
		r.Run(2 * time.Second)
		Expect([]bool{leaving("web"), leaving("agent")}).To(Equal([]bool{true, false}))
		Expect(nodekit.PodCondition(r.Pod("web"), corev1.DisruptionTarget).Reason).To(Equal("DeletionByTaintManager"))
		Expect(r.Causes("delete", "web")).To(ContainElement("NodeCrashed"))
		Expect(r.Quiet()).To(BeTrue())
	})

	It("notices a crash that happened while it was down", func() {
		Expect(r.Restart("node-controller", time.Minute)).To(Succeed())
		r.Crash("n1")
		r.Run(2 * time.Minute)
		Expect(readiness("n1")).To(Equal(corev1.ConditionUnknown))
		Expect(r.Ready("web")).To(BeFalse())
	})

	It("gives up on a node that never reports", func() {
		r.Create(rig.Node("n2", "b"))
		Expect(taints("n2")).To(ConsistOf("not-ready:NoSchedule"))
		r.Run(time.Minute)
		Expect(readiness("n2")).To(Equal(corev1.ConditionUnknown))
	})

	It("moves nothing for short reboots", func() {
		for range 3 {
			r.Reboot("n1")
			r.Run(rig.Moment)
			Expect(taints("n1")).To(ConsistOf("not-ready:NoSchedule", "not-ready:NoExecute"))
			r.Run(rig.Reboot + rig.PodStart)
		}
		Expect(leaving("web")).To(BeFalse())
	})

	It("counts a long reboot from its first taint", func() {
		r.InjectRebootFault(cluster.RebootFault{Fails: true})
		r.Reboot("n1")
		r.Run(299 * time.Second)
		Expect(taints("n1")).To(ConsistOf("unreachable:NoSchedule", "unreachable:NoExecute"))
		Expect(leaving("web")).To(BeFalse())
		r.Run(2 * time.Second)
		Expect(leaving("web")).To(BeTrue())
	})

	It("evicts for any NoExecute taint, but no mirror pod", func() {
		r.Send(kube.Restore, rig.Pod("static", rig.On("n1"), rig.Mirror, rig.Status(corev1.PodRunning, corev1.ConditionTrue)))
		r.Start(rig.Pod("patient", rig.Tolerates("own", 60)))
		r.Taint("n1", "own", corev1.TaintEffectNoExecute)
		r.Create(rig.Pod("late", rig.On("n1")))
		Expect([]bool{leaving("web"), leaving("patient")}).To(Equal([]bool{true, false}))
		Expect(r.Pod("late")).To(BeNil(), "the kubelet refused it, so it had nothing to stop")
		r.Run(time.Minute)
		Expect([]bool{leaving("patient"), leaving("agent"), leaving("static")}).To(Equal([]bool{true, false, false}))
	})

	It("removes the pods of a node that is out of service", func() {
		r.Crash("n1")
		r.Run(time.Minute)
		r.Taint("n1", corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
		Expect(r.Pod("web")).To(BeNil())
		Expect(leaving("agent")).To(BeFalse())
	})

	It("collects the pods of a deleted node, also after a restart", func() {
		Expect(r.Restart("node-controller", time.Minute)).To(Succeed())
		r.Delete(r.Node("n1"))
		r.Run(90 * time.Second)
		Expect(r.Pod("agent")).NotTo(BeNil())
		r.Run(20 * time.Second)
		Expect(kube.PodsOn(r.View(), "n1")).To(BeEmpty())
	})

	It("leaves no pod unready by acting on old news", func() {
		r.StaleCache("node-controller", "Node", 4*time.Minute, time.Hour)
		r.Reboot("n1")
		r.Run(30 * time.Minute)
		Expect(r.Ready("web")).To(BeTrue())
		Expect(taints("n1")).To(BeEmpty())
		Expect(r.Quiet()).To(BeTrue())
	})
})
