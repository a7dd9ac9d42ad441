package orchestrator_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

const (
	deleteIt    = `release.openshift.io/delete: "true"`
	needConsole = "capability.openshift.io/name: Console"
)

func extras(version string, objects ...*unstructured.Unstructured) *payload.Release {
	return releaseOf(version, file("10_extras", objects...))
}

var _ = Describe("A manifest", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("is deleted once, by an update alone, and holds Upgradeable until it is gone", func() {
		w.install(extras("1.0.0", configMap("old", "1"), configMap("never", "1", deleteIt)), extras("1.0.1", configMap("old", "1", deleteIt)))
		Expect(w.applied("never")).To(BeEmpty())
		w.patch(kube.ConfigMaps.GroupKind, "default", "old", "{metadata: {finalizers: [example.com/hold]}}")
		w.ask("1.0.1")
		w.run(time.Minute)
		Expect(w.history()[0]).To(Equal("1.0.1 Completed"))
		Expect(w.condition(api.Upgradeable)).To(HavePrefix("False ResourceDeletesInProgress: ConfigMap/default/old"))

		w.patch(kube.ConfigMaps.GroupKind, "default", "old", "{metadata: {finalizers: null}}")
		w.run(time.Second)
		Expect(w.condition(api.Upgradeable)).To(BeEmpty())
		w.create(configMap("old", "mine"))
		w.spec("desiredUpdate: {force: true}")
		w.run(time.Hour)
		Expect(w.written()).To(HaveExactElements("delete old"))
	})

	It("holds Upgradeable only once if two releases delete it", func() {
		old := configMap("old", "1", deleteIt)
		w.install(extras("1.0.0", configMap("old", "1")), extras("1.0.1", old), extras("1.0.2", old))
		w.patch(kube.ConfigMaps.GroupKind, "default", "old", "{metadata: {finalizers: [example.com/hold]}}")
		for _, version := range []string{"1.0.1", "1.0.2"} {
			w.ask(version)
			w.run(time.Minute)
		}
		w.patch(kube.ConfigMaps.GroupKind, "default", "old", "{metadata: {finalizers: null}}")
		w.run(time.Second)
		Expect(w.condition(api.Upgradeable)).To(BeEmpty())
	})

	It("fails if its delete annotation is not true", func() {
		w.install(extras("1.0.0", configMap("a", "1")), extras("1.0.1", configMap("a", "2", `release.openshift.io/delete: "false"`)))
		w.ask("1.0.1")
		w.run(time.Minute)
		Expect(w.condition(api.Failing)).To(ContainSubstring(`release.openshift.io/delete is "false"`))
		Expect(w.written()).To(BeEmpty())
	})

	It("waits for its capability, which an update enables if it claims a managed object", func() {
		w.spec("capabilities: {baselineCapabilitySet: None}")
		w.install(extras("1.0.0", configMap("console", "1", needConsole), configMap("builds", "1")),
			extras("1.0.1", configMap("console", "2", needConsole), configMap("builds", "2", "capability.openshift.io/name: Build")))
		w.ask("1.0.1")
		w.run(time.Minute)
		Expect([]string{w.applied("console"), w.applied("builds")}).To(Equal([]string{"", "2"}))

		w.spec("capabilities: {baselineCapabilitySet: v4.12}")
		w.run(time.Second)
		Expect(w.applied("console")).To(Equal("2"))
		w.spec("capabilities: {baselineCapabilitySet: None}")
		w.run(time.Minute)
		Expect(w.version().Status.Capabilities.EnabledCapabilities).To(HaveExactElements("Build", "Console"))
	})

	It("follows the feature gates that the cluster reports for its version", func() {
		kind := schema.GroupKind{Group: "config.openshift.io", Kind: "FeatureGate"}
		w.create(object(`{apiVersion: config.openshift.io/v1, kind: FeatureGate, metadata: {name: cluster}}`))
		w.patch(kind, "", "cluster", "{status: {featureGates: [{version: 1.0.0, enabled: [{name: New}]}]}}")
		w.install(extras("1.0.0", configMap("a", "1", "release.openshift.io/feature-gate: -New")))
		Expect(w.applied("a")).To(BeEmpty())
		w.patch(kind, "", "cluster", "{status: {featureGates: [{version: 1.0.0, enabled: []}]}}")
		w.run(time.Second)
		Expect(w.applied("a")).To(Equal("1"))
	})

	It("gets the cluster's proxy when that changes", func() {
		web := workload("Deployment", "web", "web:1")
		web.SetAnnotations(map[string]string{"config.openshift.io/inject-proxy": "main"})
		w.install(extras("1.0.0", web))
		w.create(object(`{apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}}`))
		w.patch(schema.GroupKind{Group: "config.openshift.io", Kind: "Proxy"}, "", "cluster", "{status: {noProxy: .example}}")
		w.run(5 * time.Minute)
		Expect(kube.Deployments.Get(w.cluster.View(), "default", "web").Spec.Template.Spec.Containers[0].Env).To(ContainElement(HaveField("Value", ".example")))
	})

	It("is skipped under an override that gives an API version for the group", func() {
		w.spec("overrides: [{kind: Deployment, group: apps/v1, namespace: default, name: web, unmanaged: true}]")
		w.install(extras("1.0.0", workload("Deployment", "web", "web:1"), workload("Deployment", "db", "db:1")))
		Expect(kube.Deployments.List(w.cluster.View(), "default")).To(HaveExactElements(HaveField("Name", "db")))
	})

	It("has a new operator created when its node starts, with only its related objects", func() {
		w.install(release("1.0.0"), release("1.0.1", component("80", "storage", "1.0.1")))
		w.delays["storage"] = time.Hour
		w.ask("1.0.1")
		w.run(10 * time.Minute)
		Expect(w.written()[3:]).To(HaveExactElements("create storage", "update-status storage", "update network", "create storage"))
		operator, err := w.admin.Dynamic.Resource(api.ClusterOperators).Get(ctx, "storage", metav1.GetOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(operator.Object["status"]).To(Equal(map[string]any{"relatedObjects": []any{
			map[string]any{"group": "", "resource": "namespaces", "name": "default"},
			map[string]any{"group": "", "resource": "nodes", "name": ""},
		}}), "the real schema refuses an entry with no group or name")
		Expect(w.said(api.Failing)).To(HaveEach("False: "))
		w.run(40 * time.Minute)
		Expect(w.condition(api.Failing)).To(HavePrefix("True ClusterOperatorNotAvailable"))
	})

	DescribeTable("of a Deployment that is past its deadline", func(annotations map[string]string, failing string) {
		web := workload("Deployment", "web", "web:1")
		web.SetAnnotations(annotations)
		w.install(extras("1.0.0", web))
		w.patch(kube.Deployments.GroupKind, "default", "web", `{status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}}`)
		w.run(5 * time.Minute)
		Expect(w.condition(api.Failing)).To(HavePrefix(failing))
	},
		Entry("fails", nil, "True WorkloadNotProgressing: Deployment/default/web is not progressing"),
		Entry("has no gate if create-only", map[string]string{"release.openshift.io/create-only": "True"}, "False"),
	)
})

