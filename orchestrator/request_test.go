package orchestrator_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
)

var _ = Describe("A request", func() {
	var w *world
	BeforeEach(func() { w = newWorld().install(release("1.0.0"), release("1.0.1"), release("1.1.0")) })

	expectRefused := func(reason string) {
		GinkgoHelper()
		w.run(time.Hour)
		Expect(w.condition(api.ReleaseAccepted)).To(And(HavePrefix("False"), ContainSubstring(reason)))
		Expect(w.history()).To(HaveExactElements("1.0.0 Completed"))
		Expect(w.condition(api.Progressing)).To(Equal("False: Cluster version is 1.0.0"))
		Expect(w.written()).To(BeEmpty())
		Expect(w.events("UpdateRefused")).To(HaveLen(1))
	}
	expectCompleted := func(version string) {
		GinkgoHelper()
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements(version+" Completed", "1.0.0 Completed"))
		Expect(w.condition(api.ReleaseAccepted)).To(HavePrefix("True PayloadLoaded"))
	}

	It("may name an image", func() {
		w.spec("desiredUpdate: {image: %q}", w.options.Releases[1].Image)
		expectCompleted("1.1.0")
	})

	It("is refused if there is no such release, until it is withdrawn", func() {
		w.ask("9.9.9")
		expectRefused("RetrievePayload")
		w.spec("desiredUpdate: null")
		w.run(time.Second)
		Expect(w.condition(api.ReleaseAccepted)).To(HavePrefix("True"))
	})

	It("is refused, even with force, if the image holds another version", func() {
		w.spec("desiredUpdate: {image: %q, version: 1.0.1, force: true}", w.options.Releases[1].Image)
		expectRefused("VerifyPayloadVersion")
	})

	It("is refused for an override set just after it, and accepted when that is removed", func() {
		w.ask("1.0.1")
		w.run(0)
		w.spec(unmanagedNetwork)
		expectRefused("it may not be safe to apply this update")
		Expect(w.condition(api.Upgradeable)).To(HavePrefix("False ClusterVersionOverridesSet"))

		w.spec("overrides: null")
		expectCompleted("1.0.1")
	})

	It("stays refused when one cause gives way to another in the same instant", func() {
		w.spec(unmanagedNetwork + ", desiredUpdate: {version: 1.1.0}")
		expectRefused("ClusterVersionOverridesSet")
		w.spec("overrides: null")
		w.run(0)
		w.setCondition("dns", api.Upgradeable, "False")
		w.run(time.Hour)
		Expect(w.history()).To(HaveLen(1))
	})

	It("is refused for an override that its cache has yet to see", func() {
		w.ask("1.0.1")
		w.run(500 * time.Millisecond)
		w.cluster.StaleCache(operatorActor, "", time.Minute, time.Minute)
		w.spec(unmanagedNetwork)
		expectRefused("ClusterVersionOverridesSet")
	})

	It("starts a patch update with a warning if overrides only warn, and hangs at that operator", func() {
		w.options.OverridesWarnOnPatch = true
		w.restart(0)
		w.spec(unmanagedNetwork + ", desiredUpdate: {version: 1.0.1}")
		w.run(20 * time.Minute)
		Expect(w.version().Status.History[0].AcceptedRisks).To(And(ContainSubstring("ClusterVersionOverridesSet"), Not(HavePrefix("Forced"))))
		Expect(w.condition(api.Progressing)).To(HaveSuffix("waiting on network"))
		w.spec("overrides: null")
		expectCompleted("1.0.1")
	})

	Context("when an operator is not upgradeable", func() {
		It("is refused for a minor update, with the operator's reason, until that changes", func() {
			w.setCondition("dns", api.Upgradeable, "False")
			w.ask("1.1.0")
			expectRefused(`Precondition "ClusterVersionUpgradeable" failed because of "DiskFull": Cluster operator dns`)
			w.setCondition("dns", api.Upgradeable, "True")
			expectCompleted("1.1.0")
		})

		It("is accepted for a patch update", func() {
			w.setCondition("dns", api.Upgradeable, "False")
			w.ask("1.0.1")
			expectCompleted("1.0.1")
		})

		It("can be forced, which history records", func() {
			w.setCondition("dns", api.Upgradeable, "False")
			w.spec("desiredUpdate: {version: 1.1.0, force: true}")
			expectCompleted("1.1.0")
			Expect(w.version().Status.History[0].AcceptedRisks).To(And(HavePrefix("Forced through blocking failures: "), ContainSubstring("DiskFull")))
		})

		It("is refused if that happened while the process was down", func() {
			w.restart(time.Minute)
			w.ask("1.1.0")
			w.setCondition("dns", api.Upgradeable, "False")
			expectRefused("DiskFull")
		})

		It("is not judged while operators cannot be read", func() {
			heal := w.cluster.InjectAPIFault(cluster.APIFault{Actor: operatorActor, Kind: "ClusterOperator", Effect: cluster.APIOutage})
			w.setCondition("dns", api.Upgradeable, "False")
			w.ask("1.1.0")
			w.run(10 * time.Minute)
			Expect(w.condition(api.ReleaseAccepted)).To(HavePrefix("Unknown PreconditionChecks: Still retrying"))
			heal()
			expectRefused("DiskFull")
		})
	})

	It("waits for an administrator to acknowledge the gates of this minor version", func() {
		for _, namespace := range []string{"openshift-config", "openshift-config-managed"} {
			w.create(object(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace))
		}
		w.create(object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-gates, namespace: openshift-config-managed},
			data: {ack-1.0-old-api: An API goes away., ack-1.1-later: Not yet.}}`))
		w.ask("1.1.0")
		expectRefused(`"AdminAckRequired": An API goes away.`)
		w.create(object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-acks, namespace: openshift-config}, data: {ack-1.0-old-api: "true"}}`))
		expectCompleted("1.1.0")
		Expect(w.condition(api.Upgradeable)).To(ContainSubstring("Not yet."))
	})
})

