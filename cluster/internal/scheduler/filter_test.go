package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("Filtering", func() {
	var r *rig.Rig
	// Only n1 is open, so each message shows what keeps a pod from it.
	BeforeEach(func() {
		r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"), rig.Node("n2", "b", rig.Tainted("own", corev1.TaintEffectNoSchedule)))
	})
	refusal := func(reasons string) OmegaMatcher {
		items := append(strings.Split(reasons, ", "), "1 node(s) had untolerated taint(s)")
		slices.Sort(items)
		return HavePrefix("0/2 nodes are available: %s. no new claims to deallocate, preemption: 0/2 nodes are available: ", strings.Join(items, ", "))
	}
	resident := func(changes ...func(*corev1.Pod)) *corev1.Pod {
		return rig.Pod("resident", append(changes, rig.On("n1"))...)
	}
	ebs := rig.HasVolume("v", corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "disk"}})
	anyNamespace := func(term *corev1.PodAffinityTerm) { term.NamespaceSelector = &metav1.LabelSelector{} }
	elsewhere := func(pod *corev1.Pod) { pod.Namespace = "kube-system" }
	sameRevision := func(term *corev1.PodAffinityTerm) { term.MatchLabelKeys = []string{"revision"} }

	DescribeTable("keeps a pod out until another is gone", func(other, pod *corev1.Pod, reasons string) {
		r.Start(other, pod)
		Expect(r.Where("p")).To(refusal(reasons))
		Expect(r.Quiet()).To(BeTrue())
		r.Delete(kube.PodsOn(r.View(), "n1")[0])
		placed := r.Where("p") == "n1"
		Expect(placed).To(Equal(len(pod.Spec.TopologySpreadConstraints) > 0), "only spreading ignores a terminating pod")
		r.Run(rig.PodStop)
		Expect(r.Where("p")).To(Equal("n1"))
	},
		Entry("port", resident(hostPort("TCP")), rig.Pod("p", hostPort("TCP")), "1 node(s) didn't have free ports for the requested pod ports"),
		Entry("CPU", resident(rig.CPU("3")), rig.Pod("p", rig.CPU("1001m")), "1 Insufficient cpu"),
		Entry("several resources", resident(rig.CPU("3"), rig.Requests("memory", "9Gi")), rig.Pod("p", rig.CPU("3"), rig.Requests("memory", "9Gi")),
			"1 Insufficient cpu, 1 Insufficient memory"),
		Entry("the first filter only", resident(hostPort("TCP"), rig.CPU("3")), rig.Pod("p", hostPort("TCP"), rig.CPU("3")),
			"1 node(s) didn't have free ports for the requested pod ports"),
		Entry("inline disk", resident(ebs), rig.Pod("p", ebs), "1 node(s) had no available disk"),
		Entry("spread", resident(rig.App("web")), rig.Pod("p", spreads("web", zone)), "1 node(s) didn't match pod topology spread constraints"),
		Entry("minDomains", resident(rig.App("web")), rig.Pod("p", inZone("a"), spreads("web", zone, func(c *corev1.TopologySpreadConstraint) { c.MinDomains = new(int32(2)) })),
			"1 node(s) didn't match pod topology spread constraints"),
		Entry("anti-affinity", resident(rig.App("web")), rig.Pod("p", avoids("web", zone)), "1 node(s) didn't match pod anti-affinity rules"),
		Entry("across namespaces", resident(rig.App("web"), elsewhere), rig.Pod("p", avoids("web", host, anyNamespace)), "1 node(s) didn't match pod anti-affinity rules"),
		Entry("the other's anti-affinity", resident(avoids("web", host)), rig.Pod("p", rig.App("web")), "1 node(s) didn't satisfy existing pods anti-affinity rules"),
		Entry("the other's across namespaces", resident(avoids("web", host, anyNamespace), elsewhere), rig.Pod("p", rig.App("web")),
			"1 node(s) didn't satisfy existing pods anti-affinity rules"),
	)

	DescribeTable("lets a pod in beside another", func(other, pod *corev1.Pod) {
		r.Create(other, pod)
		Expect(r.Where("p")).To(Equal("n1"))
	},
		Entry("another protocol", resident(hostPort("UDP")), rig.Pod("p", hostPort("TCP"))),
		Entry("an exact fit", resident(rig.CPU("3")), rig.Pod("p", rig.CPU("1"))),
		Entry("no request on an overfull node", resident(rig.CPU("5")), rig.Pod("p")),
		Entry("another namespace", resident(rig.App("web"), elsewhere), rig.Pod("p", avoids("web", host))),
		Entry("another revision", resident(rig.App("web"), labelled("revision", "1")), rig.Pod("p", labelled("revision", "2"), avoids("web", host, sameRevision))),
		Entry("anti-affinity on a missing key", resident(rig.App("web")), rig.Pod("p", avoids("web", "rack"))),
		Entry("the first of its kind", resident(), rig.Pod("p", rig.App("web"), near("web", zone))),
		Entry("spread over selected nodes", resident(rig.App("web")), rig.Pod("p", inZone("a"), spreads("web", zone))),
		Entry("spread that honours taints", resident(rig.App("web")),
			rig.Pod("p", spreads("web", zone, func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }))),
		Entry("another scheduler's", resident(), rig.Pod("p", func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" })),
	)

	DescribeTable("keeps a pod out until the node changes", func(pod *corev1.Pod, reasons string) {
		r.Create(pod)
		Expect(r.Where("p")).To(refusal(reasons))
		rig.Edit(r, r.Node("n1"), func(node *corev1.Node) { node.Labels[zone], node.Labels["rack"] = "c", "1" })
		node := r.Node("n1").DeepCopy()
		node.Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
		r.Run(time.Minute)
		r.Send(kube.UpdateStatus, node)
		r.Run(rig.Moment)
		Expect(r.Where("p")).To(Equal("n1"))
	},
		Entry("selector", rig.Pod("p", inZone("c")), "1 node(s) didn't match Pod's node affinity/selector"),
		Entry("node affinity", rig.Pod("p", func(pod *corev1.Pod) {
			affinityOf(pod).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = rig.NodesWith("rack", "1")
		}), "1 node(s) didn't match Pod's node affinity/selector"),
		Entry("device", rig.Pod("p", rig.Requests("example.com/gpu", "1")), "1 Insufficient example.com/gpu"),
		Entry("spread key", rig.Pod("p", spreads("web", "rack")), "1 node(s) didn't match pod topology spread constraints (missing required label)"),
	)

	It("waits for one pod that matches all of a pod's affinity", func() {
		r.Create(resident(rig.App("db")), rig.Pod("p", near("cache", zone)), rig.Pod("both", near("db", zone), near("cache", host)))
		Expect(r.Where("p")).To(refusal("1 node(s) didn't match pod affinity rules"))
		r.Start(rig.Pod("cache", rig.App("cache")))
		Expect(r.Where("p")).To(Equal("n1"))
		Expect(r.Where("both")).To(refusal("1 node(s) didn't match pod affinity rules"))
	})

	It("honours cordons and taints unless they are tolerated", func() {
		r.Cordon("n1", true)
		r.Create(rig.Pod("p"), rig.Pod("tolerant", rig.Tolerates("own")), rig.Pod("stubborn", inZone("a"), rig.Tolerates("")))
		Expect(r.Where("p")).To(refusal("1 node(s) were unschedulable"))
		Expect([]string{r.Where("tolerant"), r.Where("stubborn")}).To(Equal([]string{"n2", "n1"}))
	})

	It("counts the pods on a node, but not finished ones", func() {
		r.Add(rig.Node("small", "c", func(node *corev1.Node) { node.Status.Capacity = corev1.ResourceList{"pods": resource.MustParse("1")} }))
		r.Create(rig.Pod("job", inZone("c"), func(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever }), rig.Pod("p", inZone("c")))
		Expect(r.Where("p")).To(ContainSubstring("1 Too many pods"))
		r.Run(rig.PodStart + rig.JobRun)
		Expect(r.Where("p")).To(Equal("small"))
	})

	It("looks only at the node that a pod is pinned to", func() {
		r.Create(rig.Pod("p", pinnedTo("n2")), rig.Pod("fits", pinnedTo("n1")))
		Expect(r.Where("p")).To(refusal("1 node(s) didn't satisfy plugin(s) [NodeAffinity]"))
		Expect(r.Where("fits")).To(Equal("n1"))
	})

	It("sorts the reasons as text", func() {
		for i := range 10 {
			r.Add(rig.Node(fmt.Sprint("more-", i), "c"))
		}
		r.Add(rig.Node("tainted", "c", rig.Tainted("own", corev1.TaintEffectNoExecute)))
		r.Create(rig.Pod("p", rig.CPU("5")))
		Expect(r.Where("p")).To(Equal("0/13 nodes are available: 11 Insufficient cpu, 2 node(s) had untolerated taint(s). " +
			"no new claims to deallocate, preemption: 0/13 nodes are available: 13 Preemption is not helpful for scheduling."))
	})

	Describe("by volumes", func() {
		BeforeEach(func() { r.Create(rig.Class(rig.Immediate, rig.Static)) })

		It("names what is wrong with a claim", func() {
			r.Create(rig.Pod("p", rig.Mounts("data")))
			Expect(r.Where("p")).To(Equal(`0/2 nodes are available: persistentvolumeclaim "data" not found. not found`))
			r.Start(rig.Claim("data"))
			Expect(r.Where("p")).To(Equal("0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found"))
			r.Start(rig.Volume("v", "10Gi"))
			Expect(r.Where("p")).To(Equal("n1"))
		})

		DescribeTable("keeps a pod where its volume is", func(place func(*corev1.PersistentVolume), reason string) {
			r.Create(rig.Claim("data"), rig.Volume("v", "10Gi", place))
			r.Create(rig.Pod("p", rig.Mounts("data")))
			Expect(r.Where("p")).To(refusal(reason))
			rig.Edit(r, r.Node("n2"), func(node *corev1.Node) { node.Spec.Taints = nil })
			r.Run(time.Second)
			Expect(r.Where("p")).To(Equal("n2"))
		},
			Entry("affinity", rig.LocalTo("n2"), "1 node(s) didn't match PersistentVolume's node affinity"),
			Entry("zone label", func(volume *corev1.PersistentVolume) {
				volume.Labels = map[string]string{corev1.LabelFailureDomainBetaZone: "b__c"}
			}, "1 node(s) had no available volume zone"),
		)

		It("gives a ReadWriteOncePod claim to one pod at a time", func() {
			r.Create(rig.Claim("data", rig.Access(corev1.ReadWriteOncePod)),
				rig.Volume("v", "10Gi", func(volume *corev1.PersistentVolume) { volume.Spec.AccessModes[0] = corev1.ReadWriteOncePod }))
			r.Start(rig.Pod("first", rig.On("n2"), rig.Mounts("data")), rig.Pod("p", rig.Mounts("data")))
			Expect(r.Where("p")).To(refusal("1 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"))
			r.Delete(r.Pod("first"), 0)
			Expect(r.Where("p")).To(Equal("n1"))
		})

		It("respects a driver's limit", func() {
			r.Create(rig.Claim("one"), rig.Claim("two"), rig.Volume("v1", "10Gi"), rig.Volume("v2", "10Gi"), &storagev1.CSINode{
				ObjectMeta: metav1.ObjectMeta{Name: "n1"},
				Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
					{Name: "disk.example.com", NodeID: "n1", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}},
				}},
			})
			r.Create(resident(rig.Mounts("one")), rig.Pod("sharing", rig.Mounts("one")), rig.Pod("p", rig.Mounts("two")))
			Expect(r.Where("sharing")).To(Equal("n1"))
			Expect(r.Where("p")).To(refusal("1 node(s) exceed max volume count"))
		})
	})
})
