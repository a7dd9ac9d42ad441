package invariants_test

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios/invariant"
)

// serving is Deployment/shop/web, whose container has the given fields.
func serving(fields string, podSpec ...string) string {
	return deployment("web", 1, append(podSpec, `containers: [{name: main, image: "app:$VERSION", `+fields+`}]`)...)
}

var (
	onePort   = serving("ports: [{name: metrics, containerPort: 8080}]")
	movedPort = deployment("web", 1, `containers: [{name: main, image: "app:2"}, {name: proxy, image: proxy, ports: [{name: metrics, containerPort: 9192}]}]`)
	twinPorts = deployment("web", 1, `initContainers: [{name: init, image: init, ports: [{name: metrics, containerPort: 1}]}], `+
		`containers: [{name: main, image: "app:$VERSION", ports: [{name: metrics, containerPort: 2}]}]`)
	metrics  = service("web", "metrics")
	portMove = update([]string{onePort, metrics}, []string{movedPort, metrics})
)

var _ = Describe("unique-port-names", func() {
	It("names both ports and the write that left one behind", func() {
		f := only(play(portMove, "defects: [keep-dropped-ports]").Violations, "unique-port-names")
		Expect(f).To(about("unique-port-names", web, `"metrics"`, "8080 in container main", "9192 in container proxy", "left port 8080 behind"))
		Expect(f.Cause).To(ConsistOf(ContainSubstring("update " + web)))
	})

	It("holds when the name moves cleanly", func() {
		result := play(portMove)
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Checked).To(And(HaveKeyWithValue("unique-port-names", 1), HaveKeyWithValue("service-targets", 1), HaveKeyWithValue("converges", 2)))
	})

	It("only warns of twins that were there before, through all their new pods", func() {
		result := play(update([]string{twinPorts}, []string{twinPorts}))
		Expect(result.Violations).To(BeEmpty())
		Expect(only(result.Warnings, "unique-port-names").Message).To(HaveSuffix("before the update"))
	})
})

var _ = Describe("service-targets", func() {
	renamed := serving("ports: [{name: stats, containerPort: 8080}]")

	It("compares where a port leads with a fresh install", func() {
		Expect(play(portMove, "defects: [keep-dropped-ports]").Violations).To(ContainElement(
			about("service-targets", "Service/shop/web", "reaches port 8080 of container main", "port 9192 of container proxy")))
	})

	It("catches a port that loses its pods, although a fresh install would too", func() {
		Expect(play(update([]string{onePort, metrics}, []string{renamed, metrics})).Violations).To(ConsistOf(
			about("service-targets", "Service/shop/web", `no port named "metrics"`)))
	})

	It("only warns of the gap when both sides are renamed", func() {
		result := play(update([]string{onePort, metrics}, []string{renamed, service("web", "stats")}))
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("service-targets", "Service/shop/web", "reached no pod for")))
	})

	It("holds for a port that is targeted by number", func() {
		Expect(play(update([]string{onePort, service("web", "8080")}, []string{renamed, service("web", "8080")})).Violations).To(BeEmpty())
	})

	It("spares a Service that the release drops", func() {
		Expect(play(update([]string{onePort, metrics}, []string{renamed})).Violations).To(BeEmpty())
	})
})

var _ = Describe("converges", func() {
	DescribeTable("takes what the reference does not merge for drift", func(from, to, words string) {
		result := play(update([]string{from}, []string{to}))
		Expect(result.Violations).To(BeEmpty())
		Expect(only(result.Warnings, "drift").Message).To(ContainSubstring(words))
	},
		Entry("a node selector with an empty value", serving("", `nodeSelector: {node-role.kubernetes.io/worker: ""}`), serving(""),
			`nodeSelector[node-role.kubernetes.io/worker] ("") is left over`),
		Entry("an edited toleration", serving("", "tolerations: [{key: a, value: b}]"), serving("", "tolerations: [{key: a, value: c}]"), "tolerations"),
		Entry("a field that is never merged", serving("imagePullPolicy: Always"), serving("imagePullPolicy: Never"), "imagePullPolicy is Always instead of Never"),
		Entry("an omitted affinity", serving("", "affinity: {nodeAffinity: {}}"), serving(""), "affinity"),
		Entry("an object left behind", metrics, serving(""), "left behind"),
		Entry("a create-only object", configMap(`annotations: {release.openshift.io/create-only: "true"}`, "old"),
			configMap(`annotations: {release.openshift.io/create-only: "true"}`, "new"), "data.key is old instead of new"),
	)

	It("catches a field that must follow the manifest, and keeps its value to itself", func() {
		withToken := update([]string{serving("env: [{name: TOKEN, value: hunter2}]")}, []string{serving("")})
		Expect(play(withToken).Violations).To(BeEmpty())
		f := only(play(withToken, "defects: [keep-dropped-env]").Violations, "converges")
		Expect(f.Message).To(And(ContainSubstring("env[TOKEN] is left over"), Not(ContainSubstring("hunter2"))))
	})

	It("catches a rollout that never finished", func() {
		objects := []string{deployment("web", 3, apart)}
		Expect(play(update(objects, objects)).Violations).To(ConsistOf(about("converges", web, "its rollout cannot finish")))
	})
})

func configMap(metadata, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop, %s}, data: {key: %s}}`, metadata, value)
}

var _ = Describe("quiescent", func() {
	undefaulted := []string{`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{name: web, port: 80}]}}`}

	It("says which field a hot loop keeps writing", func() {
		Expect(play(update(undefaulted, undefaulted), "defects: [undefaulted-target-port]").Violations).To(ConsistOf(
			about("quiescent", "Service/shop/web", "to no effect", "spec.ports[web].targetPort")))
	})

	It("holds for the same release when it is compared with defaults", func() {
		result := play(update(undefaulted, undefaulted))
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Checked).To(HaveKeyWithValue("quiescent", 1))
	})
})

var _ = Describe("a real update", func() {
	It("has no violation, and warns of the node selector that stays", func() {
		corpus := os.Getenv("UPSIM_CORPUS")
		if corpus == "" {
			Skip("UPSIM_CORPUS is not set")
		}
		result := play(fmt.Sprintf("releases: [{path: %[1]q}, {path: %[2]q}]\nsteps: [{install: %[1]q}, {update: %[2]q}]",
			filepath.Join(corpus, "releases", "4.19"), filepath.Join(corpus, "releases", "4.20")))
		Expect(result.Outcome).To(Equal(invariant.Completed))
		Expect(result.Violations).To(BeEmpty())
		Expect(result.Warnings).To(ContainElement(about("drift", "Deployment/openshift-cluster-node-tuning-operator/cluster-node-tuning-operator",
			`nodeSelector[node-role.kubernetes.io/master] ("") is left over`)))
	})
})
