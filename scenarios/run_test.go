package scenarios_test

import (
	"encoding/json"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
	"github.com/upsim/upsim/sim"
)

// threeReleases have one operator, whose Deployment is ops/dns.
const threeReleases = `
releases:
- version: 4.7.0
  files:
    0000_50_dns_all.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: ops}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: dns, namespace: ops}
      spec:
        selector: {matchLabels: {app: dns}}
        template: {metadata: {labels: {app: dns}}, spec: {containers: [{name: dns, image: "dns:$VERSION"}]}}
    - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: dns}, status: {versions: [{name: operator, version: $VERSION}]}}
- {version: 4.8.0, base: 4.7.0}
- {version: 4.9.0, base: 4.8.0}
`

func tryScenario(text string, options scenarios.Options) (*scenarios.Result, error) {
	scenario, err := scenarios.Parse("s.yaml", []byte("apiVersion: upsim/v1\nkind: Scenario\n"+text))
	if err != nil {
		return nil, err
	}
	return scenarios.Run(scenario, options)
}

func runScenario(text string) *scenarios.Result {
	GinkgoHelper()
	result, err := tryScenario(text, scenarios.Options{})
	Expect(err).NotTo(HaveOccurred())
	return result
}

func eventsOf(result *scenarios.Result, verb string) []sim.Event {
	return slices.DeleteFunc(slices.Collect(result.Trace.All()), func(event sim.Event) bool { return event.Verb != verb })
}

