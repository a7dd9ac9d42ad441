package scheduler_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("The queue", func() {
	var r *rig.Rig
	BeforeEach(func() { r = rig.New(GinkgoT(), 1, rig.Node("n1", "a")) })

	It("serves priority first, then the longest wait", func() {
		r.Create(rig.Pod("z"), rig.Pod("a"), rig.Pod("vip", critical))
		Expect(r.Events("bind", "")).To(HaveExactElements(HaveField("Key.Name", "vip"), HaveField("Key.Name", "z"), HaveField("Key.Name", "a")))
	})

	It("holds a pod until its gates are gone", func() {
		r.Start(rig.Pod("p", func(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} }))
		Expect(r.Events("bind", "p")).To(BeEmpty())
		rig.Edit(r, r.Pod("p"), func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
		Expect(r.Where("p")).To(Equal("n1"))
	})

	It("reports each new message once, and says what let the pod in", func() {
		r.RemoveNode("n1")
		r.Create(rig.Pod("p", inZone("b")))
		Expect(r.Where("p")).To(Equal("no nodes available to schedule pods"))
		r.Add(rig.Node("n2", "a"))
		for _, name := range []string{"c", "d", "b"} {
			r.Run(time.Minute)
			rig.Edit(r, r.Node("n2"), func(node *corev1.Node) { node.Labels[zone] = name })
		}
		Expect(r.Events("FailedScheduling", "p")).To(HaveLen(2))
		Expect(r.Events("update-status", "p")).To(HaveLen(2))
		Expect(r.Causes("bind", "p")).To(Equal([]string{"update"}))
	})

	It("takes five minutes to notice that the pods which one wanted to be near have all gone", func() {
		r.Add(rig.Node("n2", "a"))
		r.Start(rig.Pod("old", rig.App("db"), rig.On("n1")))
		r.Cordon("n1", true)
		r.Create(rig.Pod("new", rig.App("db"), near("db", host)))
		_, err := r.Write(kube.Request{Verb: kube.Delete, Kind: kube.Pods.GroupKind, Namespace: r.Pod("old").Namespace, Name: "old"})
		Expect(err).NotTo(HaveOccurred())
		r.Run(4 * time.Minute)
		Expect(r.Pod("old")).To(BeNil())
		Expect(r.Where("new")).To(ContainSubstring("didn't match pod affinity rules"))
		r.Run(2 * time.Minute)
		Expect(r.Where("new")).To(Equal("n2"))
	})

	It("backs off from 1 s to 10 s", func() {
		heal := r.InjectAPIFault(cluster.APIFault{Verbs: []kube.Verb{kube.Bind}, Effect: cluster.APIError})
		r.Create(rig.Pod("p", rig.CPU("4")))
		r.Run(30 * time.Second)
		heal()
		r.Run(10 * time.Second)
		var seconds []int
		for _, event := range r.Events("bind", "p") {
			seconds = append(seconds, int(event.At.Seconds()))
		}
		Expect(seconds).To(Equal([]int{0, 1, 3, 7, 15, 25, 35}))
		Expect(r.Where("p")).To(Equal("n1"))
	})

	DescribeTable("fills a node only once when its view is late", func(replyLost bool) {
		r.Send(kube.Create, rig.Pod("a", rig.CPU("3")), rig.Pod("b", rig.CPU("3")))
		r.StaleCache("scheduler", "", time.Minute, time.Hour)
		if replyLost {
			r.InjectAPIFault(cluster.APIFault{Verbs: []kube.Verb{kube.Bind}, Effect: cluster.APILostReply})
		}
		r.Run(time.Hour)
		Expect(kube.PodsOn(r.View(), "n1")).To(HaveLen(1))
	}, Entry("and all goes well", false), Entry("and the reply is lost", true))
})
