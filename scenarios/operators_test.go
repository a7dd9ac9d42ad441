package scenarios_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

// operated is a running pod of a custom resource, which the dump lacks.
func operated(name, node, owner, labels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop, labels: {%s},
  ownerReferences: [{apiVersion: example.com/v1, kind: Owner, name: %s, uid: uid-%[3]s, controller: true}]},
  spec: {nodeName: %s, containers: [{name: c, image: c}]}, status: %s}`, name, labels, owner, node, readyPod)
}

func operatorBudget(name, rule, labels string) string {
	return fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: shop}, spec: {%s, selector: {matchLabels: {%s}}}}`, name, rule, labels)
}

func custom(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop}, %s}`, apiVersion, kind, name, rest)
}

var _ = Describe("An operator that keeps a budget at zero", func() {
	const (
		primary  = "cnpg.io/cluster: pg, cnpg.io/instanceRole: primary"
		manager  = "longhorn.io/component: instance-manager, longhorn.io/node: w0"
		launcher = "kubevirt.io: virt-launcher"
		broker   = "strimzi.io/name: bus-kafka"
		master   = "application: spilo, cluster-name: pg, spilo-role: master"
		search   = "elasticsearch.k8s.elastic.co/cluster-name: es"
		cleaner  = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: cleaner}, webhooks: [{name: strimzi-drain-cleaner.strimzi.io,
  sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Ignore, clientConfig: {url: "https://cleaner.invalid"}}]}`
	)
	replica := func(node string) string {
		return custom("longhorn.io/v1beta2", "Replica", "data-"+node, "spec: {volumeName: data, healthyAt: then, nodeID: "+node+"}")
	}
	machine := func(migratable string) string {
		return custom("kubevirt.io/v1", "VirtualMachineInstance", "vm", "spec: {evictionStrategy: LiveMigrate}, status: {conditions: [{type: LiveMigratable, status: '"+migratable+"'}]}")
	}
	health := func(colour string) string {
		return custom("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "es", "status: {health: "+colour+"}")
	}

	DescribeTable("lets a drain through, or says why not and offers no edit", func(advice string, objects []string, frees, blocks string) {
		run := func(more string) *scenarios.Result {
			return rehearse(slices.DeleteFunc(append(slices.Clone(objects), more, dumpedNode("w0", "a: b"), dumpedNode("w1", "a: b"), dumpedNode("w2", "a: b")),
				func(object string) bool { return object == "" })...)
		}
		Expect(run(frees)).To(HaveOutcome(invariant.Completed))
		Expect(run(blocks)).To(And(HaveOutcome(invariant.Stuck), HaveField("Violations", ContainElement(
			And(HaveField("Invariant", "update-finishes"), HaveField("Advice", ContainSubstring(advice)), HaveField("Fix", BeNil()))))))
	},
		func(name string, _ []string, _, _ string) string { return name },
		Entry(nil, "CloudNativePG", []string{operated("pg-1", "w0", "pg", primary), operatorBudget("pg-primary", "minAvailable: 1", primary)},
			operated("pg-2", "w1", "pg", "cnpg.io/cluster: pg, cnpg.io/instanceRole: replica"), ""),
		Entry(nil, "Longhorn", []string{operated("manager", "w0", "manager", manager), operatorBudget("manager", "minAvailable: 1", manager), replica("w0")}, replica("w1"), ""),
		Entry(nil, "KubeVirt", []string{operated("launcher", "w0", "vm", launcher), noBudgets}, machine("True"), machine("False")),
		Entry(nil, "Strimzi", []string{operated("bus-0", "w0", "bus", broker), operated("bus-1", "w1", "bus", broker), operatorBudget("bus", "minAvailable: 2", broker)}, cleaner, ""),
		Entry(nil, "Zalando", []string{
			operated("pg-0", "w0", "pg", master), operated("pg-1", "w1", "pg", strings.Replace(master, "master", "replica", 1)), operatorBudget("postgres-pg-pdb", "minAvailable: 1", master),
		}, custom("v1", "ConfigMap", "postgres-operator", "data: {node_readiness_label: 'status:ready'}"), ""),
		Entry(nil, "ECK", []string{operated("es-0", "w0", "es", search), operated("es-1", "w1", "es", search), operatorBudget("es-es-default", "minAvailable: 2", search)},
			health("green"), health("yellow")),
	)

	It("lets one failure domain go at a time, if it is Rook", func() {
		objects := []string{operatorBudget("rook-ceph-osd", "maxUnavailable: 1", "app: rook-ceph-osd")}
		for _, node := range []string{"w0", "w1", "w2"} {
			objects = append(objects, dumpedNode(node, "a: b"), strings.Replace(strings.Replace(dumpedPod("osd-"+node, "osd-"+node, "ReplicaSet", node, readyPod),
				"app: osd-"+node, "app: rook-ceph-osd, topology-location-host: "+node, 1), "nodeName:", "nodeSelector: {kubernetes.io/hostname: "+node+"}, nodeName:", 1))
		}
		scenario := scenarioOfDump(objects...)
		scenario.Checks = []scenarios.Check{
			{Name: "two-up", Always: `list("Pod", "shop").filter(p, p.?status.conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "True")).size() >= 2`},
			{Name: "others-blocked", Eventually: `exists("PodDisruptionBudget/shop/rook-ceph-osd-host-w2")`},
		}
		Expect(scenarios.Run(scenario, scenarios.Options{})).To(Pass())
	})
})
