package scenarios_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
	"github.com/upsim/upsim/sim"
)

// poolOf is six workers in three zones, with two pods that a budget governs.
func poolOf(strategy scenarios.NodeUpdate, minAvailable int) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Parse("pool.yaml", fmt.Appendf(nil, `
apiVersion: upsim/v1
kind: Scenario
cluster:
  nodes: %s
  pools: [{name: worker, nodes: 6, labels: {karpenter.sh/nodepool: worker}}]
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
     template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}}
steps: [{updateNodes: true}]`, strategy, minAvailable))
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

// conduct is what the requests of a node upgrade show.
type conduct struct {
	// Most and Fewest count the nodes that exist.
	Most, Fewest int
	// Cordoned is the most that were cordoned at once.
	Cordoned int
	Taint    string
	// Kept counts the nodes that have their old names at the end.
	Kept int
}

func conductOf(scenario *scenarios.Scenario, seed uint64) (c conduct, result *scenarios.Result) {
	GinkgoHelper()
	nodes, old := map[string]*corev1.Node{}, regexp.MustCompile(`^worker-[0-5]$`)
	c.Fewest = 6
	result, err := scenarios.Run(scenario, scenarios.Options{Seed: seed, OnRequest: func(exchange kube.Exchange) {
		for _, change := range exchange.Changes {
			if node, ok := change.New.(*corev1.Node); ok {
				nodes[node.Name] = node
			} else if change.Kind == kube.Nodes.GroupKind {
				delete(nodes, change.Old.GetName())
				c.Fewest = min(c.Fewest, len(nodes))
			}
		}
		cordoned := 0
		for _, node := range nodes {
			if node.Spec.Unschedulable {
				cordoned++
			}
			for _, taint := range node.Spec.Taints {
				if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
					c.Taint = taint.Key + ":" + string(taint.Effect)
				}
			}
		}
		c.Most, c.Cordoned = max(c.Most, len(nodes)), max(c.Cordoned, cordoned)
	}})
	Expect(err).NotTo(HaveOccurred())
	for name := range nodes {
		if old.MatchString(name) {
			c.Kept++
		}
	}
	return c, result
}

