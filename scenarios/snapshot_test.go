package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

const (
	noBudgets  = "{apiVersion: policy/v1, kind: PodDisruptionBudgetList, items: []}"
	readyPod   = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	crashedPod = "{phase: Running, conditions: [{type: Ready, status: 'False'}], containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}}]}"
	masterRole = "node-role.kubernetes.io/control-plane: ''"
)

func dumpedNode(name, labels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}},
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}}`, name, labels)
}

// dumpedPod has an owner of that kind, named as its app, which the dump lacks.
func dumpedPod(name, app, ownerKind, node, status string) string {
	owners := ""
	if ownerKind != "" {
		owners = fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: uid-%[2]s, controller: true}]", ownerKind, app)
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop, labels: {app: %s}%s},
  spec: {nodeName: %s, containers: [{name: c, image: c}]}, status: %s}`, name, app, owners, node, status)
}

func dumpedBudget(app string, minAvailable int) string {
	return fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: shop},
  spec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}}`, app, minAvailable)
}

func scenarioOfDump(objects ...string) *scenarios.Scenario {
	path := filepath.Join(GinkgoT().TempDir(), "dump.yaml")
	Expect(os.WriteFile(path, []byte("---\n"+strings.Join(objects, "\n---\n")+"\n"), 0o600)).To(Succeed())
	return &scenarios.Scenario{Cluster: scenarios.Cluster{Snapshot: path}, Steps: []scenarios.Step{{UpdateNodes: true}}}
}

func rehearse(objects ...string) *scenarios.Result {
	GinkgoHelper()
	result, err := scenarios.Run(scenarioOfDump(objects...), scenarios.Options{})
	Expect(err).NotTo(HaveOccurred())
	return result
}

var _ = Describe("A rehearsal", func() {
	w0, w1 := dumpedNode("w0", "a: b"), dumpedNode("w1", "a: b")
	masters := []string{dumpedNode("m0", masterRole), dumpedNode("m1", masterRole), dumpedNode("m2", masterRole)}

	It("forms pools from labels, and takes the control plane first", func() {
		result := rehearse(append(masters, w0, dumpedNode("e0", "eks.amazonaws.com/nodegroup: GPU_1"), dumpedNode("i0", "node-role.kubernetes.io/infra: ''"))...)
		Expect(result).To(Pass())
		Expect(cluster.ViewOf(result.Objects).List(api.MachineConfigPoolKind.GroupKind(), "")).To(HaveExactElements(
			HaveField("GetName()", "gpu-1"), HaveField("GetName()", "infra"), HaveField("GetName()", "master"), HaveField("GetName()", "worker")))
		Expect(eventsOf(result, "Cordoned")[:3]).To(HaveEach(HaveField("Key.Name", HavePrefix("m"))))
	})

	It("loses the API while a lone control-plane node reboots", func() {
		result := rehearse(masters[0], w0)
		Expect(result).To(And(Pass(), WarnOf("api-outage", "Node/m0")))
		Expect(eventsOf(result, "FaultHealed")).To(HaveLen(1))
	})

	It("completes with healthy guards, and hangs with a sick one", func() {
		guards := func(third string) []string {
			return append(masters[:3:3], dumpedBudget("guard", 2),
				dumpedPod("g0", "guard", "", "m0", readyPod), dumpedPod("g1", "guard", "", "m1", readyPod), dumpedPod("g2", "guard", "", "m2", third))
		}
		healthy := rehearse(guards(readyPod)...)
		Expect(healthy).To(Pass())
		Expect(kube.Pods.List(cluster.ViewOf(healthy.Objects), "shop")).To(And(HaveLen(3), HaveEach(Satisfy(kube.PodReady))))
		Expect(rehearse(guards(crashedPod)...)).To(HaveOutcome(invariant.Stuck))
	})

	It("puts back the pod of an unknown owner, and reports a bare one as lost", func() {
		result := rehearse(w0, w1, noBudgets, dumpedPod("managed", "db", "Cluster", "w0", readyPod), dumpedPod("bare", "bare", "", "w0", readyPod))
		Expect(result).To(And(WarnOf("not-modelled", "Cluster/shop/db"), Violate("recovers", "Pod/shop/bare")))
		Expect(kube.Pods.List(cluster.ViewOf(result.Objects), "shop")).To(ConsistOf(HaveField("Name", "managed")))
	})

	It("keeps an unknown owner's pod running, whatever its restart policy", func() {
		pod := strings.Replace(dumpedPod("managed", "db", "Cluster", "w0", readyPod), "nodeName:", "restartPolicy: Never, nodeName:", 1)
		result := rehearse(w0, w1, noBudgets, pod)
		Expect(result.Workloads).To(ConsistOf(HaveField("Replicas", 1)))
		Expect(kube.Pods.List(cluster.ViewOf(result.Objects), "shop")).To(ConsistOf(Satisfy(kube.PodReady)))
	})

	It("warns of a rollout that was stuck before the update", func() {
		const template = "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: %s}]}}"
		set := func(name, image string) string {
			return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, spec: {`+template+`}, metadata: {name: %s, namespace: shop, uid: uid-%[2]s,
  labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: uid-web, controller: true}]}}`, image, name)
		}
		pod := func(name, status string) string {
			return strings.Replace(dumpedPod(name+"-pod", name, "ReplicaSet", "w0", status), "app: "+name, "app: web", 1)
		}
		deployment := fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, uid: uid-web}, spec: {"+template+"}}", "next")
		result := rehearse(w0, w1, noBudgets, deployment, set("old", "c"), set("new", "next"), pod("old", readyPod), pod("new", crashedPod))
		Expect(result).To(And(Pass(), WarnOf("recovers", "Deployment/shop/web")))
	})

	DescribeTable("makes replacements fail only if every pod of the template does", func(second string, ready int) {
		result := rehearse(w0, w1, noBudgets, dumpedPod("p0", "web", "ReplicaSet", "w0", crashedPod), dumpedPod("p1", "web", "ReplicaSet", "w1", second))
		pods := kube.Pods.List(cluster.ViewOf(result.Objects), "shop")
		Expect(pods).To(And(HaveLen(2), HaveEach(HaveField("Name", HavePrefix("web-"))), HaveEach(WithTransform(kube.PodReady, Equal(ready > 0)))))
	}, Entry(nil, crashedPod, 0), Entry(nil, readyPod, 2))

	DescribeTable("finds the blocker behind", func(subject string, objects ...string) {
		result := rehearse(append(objects, w0, w1, dumpedBudget("last", 1), dumpedPod("last", "last", "ReplicaSet", "w1", readyPod))...)
		Expect(result).To(And(HaveOutcome(invariant.Stuck), Violate("update-finishes", subject), Violate("update-finishes", "ReplicaSet/shop/last")))
		Expect(result.Violations).To(And(HaveLen(2), HaveEach(HaveField("Fix", Not(BeNil())))))
	},
		Entry("a cordoned node", "Node/w2", strings.Replace(dumpedNode("w2", "a: b"), "status:", "spec: {unschedulable: true}, status:", 1)),
		Entry("a finalizer", "ReplicaSet/shop/held",
			strings.Replace(dumpedPod("held", "held", "ReplicaSet", "w0", readyPod), "labels:", "finalizers: [example.com/hold], labels:", 1)),
	)

	It("lets a Job's running pod finish, although its budget cannot count it", func() {
		budget := strings.Replace(dumpedBudget("batch", 0), "minAvailable", "maxUnavailable", 1)
		pod := strings.NewReplacer("apps/v1", "batch/v1", "nodeName:", "restartPolicy: Never, nodeName:").Replace(dumpedPod("batch", "batch", "Job", "w0", readyPod))
		Expect(rehearse(w0, w1, budget, pod)).To(HaveOutcome(invariant.Completed))
	})

	It("lists every blocker in one run, and tries the fixes", func() {
		scenario := scenarioOfDump(w0, w1, dumpedBudget("first", 1), dumpedBudget("second", 1),
			dumpedPod("a", "first", "ReplicaSet", "w0", readyPod), dumpedPod("b", "second", "ReplicaSet", "w1", readyPod))
		result, err := scenarios.Run(scenario, scenarios.Options{})
		Expect(result, err).To(HaveOutcome(invariant.Stuck))
		Expect(result.Violations).To(ConsistOf(
			And(HaveField("Invariant", "update-finishes"), HaveField("Subject", "ReplicaSet/shop/first")),
			And(HaveField("Invariant", "update-finishes"), HaveField("Subject", "ReplicaSet/shop/second"))))
		Expect(result.Workloads).To(HaveEach(HaveField("FewestReady", 1)), "our own removals are no outage")

		Expect(scenarios.TryFixes(scenario, scenarios.Options{}, result)).To(Succeed())
		Expect(result.Violations).To(HaveEach(HaveField("Fix.Trial", Equal(&invariant.Trial{Cures: true, Passes: true, WithOthers: true}))))
	})

	It("is inconclusive without budgets, unless they were looked for", func() {
		pod := dumpedPod("p", "web", "ReplicaSet", "w0", readyPod)
		Expect(rehearse(w0, w1, pod).Verdict).To(Equal(scenarios.Inconclusive))
		Expect(rehearse(w0, w1, pod, noBudgets).Verdict).To(Equal(scenarios.Passed))
	})

	It("hangs behind a node that the dump has cordoned", func() {
		result := rehearse(w0, strings.Replace(w1, "status:", "spec: {unschedulable: true}, status:", 1))
		Expect(result).To(And(HaveOutcome(invariant.Stuck), Violate("update-finishes", "Node/w1")))
	})
})
