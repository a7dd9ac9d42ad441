package invariants_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

func TestInvariants(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Invariants")
}

// play runs the scenario whose top-level fields are the given lines of YAML.
func play(lines ...string) *scenarios.Result {
	GinkgoHelper()
	scenario, err := scenarios.Parse("test.yaml", []byte("apiVersion: upsim/v1\nkind: Scenario\n"+strings.Join(lines, "\n")))
	Expect(err).NotTo(HaveOccurred())
	result, err := scenarios.Run(scenario, scenarios.Options{})
	Expect(err).NotTo(HaveOccurred())
	return result
}

// workers is a cluster of that many workers with some objects.
func workers(n int, objects ...string) string {
	return fmt.Sprintf("cluster: {pools: [{name: worker, nodes: %d}], objects: [%s]}", n, strings.Join(objects, ", "))
}

// deployment is Deployment/shop/NAME. Its pod spec has the given fields, which may include its containers.
func deployment(name string, replicas int, podSpec ...string) string {
	if !strings.Contains(strings.Join(podSpec, ""), "containers:") {
		podSpec = append(podSpec, `containers: [{name: main, image: "example.com/app:$VERSION"}]`)
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {replicas: %d, `+
		`selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s}}}}`, name, replicas, strings.Join(podSpec, ", "))
}

func budget(name, app, limit string) string {
	return fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: shop}, spec: {%s, selector: {matchLabels: {app: %s}}}}`, name, limit, app)
}

func service(name, targetPort string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop}, spec: {selector: {app: %[1]s}, ports: [{name: web, port: 80, targetPort: %s}]}}`, name, targetPort)
}

func operator(name string) string {
	return fmt.Sprintf(`{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: %s}, status: {versions: [{name: operator, version: $VERSION}]}}`, name)
}

func on(node string) string { return "nodeSelector: {kubernetes.io/hostname: " + node + "}" }

// update installs a release of some objects and updates it to one of others, leaving the nodes alone.
func update(from, to []string) string {
	return fmt.Sprintf("cluster: {nodes: none}\nreleases:\n- {version: 1.0.0, files: {0000_50_shop_all.yaml: [%s]}}\n- {version: 1.0.1, files: {0000_50_shop_all.yaml: [%s]}}\n"+
		"steps: [{install: 1.0.0}, {update: 1.0.1}]", strings.Join(from, ", "), strings.Join(to, ", "))
}

const updateNodes = "steps: [{updateNodes: true}]"

// about matches a finding whose message has all the given words.
func about(name, subject string, words ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Invariant", name), HaveField("Subject", subject)}
	for _, w := range words {
		matchers = append(matchers, HaveField("Message", ContainSubstring(w)))
	}
	return And(matchers...)
}

// only returns the one finding of an invariant.
func only(findings []invariant.Finding, name string) invariant.Finding {
	GinkgoHelper()
	var found []invariant.Finding
	Expect(findings).To(ContainElement(HaveField("Invariant", name), &found))
	Expect(found).To(HaveLen(1))
	return found[0]
}

func patchOf(f invariant.Finding) string {
	GinkgoHelper()
	Expect(f.Fix).NotTo(BeNil())
	return string(f.Fix.Edits[0].Patch)
}