var _ = Describe("A node strategy", func() {
	DescribeTable("keeps its pace, and marks nodes in its own way", func(strategy scenarios.NodeUpdate, want conduct) {
		for seed := uint64(1); seed <= 3; seed++ {
			got, result := conductOf(poolOf(strategy, 1), seed)
			Expect(result).To(Pass())
			Expect(got).To(Equal(want))
		}
	},
		func(strategy scenarios.NodeUpdate, _ conduct) string { return string(strategy) },
		Entry(nil, scenarios.KubectlNodes, conduct{Most: 6, Fewest: 6, Cordoned: 1, Kept: 6}),
		Entry(nil, scenarios.EKSNodes, conduct{Most: 12, Fewest: 6, Cordoned: 6}),
		Entry(nil, scenarios.GKENodes, conduct{Most: 7, Fewest: 6, Cordoned: 1}),
		Entry(nil, scenarios.GKEBlueGreenNodes, conduct{Most: 12, Fewest: 6, Cordoned: 6}),
		Entry(nil, scenarios.AKSNodes, conduct{Most: 7, Fewest: 6, Cordoned: 1, Kept: 6}),
		Entry(nil, scenarios.ClusterAPINodes, conduct{Most: 7, Fewest: 6, Cordoned: 1, Taint: "node.cluster.x-k8s.io/outdated-revision:PreferNoSchedule"}),
		Entry(nil, scenarios.KOpsNodes, conduct{Most: 7, Fewest: 6, Cordoned: 1, Taint: "kops.k8s.io/scheduled-for-update:PreferNoSchedule"}),
	)

	It("adds no node ahead, if it is eks-minimal", func() {
		scenario := poolOf(scenarios.EKSMinimalNodes, 0)
		scenario.Floors = map[string]int{"*": 0}
		got, _ := conductOf(scenario, 1)
		Expect(got).To(Equal(conduct{Most: 6, Fewest: 5, Cordoned: 6}))
	})

	It("taints and never cordons, if it is karpenter", func() {
		got, result := conductOf(poolOf(scenarios.KarpenterNodes, 1), 1)
		Expect(result).To(Pass())
		Expect(got).To(And(HaveField("Cordoned", 0), HaveField("Taint", "karpenter.sh/disrupted:NoSchedule"), HaveField("Kept", 0)))
	})

	DescribeTable("ends a drain that a budget refuses", func(strategy scenarios.NodeUpdate, verb string, after time.Duration, outcome invariant.Outcome) {
		_, result := conductOf(poolOf(strategy, 2), 1)
		Expect(result).To(HaveOutcome(outcome))
		ends := append(eventsOf(result, "UpgradeFailed"), eventsOf(result, "DrainForced")...)
		if verb == "" {
			Expect(ends).To(BeEmpty())
			return
		}
		refused := slices.IndexFunc(eventsOf(result, "evict"), func(event sim.Event) bool { return event.Code == http.StatusTooManyRequests })
		Expect(ends[0].Verb).To(Equal(verb))
		Expect(ends[0].At - eventsOf(result, "evict")[refused].At).To(BeNumerically("~", after, 5*time.Second))
	},
		func(strategy scenarios.NodeUpdate, _ string, _ time.Duration, _ invariant.Outcome) string {
			return string(strategy)
		},
		Entry(nil, scenarios.EKSNodes, "UpgradeFailed", 15*time.Minute, invariant.Stuck),
		Entry(nil, scenarios.EKSMinimalNodes, "UpgradeFailed", 15*time.Minute, invariant.Stuck),
		Entry(nil, scenarios.AKSNodes, "UpgradeFailed", 30*time.Minute, invariant.Stuck),
		Entry(nil, scenarios.KOpsNodes, "UpgradeFailed", 15*time.Minute, invariant.Stuck),
		Entry(nil, scenarios.GKENodes, "DrainForced", time.Hour, invariant.Completed),
		Entry(nil, scenarios.KubectlNodes, "", time.Duration(0), invariant.Stuck),
		Entry(nil, scenarios.ClusterAPINodes, "", time.Duration(0), invariant.Stuck),
		Entry(nil, scenarios.KarpenterNodes, "", time.Duration(0), invariant.Stuck),
	)

	It("takes one zone at a time, if it is gke", func() {
		_, result := conductOf(poolOf(scenarios.GKENodes, 1), 1)
		var zones []byte
		for _, event := range eventsOf(result, "DrainStarted") {
			zones = append(zones, event.Key.Name[len("worker-")]%3)
		}
		Expect(slices.Compact(zones)).To(HaveLen(3))
	})

	DescribeTable("takes the nodes in its order", func(strategy scenarios.NodeUpdate, random bool) {
		orders := map[string]bool{}
		for seed := uint64(1); seed <= 4; seed++ {
			_, result := conductOf(poolOf(strategy, 1), seed)
			var order string
			for _, event := range eventsOf(result, "DrainStarted") {
				order += strings.TrimPrefix(event.Key.Name, "worker-")
			}
			orders[order] = true
		}
		if random {
			Expect(len(orders)).To(BeNumerically(">", 2))
		} else {
			Expect(orders).To(Equal(map[string]bool{"012345": true}))
		}
	},
		Entry(nil, scenarios.EKSNodes, true), Entry(nil, scenarios.ClusterAPINodes, true),
		Entry(nil, scenarios.KubectlNodes, false), Entry(nil, scenarios.KOpsNodes, false),
	)

	DescribeTable("waits between a drain and the node's removal", func(strategy scenarios.NodeUpdate, wait time.Duration) {
		_, result := conductOf(poolOf(strategy, 0), 1)
		drained := eventsOf(result, "Drained")
		last := drained[len(drained)-1]
		removed := slices.IndexFunc(eventsOf(result, "delete"), func(event sim.Event) bool { return event.Key == last.Key })
		Expect(eventsOf(result, "delete")[removed].At - last.At).To(BeNumerically("~", wait, 2*time.Second))
	},
		Entry(nil, scenarios.EKSNodes, time.Minute), Entry(nil, scenarios.EKSMinimalNodes, time.Minute), Entry(nil, scenarios.GKENodes, time.Duration(0)),
		Entry(nil, scenarios.GKEBlueGreenNodes, time.Hour), Entry(nil, scenarios.KOpsNodes, 5*time.Second), Entry(nil, scenarios.ClusterAPINodes, time.Duration(0)),
	)

	DescribeTable("asks again for a refused eviction", func(strategy scenarios.NodeUpdate, after time.Duration) {
		_, result := conductOf(poolOf(strategy, 2), 1)
		evictions := eventsOf(result, "evict")
		again := slices.IndexFunc(evictions[1:], func(event sim.Event) bool { return event.Key == evictions[0].Key })
		Expect(evictions[1+again].At - evictions[0].At).To(Equal(after))
	},
		Entry(nil, scenarios.KubectlNodes, 5*time.Second), Entry(nil, scenarios.KOpsNodes, 5*time.Second), Entry(nil, scenarios.ClusterAPINodes, 20*time.Second),
	)

	It("deletes what a budget has kept once the soak is over, if it is gke-blue-green", func() {
		_, result := conductOf(poolOf(scenarios.GKEBlueGreenNodes, 2), 1)
		Expect(result).To(And(HaveOutcome(invariant.Completed), WarnOf("forced-drain")))
		started := eventsOf(result, "DrainStarted")
		Expect(eventsOf(result, "DrainForced")[0].At - started[len(started)-1].At).To(BeNumerically(">=", time.Hour))
	})

	It("takes the control plane first and with no surge, if it is kops", func() {
		scenario := poolOf(scenarios.KOpsNodes, 1)
		scenario.Cluster.Pools = append(scenario.Cluster.Pools, scenarios.Pool{Name: "master", Nodes: 3})
		got, result := conductOf(scenario, 1)
		Expect(eventsOf(result, "DrainStarted")[:3]).To(HaveEach(HaveField("Key.Name", HavePrefix("master-"))))
		Expect(got.Most).To(Equal(10))
		firstGone := slices.IndexFunc(eventsOf(result, "delete"), func(event sim.Event) bool { return event.Key.Kind == "Node" })
		Expect(eventsOf(result, "Booted")[0].At).To(BeNumerically(">", eventsOf(result, "delete")[firstGone].At))
	})

	DescribeTable("rounds its tenth of eleven nodes up", func(strategy scenarios.NodeUpdate) {
		scenario := poolOf(strategy, 0)
		scenario.Cluster.Pools[0].Nodes = 11
		_, result := conductOf(scenario, 1)
		targeted := eventsOf(result, "NodeTargeted")
		Expect(slices.IndexFunc(targeted, func(event sim.Event) bool { return event.ID > eventsOf(result, "NodeUpdated")[0].ID })).To(Equal(2))
	}, Entry(nil, scenarios.AKSNodes), Entry(nil, scenarios.KarpenterNodes))

	It("follows the surge and the timeout that it is given", func() {
		scenario := poolOf(scenarios.GKENodes, 1)
		scenario.Cluster.MaxSurge = new(intstr.FromInt32(2))
		scenario.Cluster.Timings.Reboot = scenarios.Range{Min: time.Minute, Max: time.Minute} // new nodes then join together
		got, _ := conductOf(scenario, 1)
		Expect(got).To(And(HaveField("Most", 8), HaveField("Fewest", 6)))

		scenario = poolOf(scenarios.ClusterAPINodes, 2)
		scenario.Cluster.DrainTimeout = scenarios.Duration(10 * time.Minute)
		_, result := conductOf(scenario, 1)
		Expect(result).To(And(HaveOutcome(invariant.Completed), WarnOf("forced-drain")))
	})

	DescribeTable("fails when no new node comes, if it is eks", func(fault scenarios.FaultType) {
		scenario := poolOf(scenarios.EKSNodes, 1)
		scenario.Steps = append([]scenarios.Step{{Fault: &scenarios.Fault{Type: fault, Zone: "b", For: scenarios.Duration(time.Hour)}}}, scenario.Steps...)
		_, result := conductOf(scenario, 1)
		Expect(result).To(And(HaveOutcome(invariant.Stuck), HaveField("Reason", ContainSubstring("NodeCreationFailure"))))
	}, Entry(nil, scenarios.FaultType("node-never-joins")), Entry(nil, scenarios.FaultType("no-capacity")))

	It("goes on once there is capacity again, if it is karpenter", func() {
		scenario := poolOf(scenarios.KarpenterNodes, 1)
		scenario.Cluster.Pools[0].Nodes = 1
		scenario.Steps = append([]scenarios.Step{{Fault: &scenarios.Fault{Type: "no-capacity", For: scenarios.Duration(5 * time.Minute)}}}, scenario.Steps...)
		_, result := conductOf(scenario, 1)
		Expect(eventsOf(result, "NodeSkipped")).NotTo(BeEmpty())
		Expect(result).To(Pass())
	})

	DescribeTable("is chosen by a node's label", func(label string, strategy scenarios.NodeUpdate) {
		scenario := scenarioOfDump(dumpedNode("w0", label+": a"), dumpedNode("w1", label+": a"), noBudgets)
		scenario.Cluster.Nodes = scenarios.DetectNodes
		Expect(scenarios.Run(scenario, scenarios.Options{})).To(HaveField("NodeStrategy", string(strategy)))
	},
		Entry(nil, "eks.amazonaws.com/nodegroup", scenarios.EKSNodes), Entry(nil, "cloud.google.com/gke-nodepool", scenarios.GKENodes),
		Entry(nil, "kubernetes.azure.com/agentpool", scenarios.AKSNodes), Entry(nil, "karpenter.sh/nodepool", scenarios.KarpenterNodes),
		Entry(nil, "kops.k8s.io/instancegroup", scenarios.KOpsNodes), Entry(nil, "example.com/pool", scenarios.RebootNodes),
	)
})
