package scenarios_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

var _ = Describe("What admission added to the pods of a dump", func() {
	const (
		plain     = "containers: [{name: c, image: c}]"
		onSSD     = "nodeSelector: {disk: ssd}, " + plain
		subject   = "StatefulSet/shop/db"
		noSSDLeft = "didn't match Pod's node affinity/selector"
	)
	// Both replicas are on w0. Unless one can move to w1, the budget stops the drain.
	dumpOf := func(otherNode, template, first, second string, more ...string) *scenarios.Scenario {
		pod := func(ordinal int, spec string) string {
			return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: db-%d, namespace: shop, labels: {app: db, controller-revision-hash: db-r1},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: uid-db, controller: true}]}, spec: {nodeName: w0, %s}, status: %s}`, ordinal, spec, readyPod)
		}
		set := fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop, uid: uid-db},
  spec: {replicas: 2, updateStrategy: {type: OnDelete}, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {%s}}},
  status: {currentRevision: db-r1, updateRevision: db-r1}}`, template)
		return scenarioOfDump(append(more, dumpedNode("w0", "disk: ssd"), otherNode, set, pod(0, first), pod(1, second), dumpedBudget("db", 1))...)
	}
	w1 := dumpedNode("w1", "a: b")
	run := func(scenario *scenarios.Scenario) (*scenarios.Result, error) {
		return scenarios.Run(scenario, scenarios.Options{})
	}

	It("is nothing if they are as their template", func() {
		Expect(run(dumpOf(w1, plain, plain, plain))).To(And(Pass(), Not(WarnOf("assumed", subject)), Not(WarnOf("not-modelled"))))
	})

	DescribeTable("binds their replacements too", func(spec, message string) {
		const small = `{apiVersion: v1, kind: Node, metadata: {name: w1}, status: {allocatable: {cpu: 1, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}}`
		Expect(run(dumpOf(small, plain, spec, spec))).To(And(HaveOutcome(invariant.Stuck), WarnOf("assumed", subject),
			HaveField("Violations", ContainElement(HaveField("Message", ContainSubstring(message))))))
	},
		Entry("a node selector", onSSD, noSSDLeft),
		Entry("affinity", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}}, "+plain, noSSDLeft),
		Entry("a sidecar", "containers: [{name: c, image: c}, {name: proxy, image: p, resources: {requests: {cpu: 2}}}]", "Insufficient cpu"),
		Entry("a default request", "containers: [{name: c, image: c, resources: {requests: {cpu: 2}}}]", "Insufficient cpu"),
		Entry("overhead", "runtimeClassName: vm, overhead: {cpu: 2}, "+plain, "Insufficient cpu"),
	)

	It("lets their replacements tolerate what they do", func() {
		const tainted = `{apiVersion: v1, kind: Node, metadata: {name: w1}, spec: {taints: [{key: team, effect: NoSchedule}]},
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}}`
		const tolerant = "tolerations: [{key: team, operator: Exists}], " + plain
		Expect(run(dumpOf(tainted, plain, plain, plain))).To(HaveOutcome(invariant.Stuck))
		Expect(run(dumpOf(tainted, plain, tolerant, tolerant))).To(Pass())
	})

	It("is not guessed at if they disagree", func() {
		Expect(run(dumpOf(w1, plain, onSSD, plain))).To(And(Pass(), WarnOf("not-modelled", subject)))
	})

	It("is not what a scenario has taken out of the template", func() {
		scenario := dumpOf(w1, onSSD, onSSD, onSSD)
		Expect(run(scenario)).To(HaveOutcome(invariant.Stuck))
		scenario.Changes = []scenarios.Change{{Object: subject, Patch: json.RawMessage(`{"spec":{"template":{"spec":{"nodeSelector":null}}}}`)}}
		Expect(run(scenario)).To(Pass())
	})

	It("is not what their revision had, and the template has lost since", func() {
		revision := fmt.Sprintf(`{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: db-r1, namespace: shop, labels: {app: db}},
  revision: 1, data: {spec: {template: {$patch: replace, metadata: {labels: {app: db}}, spec: {%s}}}}}`, onSSD)
		Expect(run(dumpOf(w1, plain, onSSD, onSSD, revision))).To(Pass())
	})
})
