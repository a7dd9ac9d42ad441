package scheduler_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("Preemption", func() {
	var r *rig.Rig
	BeforeEach(func() { r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"), rig.Node("n2", "b")) })
	victims := func() (names []string) {
		for _, event := range r.Events("Preempted", "") {
			names = append(names, event.Key.Name)
		}
		return names
	}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "guarded"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: rig.OfApp("guarded"), MinAvailable: new(intstr.FromInt32(1))},
	}
	filler := func(name, node, cpu string, changes ...func(*corev1.Pod)) *corev1.Pod {
		return rig.Pod(name, append(changes, rig.On(node), rig.CPU(cpu))...)
	}
	vip := rig.Pod("vip", critical, rig.CPU("3"))

	It("deletes a pod despite its budget, and holds the room", func() {
		r.Start(budget, filler("low", "n1", "3", rig.App("guarded")), filler("small", "n1", "1"), filler("peer", "n2", "4", critical))
		r.Create(vip)
		Expect(victims()).To(ConsistOf("low"))
		Expect(nodekit.PodCondition(r.Pod("low"), corev1.DisruptionTarget).Reason).To(Equal("PreemptionByScheduler"))
		Expect(r.Causes("delete", "low")).To(Equal([]string{"create", "FailedScheduling", "Preempted"}))
		Expect(r.Pod("vip").Status.NominatedNodeName).To(Equal("n1"))

		// The room is free while the pod that made it still backs off.
		r.Send(kube.Create, rig.Pod("squatter", rig.CPU("3")))
		r.Delete(r.Pod("low"), 0)
		r.Run(time.Minute)
		Expect(r.Where("vip")).To(Equal("n1"))
		Expect(r.Where("squatter")).To(HaveSuffix("preemption: 0/2 nodes are available: 2 No preemption victims found for incoming pod."))
	})

	It("takes no more victims while the first are leaving", func() {
		r.Start(filler("a", "n1", "3"), filler("b", "n2", "3"))
		r.Create(vip)
		Expect(r.Restart("scheduler", time.Second)).To(Succeed())
		r.Run(2 * time.Second)
		Expect(r.Where("vip")).To(HaveSuffix("preemption: not eligible due to a terminating pod on the nominated node."))
		r.Run(time.Minute)
		Expect(victims()).To(HaveLen(1))
		Expect(r.Ready("vip")).To(BeTrue())
	})

	DescribeTable("does the least harm", func(want []string, objects ...kube.Object) {
		r.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "middle"}, Value: 10})
		for _, object := range objects {
			r.Start(object)
		}
		r.Create(vip)
		Expect(victims()).To(ConsistOf(want))
	},
		Entry("to budgets", []string{"b", "c"}, budget, filler("a", "n1", "4", rig.App("guarded")), filler("b", "n2", "2"), filler("c", "n2", "2")),
		Entry("to priority", []string{"b", "c"}, filler("a", "n1", "4", func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "middle" }),
			filler("b", "n2", "2"), filler("c", "n2", "2")),
		Entry("in number", []string{"a"}, filler("a", "n1", "4"), filler("b", "n2", "2"), filler("c", "n2", "2")),
		Entry("to pods that have run for long", []string{"b"}, filler("a", "n1", "4"), filler("b", "n2", "4")),
	)

	It("cures anti-affinity, but not a cordon", func() {
		r.Start(filler("a", "n1", "1", rig.App("web")), filler("b", "n1", "1"))
		r.Cordon("n2", true)
		r.Create(rig.Pod("vip", critical, avoids("web", host)))
		Expect(victims()).To(ConsistOf("a"))
	})

	It("takes no one if that would not be enough", func() {
		r.Start(filler("a", "n1", "1"), filler("b", "n1", "2", critical), filler("c", "n2", "4", critical))
		r.Create(vip)
		Expect(victims()).To(BeEmpty())
		Expect(r.Where("vip")).To(HaveSuffix("preemption: 0/2 nodes are available: 1 Insufficient cpu, 1 No preemption victims found for incoming pod."))
	})

	It("is tried again when what made it useless is gone", func() {
		r.Add(rig.Node("n3", "a"))
		r.Start(filler("low", "n1", "4"), filler("peer", "n2", "4", critical), filler("rival", "n3", "1", critical, rig.App("web")))
		r.Cordon("n3", true)
		r.Start(rig.Pod("vip", critical, rig.CPU("3"), avoids("web", zone)))
		Expect(victims()).To(BeEmpty())
		r.Delete(r.Pod("rival"), 0)
		Expect(victims()).To(ConsistOf("low"))
	})

	It("is not for a pod whose class forbids it", func() {
		r.Start(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "polite"}, Value: 10, PreemptionPolicy: new(corev1.PreemptNever)},
			filler("a", "n1", "4"), filler("b", "n2", "4"))
		r.Create(rig.Pod("p", rig.CPU("1"), func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "polite" }))
		Expect(victims()).To(BeEmpty())
		Expect(r.Where("p")).To(HaveSuffix("preemption: not eligible due to preemptionPolicy=Never."))
	})
})
