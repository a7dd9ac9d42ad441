package nodes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

const returnsToW0 = "tolerations: [{operator: Exists}], nodeSelector: {kubernetes.io/hostname: w0}"

var _ = Describe("a drain", func() {
	var r *rig
	BeforeEach(func() {
		r = newRig(Default, 1)
		DeferCleanup(r.kernel.Close)
		r.addWorkers(2, "")
	})
	finish := func() {
		GinkgoHelper()
		r.run(time.Hour)
		r.expectFinished("worker")
	}

	It("evicts all but mirror and DaemonSet pods, with the pool's change as the cause", func() {
		r.addWorkload("DaemonSet", "agent", "", "")
		r.addPod("static", "w0", "annotations: {kubernetes.io/config.mirror: a}")
		r.addPod("first", "w0", "")
		r.addPod("second", "w1", "")
		r.update("worker")
		change := r.kernel.Trace().Len()
		finish()
		Expect(r.subjects("evict")).To(HaveExactElements("first", "second"))
		Expect(r.kernel.Trace().Chain(r.events("evict")[1].ID)).To(HaveExactElements(
			HaveField("ID", BeEquivalentTo(change)), And(HaveField("Verb", "NodeTargeted"), HaveField("Key.Name", "w1")),
			HaveField("Verb", "DrainStarted"), HaveField("Verb", "evict")))
	})

	It("retries a refused eviction on its timers, degrades after an hour, and forces nothing", func() {
		r.addPod("app", "w0", "labels: {app: app}")
		r.addBudget("app", 1)
		r.update("worker")
		r.run(59 * time.Minute)
		Expect(r.condition("worker", api.Degraded).Status).To(BeEquivalentTo("False"))
		evictions := r.events("evict")
		Expect(evictions[1].At - evictions[0].At).To(Equal(5 * time.Second))
		Expect(evictions[18].At - evictions[0].At).To(Equal(151 * time.Second))
		Expect(evictions[len(evictions)/18*18-18].At - evictions[len(evictions)/18*18-36].At).To(Equal(391 * time.Second))

		r.restart()
		r.run(10 * time.Minute)
		Expect(r.subjects("FailedToDrain")).To(ConsistOf("w0"))
		Expect(r.condition("worker", api.PoolNodeDegraded).Message).To(And(ContainSubstring("default/app"), ContainSubstring("disruption budget")))
		Expect(r.pool("worker").Status.DegradedMachineCount).To(BeEquivalentTo(1))
		Expect(r.released).To(BeEmpty())

		r.remove(kube.Budgets.GroupKind, "app")
		finish()
		Expect(r.condition("worker", api.Degraded).Status).To(BeEquivalentTo("False"))
	})

	It("counts a cordoned, failing node twice", func() {
		r.addNode("w2", "worker")
		r.addPod("app", "w0", "labels: {app: app}")
		r.addBudget("app", 1)
		r.update("worker")
		r.run(70 * time.Minute)
		r.editPool("worker", "spec: {maxUnavailable: 2}")
		r.run(time.Hour)
		Expect(r.released).To(BeEmpty())
		r.editPool("worker", "spec: {maxUnavailable: 3}")
		r.run(time.Hour)
		Expect(r.released).To(HaveExactElements("w1", "w2"))
	})

	DescribeTable("does not wait for a pod that returns", func(pod string) {
		r.addWorkload("Deployment", "app", "", pod)
		r.update("worker")
		finish()
		Expect(r.events("evict")).To(HaveLen(1))
		Expect(r.stranded).To(HaveLen(1))
	}, Entry("by a toleration", returnsToW0), Entry("by its node name", "nodeName: w0"))

	It("waits for a pod that returns if it must leave the node empty", func() {
		r.options.DrainUntilEmpty = true
		r.addWorkload("Deployment", "app", "", returnsToW0)
		r.update("worker")
		r.run(70 * time.Minute)
		Expect(r.released).To(BeEmpty())
		Expect(r.subjects("FailedToDrain")).To(ContainElement("w0"))
	})

	DescribeTable("finds a pod that its cache did not have at the cordon", func(others bool) {
		if others {
			r.addPod("known", "w0", "")
		}
		r.update("worker")
		r.cluster.StaleCache(actorName, "Pod", time.Minute, time.Hour)
		r.run(5 * time.Second)
		r.addPod("late", "w0", "")
		Expect(r.events("Cordoned")).To(BeEmpty())
		finish()
		Expect(r.subjects("evict")).To(ContainElement("late"))
		Expect(r.stranded).To(BeEmpty())
	}, Entry("beside another", true), Entry("on a node that looks empty", false))

	It("evicts a pod that a stale scheduler puts on the cordoned node", func() {
		r.addWorkload("Deployment", "app", "", "nodeSelector: {kubernetes.io/hostname: w0}")
		r.update("worker")
		r.cluster.StaleCache("scheduler", "Node", time.Minute, time.Minute)
		finish()
		Expect(len(r.events("evict"))).To(BeNumerically(">", 1))
		Expect(r.stranded).To(BeEmpty())
	})

	It("does not evict the namesake of a pod that its cache still has", func() {
		r.addPod("app", "w0", "")
		r.update("worker")
		r.cluster.StaleCache(actorName, "Pod", time.Minute, time.Minute)
		r.Expect(r.cluster.Write(kube.Request{
			Verb: kube.Delete, Kind: kube.Pods.GroupKind, Namespace: "default", Name: "app",
			DeleteOptions: metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))},
		})).Error().NotTo(HaveOccurred())
		r.addPod("app", "w1", "")
		r.runUntil("Drained")
		Expect(r.events("evict")).To(ConsistOf(HaveField("Code", 409)))
	})

	It("cordons again a node that is uncordoned, even if it learns of that late", func() {
		r.addPod("first", "w0", "")
		r.update("worker")
		r.runUntil("evict")
		r.cluster.StaleCache(actorName, "", time.Minute, time.Second)
		r.cordon("w0", false)
		r.addPod("second", "w0", "")
		finish()
		Expect(r.subjects("Cordoned")).To(HaveExactElements("w0", "w0", "w1"))
		Expect(r.stranded).To(BeEmpty())
	})
})
