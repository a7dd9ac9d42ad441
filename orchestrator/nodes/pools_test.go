package nodes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

var _ = Describe("a pool", func() {
	var r *rig
	BeforeEach(func() {
		r = newRig(Default, 1)
		DeferCleanup(r.kernel.Close)
	})

	It("updates by zone and age, one node at a time, and then rests", func() {
		r.addNode("a-nowhere", "worker")
		r.addNode("b-second", "worker", "zone=b")
		r.addNode("d-older", "worker", "zone=a")
		r.run(time.Second)
		r.addNode("c-younger", "worker", "zone=a")
		r.addPool("worker", "")
		r.update("worker")
		r.runUntil("Cordoned")
		Expect(kube.Nodes.Get(r.view, "", "b-second").Spec.Taints).To(ConsistOf(HaveField("Key", "UpdateInProgress")))
		Expect(r.pool("worker").Status).To(And(HaveField("MachineCount", int32(4)), HaveField("UnavailableMachineCount", int32(1)), HaveField("Configuration.Name", "old")))
		Expect(r.condition("worker", api.PoolUpdating).Status).To(BeEquivalentTo("True"))

		r.run(time.Hour)
		r.expectFinished("worker")
		for _, verb := range []string{"NodeTargeted", "Cordoned", "DrainStarted", "Drained", "Rebooting", "Uncordoned", "NodeUpdated"} {
			Expect(r.subjects(verb)).To(HaveExactElements("d-older", "c-younger", "b-second", "a-nowhere"), verb)
		}
		Expect(r.mostDown).To(Equal(1))
		Expect(r.pool("worker").Status.ReadyMachineCount).To(BeEquivalentTo(4))

		r.ticks = 0
		r.run(time.Hour)
		Expect(r.ticks).To(Equal(1), "no timer is pending")
	})

	DescribeTable("takes down as many as maxUnavailable allows", func(limit string, want int) {
		r.addWorkers(5, "maxUnavailable: "+limit)
		r.update("worker")
		r.run(time.Hour)
		r.expectFinished("worker")
		Expect(r.mostDown).To(Equal(want))
	}, Entry("a number", "3", 3), Entry("a percentage, rounded down", "'59%'", 2), Entry("zero", "0", 1))

	It("stalls while a node is cordoned by hand", func() {
		r.addWorkers(2, "")
		r.cordon("w1", true)
		r.update("worker")
		r.run(time.Hour)
		Expect(r.events("NodeTargeted")).To(BeEmpty())
		r.cordon("w1", false)
		r.run(time.Hour)
		r.expectFinished("worker")
	})

	It("lets a targeted node go on while paused, and starts no other", func() {
		r.addWorkers(2, "")
		r.update("worker")
		r.runUntil("NodeTargeted")
		r.editPool("worker", "spec: {paused: true}")
		r.run(time.Hour)
		Expect(r.subjects("NodeUpdated")).To(ConsistOf("w0"))
		Expect(r.pool("worker").Updated()).To(BeFalse())
		r.editPool("worker", "spec: {paused: false}")
		r.run(time.Hour)
		r.expectFinished("worker")
	})

	It("takes back only the nodes that have moved, when it is rolled back", func() {
		r.addWorkers(3, "")
		r.update("worker")
		r.runUntil("Cordoned")
		r.editPool("worker", "spec: {configuration: {name: old}}")
		r.run(time.Hour)
		r.expectFinished("worker")
		Expect(r.released).To(HaveExactElements("w0", "w0"))
	})

	It("drives a node as master before custom before worker", func() {
		r.addNode("m", "master", "infra", "worker")
		r.addNode("i", "infra", "worker")
		r.addWorkers(1, "")
		r.addPool("master", "")
		r.addPool("infra", "")
		r.update("infra")
		r.run(time.Hour)
		Expect(r.released).To(ConsistOf("i"))
		for _, pool := range []string{"master", "infra", "worker"} {
			Expect(r.pool(pool).Status.MachineCount).To(BeEquivalentTo(1), pool)
		}
	})

	It("is degraded by a node of two custom pools", func() {
		r.addNode("both", "a", "b")
		r.addPool("a", "")
		r.addPool("b", "")
		r.update("a")
		r.run(time.Hour)
		Expect(r.pool("a").Updated()).To(BeFalse())
		Expect(r.condition("a", api.Degraded).Message).To(ContainSubstring("Node both belongs to the custom pools a and b"))
	})

	It("is degraded by a limit that it cannot read", func() {
		r.addWorkers(2, "maxUnavailable: some")
		r.update("worker")
		r.run(time.Hour)
		Expect(r.released).To(BeEmpty())
		Expect(r.condition("worker", api.Degraded).Message).To(ContainSubstring("spec.maxUnavailable"))
	})

	It("leaves the operator's master for last, and can hold another pool back", func() {
		for _, name := range []string{"m0", "m1", "m2"} {
			r.addNode(name, "master")
		}
		r.addPod("operator", "m0", "labels: {k8s-app: machine-config-operator}")
		r.addPool("master", "")
		r.addWorkers(1, "")
		r.editPool("worker", "metadata: {annotations: {upsim/after: master}}")
		r.update("worker", "master")
		r.run(time.Hour)
		Expect(r.released).To(HaveExactElements("m1", "m2", "m0", "w0"))
		Expect(r.mostDown).To(Equal(1))
	})

	It("reboots a lone node under its pods", func() {
		r.addWorkers(1, "")
		r.addPod("app", "w0", "")
		r.update("worker")
		r.run(time.Hour)
		r.expectFinished("worker")
		Expect(r.mostDown).To(BeZero())
		Expect(r.stranded).To(ConsistOf("app"))
	})

	It("waits for a node that does not come back", func() {
		r.addWorkers(2, "")
		heal := r.cluster.InjectRebootFault(cluster.RebootFault{Fails: true})
		r.update("worker")
		r.run(time.Hour)
		Expect(r.released).To(ConsistOf("w0"))
		heal()
		r.run(time.Hour)
		r.expectFinished("worker")
	})

	It("replaces nodes, each once its replacement is ready", func() {
		r.options.Replace = true
		r.addWorkers(3, "maxUnavailable: '50%'")
		r.addWorkload("Deployment", "app", "replicas: 3", "")
		r.update("worker")
		r.runUntil("Cordoned")
		Expect(kube.NodeReady(kube.Nodes.Get(r.view, "", "new-w0"))).To(BeTrue())
		r.run(time.Hour)
		r.expectFinished("worker")
		Expect(kube.Nodes.List(r.view, "")).To(ConsistOf(HaveField("Name", "new-w0"), HaveField("Name", "new-w1"), HaveField("Name", "new-w2")))
		Expect(r.subjects("NodeUpdated")).To(HaveExactElements("w0", "w1", "w2"))
		Expect(r.mostDown).To(Equal(1))
		Expect(r.stranded).To(BeEmpty())
	})
})
