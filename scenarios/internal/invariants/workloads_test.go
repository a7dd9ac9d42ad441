package invariants_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios/invariant"
)

const (
	web   = "Deployment/shop/web"
	apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`
)

var _ = Describe("available", func() {
	It("tells of the drain, both evictions and the scheduler when a pair goes down together", func() {
		result := play(workers(2, deployment("web", 2, on("worker-0"))), updateNodes)
		f := only(result.Violations, "available")
		Expect(f).To(about("available", web, "none of its 2 replicas", "the drain of worker-0"))
		Expect(f.Node).To(Equal("worker-0"))
		Expect(f.Cause).To(HaveExactElements(
			ContainSubstring("Node/worker-0"), ContainSubstring("evict Pod/shop/web-"), ContainSubstring("evict Pod/shop/web-"), ContainSubstring("were unschedulable")))
		Expect(string(f.Fix.Edits[0].Create)).To(ContainSubstring(`"maxUnavailable":1`))
		Expect(result.Workloads).To(ConsistOf(And(
			HaveField("FewestReady", 0), HaveField("DownSeconds", BeNumerically("~", f.To-f.From, 0.11)),
			HaveField("Waits", ContainElement(ContainSubstring("0/2 nodes are available"))))))
	})

	It("holds when a budget keeps one of the pair up", func() {
		result := play(workers(2, deployment("web", 2, apart), budget("web", "web", "maxUnavailable: 1")), updateNodes)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Checked).To(And(HaveLen(13), HaveKeyWithValue("available", 1), HaveKeyWithValue("budget-respected", 1), HaveKeyWithValue("ordered", 0)))
		Expect(result.Workloads).To(ConsistOf(And(HaveField("FewestReady", 1), HaveField("DownSeconds", 0.0))))
	})

	DescribeTable("follows the floors", func(replicas int, floors string, violated bool) {
		result := play(workers(2, deployment("web", replicas, on("worker-0"))), updateNodes, "floors: "+floors)
		raised, spared := result.Warnings, result.Violations
		if violated {
			raised, spared = spared, raised
		}
		Expect(raised).To(ContainElement(about("available", web)))
		Expect(spared).NotTo(ContainElement(about("available", web)))
	},
		Entry("a single replica only warns", 1, "{}", false),
		Entry("unless it was promised", 1, "{"+web+": 1}", true),
		Entry("a floor of 0 promises nothing", 2, `{"*": 0}`, false),
		Entry("a workload's own floor wins", 2, `{"*": 0, `+web+`: 1}`, true),
	)

	It("holds a workload to a floor above one", func() {
		result := play(workers(2, deployment("web", 2, apart), budget("web", "web", "maxUnavailable: 1")), updateNodes, "floors: {"+web+": 2}")
		Expect(result.Violations).To(ConsistOf(about("available", web, "fewer than the promised 2")))
	})

	DescribeTable("does not count what was asked for as an outage", func(step string) {
		result := play(workers(2, deployment("web", 2)), "steps: [{after: 1m, cordon: worker-1}, "+step+"]")
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(BeEmpty())
		Expect(result.Workloads).To(HaveEach(HaveField("DownSeconds", 0.0)))
	},
		Entry("a delete", "{delete: "+web+"}"),
		Entry("a delete of the namespace", "{delete: Namespace/shop}"),
		Entry("a scale to nothing and back", "{patch: {object: "+web+", with: {spec: {replicas: 0}}}}, {after: 5m, patch: {object: "+web+", with: {spec: {replicas: 3}}}}"),
		Entry("a new workload", "{apply: ["+deployment("new", 2)+"]}"),
		Entry("one that is made again", "{delete: "+web+"}, {apply: ["+deployment("web", 2)+"]}"),
	)

	It("only warns of a workload that was down before", func() {
		result := play(workers(2, deployment("web", 2, on("nowhere"))), updateNodes)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("available", web, "0 of 2 pods ready before the update", "cannot be scheduled")))
	})
})

var _ = Describe("recovers", func() {
	pinned := workers(2, deployment("web", 1, on("worker-0")))

	It("says why a workload is not whole again", func() {
		result := play(pinned, "steps: [{updateNodes: true}, {patch: {object: Node/worker-0, with: {metadata: {labels: {kubernetes.io/hostname: other}}}}}]")
		Expect(result.Violations).To(ConsistOf(about("recovers", web, "0 of 1 pods ready at the end", "didn't match Pod's node affinity/selector")))
	})

	It("holds for one that was down only for a time", func() {
		result := play(pinned, updateNodes)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Checked).To(HaveKeyWithValue("recovers", 1))
	})

	It("only warns while a fault is in force", func() {
		result := play(pinned, "steps: [{updateNodes: true}, {fault: {type: failed-pull}}]")
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("recovers", web, "failed-pull")))
	})

	bare := func(labels string) string {
		return workers(2, `{apiVersion: v1, kind: Pod, metadata: {name: solo, namespace: shop, labels: `+labels+`}, spec: {nodeName: worker-0, containers: [{name: c, image: c}]}}`)
	}

	It("reports a bare pod that a drain takes for good", func() {
		Expect(play(bare("{}"), updateNodes).Violations).To(ConsistOf(about("recovers", "Pod/shop/solo", "gone for good", "the drain of worker-0")))
	})

	It("calls it a lost pod if nothing was promised", func() {
		result := play(bare("{}"), updateNodes, `floors: {"*": 0}`)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("lost-pod", "Pod/shop/solo")))
	})

	It("holds for a guard pod, which comes back", func() {
		Expect(play(bare("{app: guard}"), updateNodes).Violations).To(BeEmpty())
	})
})

var _ = Describe("budget-respected", func() {
	protected := workers(2, deployment("web", 2, on("worker-0")), budget("web", "web", "minAvailable: 1"))

	It("catches a drain that deletes", func() {
		f := only(play(protected, updateNodes, "defects: [delete-instead-of-evict]").Violations, "budget-respected")
		Expect(f).To(about("budget-respected", web, "without an eviction", "left 0 healthy pods where PodDisruptionBudget/shop/web needs 1"))
		Expect(f.To).To(BeNumerically(">", f.From))
	})

	It("holds for the same deletes within the budget", func() {
		result := play(workers(3, deployment("web", 3, apart), budget("web", "web", "minAvailable: 30%")), updateNodes, "defects: [delete-instead-of-evict]")
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Checked).To(HaveKeyWithValue("budget-respected", 1))
	})

	It("catches a reboot with a pod still on the node", func() {
		result := play(protected, updateNodes, "defects: [reboot-after-drain-timeout]")
		Expect(result.Violations).To(ContainElement(about("budget-respected", web, "the reboot of worker-0")))
	})

	It("does not blame the update for a node that crashes", func() {
		result := play(protected, "steps: [{after: 1m, fault: {type: node-crash, node: worker-0, for: 3m}}]")
		Expect(result.Violations).To(ConsistOf(about("available", web, "the failure of worker-0")))
	})

	It("only warns of a DaemonSet, which no drain asks about", func() {
		agent := `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: shop}, spec: {selector: {matchLabels: {app: agent}}, ` +
			`template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: c}]}}}}`
		result := play(workers(3, agent, budget("agent", "agent", "minAvailable: 3")), updateNodes)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("budget-respected", "DaemonSet/shop/agent")))
	})
})

var _ = Describe("update-finishes", func() {
	It("lists every blocker, with one finding for each workload", func() {
		result := play(workers(3,
			deployment("web", 2, apart), budget("web", "web", "minAvailable: 2"),
			deployment("db", 1, on("worker-2")), budget("one", "db", "maxUnavailable: 1"), budget("two", "db", "maxUnavailable: 1"),
		), updateNodes)
		Expect(result.Outcome).To(Equal(invariant.Stuck))
		Expect(result.Violations).To(ConsistOf(
			And(about("update-finishes", web, " and worker-", "never allows an eviction"), WithTransform(patchOf, ContainSubstring(`"maxUnavailable":1`))),
			And(about("update-finishes", "Deployment/shop/db", "worker-2", "one and two"), HaveField("Fix.Edits", ConsistOf(HaveField("Delete", true)))),
		))
	})

	It("follows a refusal to the pod that cannot be scheduled", func() {
		result := play(workers(2, deployment("web", 2, on("worker-0")), budget("web", "web", "minAvailable: 1")), updateNodes)
		Expect(only(result.Violations, "update-finishes")).To(about("update-finishes", web, "would violate the pod's disruption budget", "cannot be scheduled", "were unschedulable"))
		f := only(result.Violations, "recovers")
		Expect(f.From).To(BeNumerically("~", result.StartSeconds, 60), "the removals that find further blockers must not move it")
		Expect(result.Workloads[0].Waits).To(ContainElement(HavePrefix("Cannot evict pod")))
	})

	It("names a node that was cordoned by hand", func() {
		f := only(play(workers(2), "steps: [{cordon: worker-1}, {updateNodes: true}]").Violations, "update-finishes")
		Expect(f).To(about("update-finishes", "Node/worker-1", "cordoned", "stalls pool worker"))
		Expect(patchOf(f)).To(MatchJSON(`{"spec":{"unschedulable":false}}`))
	})

	It("holds once that node is uncordoned", func() {
		Expect(play(workers(2), "steps: [{cordon: worker-1}, {updateNodes: true}, {after: 90m, uncordon: worker-1}]").Violations).To(BeEmpty())
	})

	It("names a node that is never uncordoned", func() {
		Expect(play(workers(2), updateNodes, "defects: [no-uncordon]").Violations).To(ConsistOf(about("update-finishes", "Node/worker-0", "never uncordoned")))
	})

	It("only warns of a node that a lasting fault keeps down", func() {
		result := play(workers(2), "steps: [{fault: {type: failed-reboot}}, {updateNodes: true}]")
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("update-finishes", "Node/worker-0", "never came back", "failed-reboot")))
	})

	It("warns of a paused pool", func() {
		result := play(workers(2), "steps: [{pause: worker}, {updateNodes: true}]")
		Expect(result.Violations).To(BeEmpty())
		Expect(patchOf(only(result.Warnings, "paused-pool"))).To(MatchJSON(`{"spec":{"paused":false}}`))
	})

	It("traces a held release to the rollout behind it", func() {
		objects := []string{deployment("web", 3, apart), operator("shop")}
		f := only(play(update(objects, objects)).Violations, "update-finishes")
		Expect(f).To(about("update-finishes", web, "its rollout cannot finish", "anti-affinity"))
		Expect(patchOf(f)).To(ContainSubstring(`"maxUnavailable":1`))
	})

	It("names the fields of a refused write, and no value of a variable", func() {
		job := func(value string) []string {
			return []string{`{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: shop}, spec: {template: {spec: {restartPolicy: Never, ` +
				`containers: [{name: c, image: c, env: [{name: TOKEN, value: ` + value + `}]}]}}}}`}
		}
		f := only(play(update(job("hunter2"), job("hunter3"))).Violations, "update-finishes")
		Expect(f).To(about("update-finishes", "Job/shop/once", "immutable", "env[TOKEN].value"))
		Expect(append(f.Cause, f.Message)).NotTo(ContainElement(ContainSubstring("hunter")))
	})
})