var _ = Describe("A cluster from a dump", func() {
	var w *world
	BeforeEach(func() {
		w = newWorld()
		w.patch(api.ClusterVersionKind.GroupKind(), "", "version", `{status: {observedGeneration: 1, desired: {version: 1.0.0, image: theirs, url: kept}, note: kept,
			history: [{version: 1.0.0, image: theirs, state: Completed}],
			conditions: [{type: Upgradeable, status: "False", reason: TheirReason, message: Their message.}]}}`)
		w.options.Releases = append(w.options.Releases, release("1.0.1"), release("1.1.0"))
		w.restart(0)
	})

	It("is left alone", func() {
		w.run(time.Hour)
		Expect(w.writes).To(BeEmpty())
	})

	It("keeps its Upgradeable condition, which blocks a minor update unless forced", func() {
		w.ask("1.1.0")
		w.run(time.Minute)
		w.restart(0)
		w.run(time.Hour)
		Expect(w.condition(api.ReleaseAccepted)).To(HaveSuffix(`because of "TheirReason": Their message.`))
		Expect(w.said(api.Upgradeable)).To(HaveEach("False TheirReason: Their message."))
		Expect(w.written()).To(BeEmpty())

		w.spec("desiredUpdate: {force: true}")
		w.run(10 * time.Second)
		w.restart(0)
		w.run(time.Hour)
		Expect(w.history()).To(HaveExactElements("1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.said(api.Failing)).NotTo(ContainElement(HavePrefix("True")))
		stored := w.cluster.View().Get(api.ClusterVersionKind.GroupKind(), "", "version").(*unstructured.Unstructured)
		Expect(stored.Object["status"]).To(HaveKeyWithValue("note", "kept"))
	})

	It("has Refusals name all who hold an update back", func() {
		cv := w.version()
		dns := &api.ClusterOperator{Status: api.ClusterOperatorStatus{Conditions: []api.Condition{{Type: api.Upgradeable, Status: "False", Reason: "Old", Message: "too old"}}}}
		dns.Name = "dns"
		operators := []*api.ClusterOperator{dns}
		Expect(orchestrator.Refusals(cv, operators, "1.0.1")).To(BeEmpty())
		Expect(orchestrator.Refusals(cv, operators, "1.1.0")).To(HaveExactElements(
			"ClusterVersion/version (TheirReason): Their message.", HavePrefix("ClusterOperator/dns (Old): ")))
		cv.Spec.Overrides = []api.Override{{Kind: "Deployment", Name: "dns", Unmanaged: true}}
		Expect(orchestrator.Refusals(cv, operators, "1.0.1")).To(HaveExactElements(ContainSubstring("Deployment/dns unmanaged")))
	})
})

var _ = Describe("A cluster that has had no release", func() {
	It("takes the first one asked for as an update, in order, also after a restart", func() {
		w := newWorld()
		w.options.Releases = append(w.options.Releases, release("1.0.0"))
		w.restart(0)
		w.ask("1.0.0")
		w.run(10 * time.Second)
		w.restart(0)
		w.run(10 * time.Second)
		Expect(kube.ConfigMaps.List(w.cluster.View(), "default")).To(HaveLen(1))
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.0.0 Completed"))
	})
})