var _ = Describe("A plain release", func() {
	It("is applied whole, and complete once its workloads have rolled out", func() {
		w := newWorld()
		plain := *releaseOf("", payload.File{Name: "app.yaml", Objects: []*unstructured.Unstructured{
			workload("Deployment", "web", "web:1"), workload("StatefulSet", "db", "db:1"), configMap("last", "1"),
		}})
		plain.Version = "next"
		w.options.Releases = append(w.options.Releases, &plain)
		w.restart(0)
		w.ask("next")
		w.run(10 * time.Minute)
		Expect(w.applied("last")).To(Equal("1"))
		Expect(w.condition(api.Progressing)).To(HaveSuffix("waiting on Deployment/default/web, StatefulSet/default/db"))

		const rolledOut = "{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}}"
		w.patch(kube.Deployments.GroupKind, "default", "web", rolledOut)
		w.run(3 * time.Second)
		Expect(w.condition(api.Progressing)).To(HaveSuffix("waiting on StatefulSet/default/db"))
		w.patch(kube.StatefulSets.GroupKind, "default", "db", rolledOut)
		w.run(3 * time.Second)
		Expect(w.history()).To(HaveExactElements("next Completed"))
		Expect(w.said(api.Failing)).NotTo(ContainElement(HavePrefix("True")))
	})
})

var _ = Describe("Apply", func() {
	It("makes the objects of an install, goes on past a failure, and then changes nothing", func() {
		w := newWorld()
		homeless := configMap("homeless", "1")
		homeless.SetNamespace("absent")
		r := release("1.0.0", file("05_extras", homeless, configMap("gone", "1", deleteIt), configMap("optional", "1", needConsole)))
		changed, err := orchestrator.Apply(clientsOf(w.admin), r, orchestrator.Options{})
		Expect(changed).To(BeTrue())
		Expect(err).To(MatchError(ContainSubstring("0000_05_extras_manifests.yaml: ConfigMap/absent/homeless")))
		Expect([]string{w.applied("gone"), w.applied("optional"), w.applied("network")}).To(Equal([]string{"", "1", "1.0.0"}))
		Expect(kube.ConfigMaps.Get(w.cluster.View(), "default", "dns").OwnerReferences).To(HaveExactElements(HaveField("UID", w.version().UID)))

		w.create(object(`{apiVersion: v1, kind: Namespace, metadata: {name: absent}}`))
		Expect(orchestrator.Apply(clientsOf(w.admin), r, orchestrator.Options{})).To(BeTrue())
		Expect(orchestrator.Apply(clientsOf(w.admin), r, orchestrator.Options{})).To(BeFalse())
	})
})