var _ = Describe("A run", func() {
	const update = threeReleases + "steps: [{install: 4.7.0}, {update: 4.8.0}]\n"

	It("repeats with its seed, and differs with another", func() {
		document := func(seed uint64) string {
			result, err := tryScenario(update, scenarios.Options{Seed: seed})
			Expect(err).NotTo(HaveOccurred())
			text, err := json.Marshal(result)
			Expect(err).NotTo(HaveOccurred())
			return string(text)
		}
		Expect(document(3)).To(Equal(document(3)))
		Expect(runScenario(update + "seed: 2").TraceDigest).NotTo(Equal(runScenario(update).TraceDigest))
	})

	It("ends with 30 quiet minutes", func() {
		result := runScenario(update)
		Expect(result.VirtualSeconds - result.Trace.Event(sim.EventID(result.Trace.Len())).At.Seconds()).To(BeNumerically(">=", 1800))
	})

	It("takes updates in turn, through every node each time", func() {
		result := runScenario(threeReleases + "steps: [{install: 4.7.0}, {update: 4.8.0}, {afterUpdate: true, update: 4.9.0}]")
		Expect(result).To(And(Pass(), HaveField("From", "4.7.0"), HaveField("To", "4.9.0")))
		Expect(eventsOf(result, "Booted")).To(HaveLen(12))
	})

	It("leaves out the updates after one that is refused", func() {
		result := runScenario(threeReleases + "steps: [{install: 4.7.0}, {update: 4.9.0}, {afterUpdate: true, update: 4.8.0}]")
		Expect(result).To(And(HaveOutcome(invariant.Blocked), HaveField("Violations", BeEmpty()), HaveField("Verdict", scenarios.Failed)))
		Expect(eventsOf(result, "Cordoned")).To(BeEmpty())
	})

	DescribeTable("updates nodes as asked", func(how string, counts scenarios.NodeCounts) {
		Expect(runScenario(update + "cluster: {nodes: " + how + "}")).To(And(Pass(), HaveField("Nodes", counts)))
	},
		Entry(nil, "reboot", scenarios.NodeCounts{Total: 6, Drained: 6, Rebooted: 6}),
		Entry(nil, "replace", scenarios.NodeCounts{Total: 6, Drained: 6, Replaced: 6}),
		Entry(nil, "none", scenarios.NodeCounts{Total: 6}),
	)

	It("restarts a component inside the very request that a step names", func() {
		result := runScenario(threeReleases + `steps: [{install: 4.7.0}, {update: 4.8.0},
  {afterRequest: {actor: node-pools, kind: Node, count: 3}, fault: {type: restart, actor: node-pools, for: 1m}}]`)
		Expect(result).To(Pass())
		stopped := eventsOf(result, "Stopped")
		Expect(stopped).To(HaveLen(1))
		Expect(result.Trace.Event(stopped[0].ID - 2)).To(And(HaveField("Actor", "node-pools"), HaveField("Key.Kind", "Node")))
		Expect(eventsOf(result, "Started")).To(ContainElement(HaveField("At", stopped[0].At+time.Minute)))
	})

	It("fails if a step is never taken, unless that has a deadline", func() {
		const step = `steps: [{install: 4.7.0}, {update: 4.8.0}, {when: 'exists("Pod/ops/none")', cordon: worker-0`
		Expect(runScenario(threeReleases + step + "}]").Violations).To(ConsistOf(HaveField("Invariant", "steps")))
		Expect(runScenario(threeReleases + step + ", atLatest: 3h}]")).To(Pass())
	})

	It("waits for a fault that outlasts the two hours", func() {
		Expect(runScenario(threeReleases + "steps: [{install: 4.7.0}, {fault: {type: degraded-operator, operator: dns, for: 5h}}, {update: 4.8.0}]")).To(Pass())
	})

	DescribeTable("gives the verdict", func(extra string, options scenarios.Options, verdict scenarios.Verdict) {
		result, err := tryScenario(update+extra, options)
		Expect(result, err).To(HaveField("Verdict", verdict))
	},
		Entry("of a check that fails", `checks: [{name: c, always: "false"}]`, scenarios.Options{}, scenarios.Failed),
		Entry("of a check on a missing object", `checks: [{name: c, always: 'object("Pod/x/y").spec.nodeName != ""'}]`, scenarios.Options{}, scenarios.Failed),
		Entry("of an allowed finding", `checks: [{name: c, always: "false"}]`, scenarios.Options{Allow: []string{"c"}}, scenarios.Passed),
		Entry("of a finding allowed for another subject", `checks: [{name: c, always: "false"}]`, scenarios.Options{Allow: []string{"c=Pod/x"}}, scenarios.Failed),
		Entry("of an expected violation that is missing", "expect: {violations: [{invariant: available}]}", scenarios.Options{}, scenarios.Failed),
		Entry("of a warning when strict", "cluster: {pools: [{name: master, nodes: 1, schedulable: true}]}", scenarios.Options{Strict: true}, scenarios.Failed),
		Entry("of a floor for no workload", "floors: {Deployment/ops/dsn: 1}", scenarios.Options{}, scenarios.Inconclusive),
	)

	DescribeTable("refuses what would otherwise pass for no reason", func(text, message string) {
		_, err := tryScenario(threeReleases+text, scenarios.Options{})
		Expect(err).To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, "steps: [{fault: {type: node-crash, node: wroker-0}}]", "s.yaml:18: steps[0]: the cluster has no node wroker-0"),
		Entry(nil, "steps: [{fault: {type: restart, actor: shceduler}}]", "there is no component shceduler"),
		Entry(nil, "steps: [{fault: {type: degraded-operator, operator: dsn}}]", "no release has the ClusterOperator dsn"),
		Entry(nil, "steps: [{fault: {type: slow-pod, delay: 1m, node: worker-0}}]", "steps[0].fault.node: a fault of type slow-pod has only"),
		Entry(nil, "steps: [{delete: Deployment/ops/dsn}]", "the cluster has no Deployment/ops/dsn"),
		Entry(nil, "steps: [{update: 5.0.0}]", "no release has the version or path 5.0.0"),
		Entry(nil, "steps: [{install: 4.7.0}]\nchanges: [{object: Deployment/ops/dsn, remove: true}]", "there is no Deployment/ops/dsn to change"),
		Entry(nil, "steps: [{install: 4.7.0}]\nallow: [uptime]", `cannot expect or allow "uptime"`),
		Entry(nil, "steps: [{install: 4.7.0}]\nchecks: [{name: available, always: 'true'}]", "a name of its own"),
	)
})
