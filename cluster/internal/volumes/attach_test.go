package volumes_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A disk", func() {
	var r *rig.Rig
	BeforeEach(func() {
		r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"), rig.Node("n2", "a"))
		r.Create(rig.Class(rig.Immediate), rig.Claim("data"))
		r.Start(rig.Pod("old", rig.On("n1"), rig.Mounts("data")))
	})
	replacement := rig.Pod("new", rig.On("n2"), rig.Mounts("data"))

	It("is attached before its pod starts", func() {
		Expect(r.Events("update-status", "old")[0].At - r.Events("create", "old")[0].At).To(BeNumerically("~", rig.Attach+rig.PodStart, rig.Moment))
		Expect(r.Node("n1").Status.VolumesAttached).To(HaveLen(1))
	})

	It("serves many pods of one node", func() {
		r.Start(rig.Pod("neighbour", rig.On("n1"), rig.Mounts("data")))
		Expect(r.Ready("neighbour")).To(BeTrue())
	})

	It("serves many nodes if they may all write", func() {
		r.Create(rig.Claim("shared", rig.Access(corev1.ReadWriteMany)))
		r.Start(rig.Pod("a", rig.On("n1"), rig.Mounts("shared")), rig.Pod("b", rig.On("n2"), rig.Mounts("shared")))
		Expect(r.Ready("a") && r.Ready("b")).To(BeTrue())
	})

	DescribeTable("moves to another node only when the first is done with it", func(restart bool) {
		if restart {
			Expect(r.Restart("volume-controller", time.Second)).To(Succeed())
		}
		r.Start(replacement)
		r.Run(time.Hour)
		Expect(r.Quiet()).To(BeTrue())
		Expect(r.Pod("new").Status.ContainerStatuses[0].State.Waiting.Reason).To(Equal("ContainerCreating"))
		Expect(r.Events("FailedAttachVolume", "new")).To(ConsistOf(HaveField("Note",
			fmt.Sprintf("Multi-Attach error for volume %q Volume is already used by pod(s) old", r.Claim("data").Spec.VolumeName))))
		r.Delete(r.Pod("old"))
		r.Run(rig.PodStop + rig.Attach + rig.PodStart)
		Expect(r.Ready("new")).To(BeTrue())
		Expect(r.Node("n1").Status.VolumesAttached).To(BeEmpty())
	}, Entry("in one life of the controller", false), Entry("after its restart", true))

	It("is held by a restored pod, at the cost of no write", func() {
		r.Create(rig.Claim("other"))
		r.Send(kube.Restore, rig.Pod("restored", rig.On("n1"), rig.Mounts("other"), rig.Status(corev1.PodRunning, corev1.ConditionTrue)))
		Expect(r.Quiet()).To(BeTrue())
		r.Start(rig.Pod("rival", rig.On("n2"), rig.Mounts("other")))
		Expect(r.Ready("rival")).To(BeFalse())
	})

	It("is not held up by a reboot that follows the drain at once", func() {
		r.StaleCache("volume-controller", "Pod", 5*time.Second, time.Hour)
		r.Delete(r.Pod("old"), 0)
		r.Reboot("n1")
		r.Start(replacement)
		r.Run(10 * time.Second)
		Expect(r.Ready("new")).To(BeTrue())
	})

	Describe("that was mounted when its machine crashed", func() {
		BeforeEach(func() {
			r.Crash("n1")
			r.Run(2 * time.Minute)
			r.Delete(r.Pod("old"), 0)
			r.Create(replacement)
		})

		It("is detached by force six minutes after its pod is gone", func() {
			r.Run(6 * time.Minute)
			Expect(r.Ready("new")).To(BeFalse())
			r.Run(rig.Attach + rig.PodStart)
			Expect(r.Ready("new")).To(BeTrue())
		})

		It("is detached at once if the node is out of service", func() {
			r.Taint("n1", corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
			r.Run(rig.Attach + rig.PodStart)
			Expect(r.Ready("new")).To(BeTrue())
		})

		It("is detached when the machine is back", func() {
			r.PowerOn("n1")
			r.Run(rig.Reboot + rig.Attach + rig.PodStart + rig.Moment)
			Expect(r.Ready("new")).To(BeTrue())
		})

		It("is free when the node is deleted", func() {
			r.RemoveNode("n1")
			r.Run(rig.Attach + rig.PodStart + rig.Moment)
			Expect(r.Ready("new")).To(BeTrue())
		})
	})
})
