package orchestrator_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

var _ = Describe("An install", func() {
	It("creates all components at once, and completes when each operator is available", func() {
		w := newWorld()
		w.delays["etcd"] = 5 * time.Minute
		w.options.Own = release("1.0.0")
		w.restart(0)
		w.run(2 * time.Minute)
		Expect(w.applied("network")).To(Equal("1.0.0"))
		Expect(w.condition(api.Available)).To(HavePrefix("False"))
		Expect(w.condition(api.Progressing)).To(HaveSuffix("7 of 8 done (87% complete), waiting up to 40 minutes on etcd"))

		w.run(4 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.0.0 Completed"))
		Expect(w.condition(api.Available)).To(Equal("True: Done applying 1.0.0"))
		Expect(w.said(api.Failing)).To(HaveEach("False: "))
	})

	It("leaves a request until it is done", func() {
		w := newWorld()
		w.delays["etcd"] = 5 * time.Minute
		w.options.Own, w.options.Releases = release("1.0.0"), append(w.options.Releases, release("1.0.1"))
		w.ask("1.0.1")
		w.restart(0)
		w.run(4 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.0.0 Partial"))
		w.run(time.Hour)
		Expect(w.history()).To(HaveExactElements("1.0.1 Completed", "1.0.0 Completed"))
	})
})

var _ = Describe("An update", func() {
	var w *world
	BeforeEach(func() { w = newWorld().install(release("1.0.0"), release("1.1.0"), release("1.1.1"), release("1.2.0")) })

	It("holds each level until the operators of the one before have their versions", func() {
		w.delays["dns"] = 10 * time.Minute
		w.ask("1.1.0")
		w.run(20 * time.Second)
		Expect(w.written()).To(HaveExactElements("update etcd"))
		w.run(5 * time.Minute)
		Expect(w.written()).To(ConsistOf("update etcd", "update console", "update dns"))
		Expect(w.condition(api.Progressing)).To(Equal("True ClusterOperatorUpdating: Working towards 1.1.0: 5 of 8 done (62% complete), waiting on dns"))
		Expect(w.condition(api.Available)).To(Equal("True: Done applying 1.0.0"))
		Expect(w.condition(api.Upgradeable)).To(HavePrefix("False UpdateInProgress"))

		w.run(6 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.condition(api.Progressing)).To(Equal("False: Cluster version is 1.1.0"))
		Expect(w.condition(api.Upgradeable)).To(BeEmpty())
		Expect(w.said(api.Failing)).To(HaveEach("False: "))
		Expect(w.events("UpdateCompleted")).To(HaveLen(1))
	})

	DescribeTable("explains a write by the request for the update", func(restart bool) {
		w.ask("1.1.0")
		w.run(10 * time.Second)
		if restart {
			w.restart(time.Second)
		}
		w.run(time.Minute)
		var chain []string
		for _, write := range w.writes {
			if write.Event.Key.Name == "dns" {
				for _, event := range w.kernel.Trace().Chain(write.Event.ID) {
					chain = append(chain, event.Verb+" "+event.Note)
				}
			}
		}
		Expect(chain).To(HaveExactElements("patch ", "UpdateAccepted 1.1.0", "PassStarted updating 1.1.0", "LevelStarted 50", "update differs in data.version"))
	}, Entry("in one process", false), Entry("across a restart", true))

	It("does nothing once settled, and repairs drift at the next period", func() {
		w.ask("1.1.0")
		w.run(20 * time.Minute)
		events := w.kernel.Trace().Len()
		w.run(5 * time.Hour)
		Expect(w.kernel.Trace().Len()).To(Equal(events))

		Expect(w.admin.Kubernetes.CoreV1().ConfigMaps("default").Delete(ctx, "dns", metav1.DeleteOptions{})).To(Succeed())
		w.writes = nil
		w.run(4*time.Minute + time.Second)
		Expect(w.written()).To(HaveExactElements("create dns"))
		Expect(w.kernel.Trace().Event(w.writes[0].Event.Cause).Verb).To(Equal("delete"))
	})

	It("calls a long wait slow, and never failing", func() {
		w.delays["etcd"] = 3 * time.Hour
		w.ask("1.1.0")
		w.run(29 * time.Minute)
		Expect(w.said(api.Failing)).To(HaveEach("False: "))
		w.run(2 * time.Hour)
		Expect(w.condition(api.Failing)).To(Equal("Unknown SlowClusterOperator: waiting on etcd over 30 minutes which is longer than expected"))
		Expect(w.events("TaskWaiting")).To(ContainElement(HaveField("Note", "Cluster operator etcd is updating versions")))
	})

	It("gives a degraded operator 40 minutes, then reports it without churn, also after a restart", func() {
		w.setCondition("etcd", api.Degraded, "True")
		w.ask("1.1.0")
		w.run(39 * time.Minute)
		Expect(w.said(api.Failing)).To(HaveEach("False: "))
		Expect(w.condition(api.Progressing)).To(HaveSuffix("waiting up to 40 minutes on etcd"))

		w.run(7 * time.Minute)
		failure := `Cluster operator etcd is degraded: its disk is full; still retrying, failing since 2026-01-01T0\d:\d\d:\d\dZ$`
		Expect(w.condition(api.Failing)).To(MatchRegexp("^True ClusterOperatorDegraded: " + failure))
		Expect(w.condition(api.Progressing)).To(MatchRegexp("^True ClusterOperatorDegraded: Unable to apply 1.1.0: " + failure))
		w.writes = nil
		w.run(time.Hour)
		w.restart(time.Minute)
		w.run(time.Hour)
		Expect(w.writes).To(BeEmpty())

		w.setCondition("etcd", api.Degraded, "False")
		w.run(2 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.condition(api.Failing)).To(Equal("False: "))
	})

	It("reports an unavailable operator at once, and keeps a neighbour's wait out of Failing", func() {
		w.delays["console"] = time.Hour
		w.ask("1.1.0")
		w.run(10 * time.Second)
		w.setCondition("dns", api.Available, "False")
		w.run(time.Minute)
		Expect(w.condition(api.Failing)).To(And(HavePrefix("True ClusterOperatorNotAvailable: Cluster operator dns is not available"), Not(ContainSubstring("console"))))
		Expect(w.condition(api.Progressing)).To(ContainSubstring("also waiting on console"))
	})

	It("reports a degraded operator at once when only reconciling", func() {
		w.setCondition("dns", api.Degraded, "True")
		w.run(4*time.Minute + time.Second)
		Expect(w.condition(api.Progressing)).To(HavePrefix("False ClusterOperatorDegraded: Error while reconciling 1.0.0: Cluster operator dns is degraded"))
	})

	It("tries a refused write twice in a pass, and names it", func() {
		heal := w.cluster.InjectAPIFault(cluster.APIFault{Actor: operatorActor, Kind: "ConfigMap", Effect: cluster.APIError})
		w.ask("1.1.0")
		w.run(28 * time.Second)
		Expect(w.written()).To(HaveExactElements("update etcd", "update etcd"))
		Expect(w.condition(api.Failing)).To(HavePrefix(`True UpdatePayloadClusterError: Could not update configmap "default/etcd" (1 of 8)`))
		w.run(time.Hour)
		Expect(w.events("TaskFailed")).To(HaveLen(1))
		heal()
		w.run(10 * time.Minute)
		Expect(w.history()[0]).To(Equal("1.1.0 Completed"))
	})

	It("can be retargeted, which leaves the first target partial", func() {
		w.ask("1.1.0")
		w.run(40 * time.Second)
		w.ask("1.1.1")
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.1.1 Completed", "1.1.0 Partial", "1.0.0 Completed"))
		Expect(w.version().Status.History[1].CompletionTime).NotTo(BeNil())
		Expect(w.version().Status.History[0].AcceptedRisks).To(ContainSubstring("MinorVersionClusterUpdateInProgress"))
	})

	It("holds a second minor update until the first is done", func() {
		w.ask("1.1.0")
		w.run(10 * time.Second)
		w.ask("1.2.0")
		w.run(10 * time.Second)
		Expect(w.condition(api.ReleaseAccepted)).To(ContainSubstring("UpdateInProgress"))
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.2.0 Completed", "1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.events("UpdateCompleted")).To(HaveLen(2))
	})

	It("goes on after a restart with the old payload, whatever has come to object since", func() {
		w.ask("1.1.0")
		w.run(10 * time.Second)
		w.restart(time.Minute)
		w.setCondition("dns", api.Upgradeable, "False")
		w.spec("desiredUpdate: null")
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.written()).To(HaveLen(4))
	})

	It("applies nothing while it cannot know whether its acceptance was stored", func() {
		w.ask("1.1.0")
		w.run(500 * time.Millisecond)
		w.cluster.StaleCache(operatorActor, "ClusterVersion", 10*time.Minute, time.Minute)
		heal := w.cluster.InjectAPIFault(cluster.APIFault{Actor: operatorActor, Verbs: []kube.Verb{kube.UpdateStatus}, Effect: cluster.APILostReply})
		w.run(3 * time.Second)
		heal()
		Expect(w.history()[0]).To(Equal("1.1.0 Partial"))
		w.patch(kube.ConfigMaps.GroupKind, "default", "network", "{data: {version: edited}}")
		w.run(9 * time.Minute)
		Expect(w.written()).To(BeEmpty())
		w.run(10 * time.Minute)
		Expect(w.history()).To(HaveExactElements("1.1.0 Completed", "1.0.0 Completed"))
		Expect(w.events("UpdateAccepted")).To(HaveLen(1))
	})
})

var _ = Describe("A rollback", func() {
	It("is not called complete on the word of a cache that lags behind the update", func() {
		w := newWorld().install(releaseOf("1.0.0", file("10_a", configMap("a", "1.0.0"))), releaseOf("1.0.1", file("10_a", configMap("a", "1.0.1"))))
		w.cluster.StaleCache(operatorActor, "ConfigMap", 2*time.Minute, time.Minute)
		w.ask("1.0.1")
		w.run(10 * time.Second)
		w.ask("1.0.0")
		w.run(time.Minute)
		Expect(w.history()[0]).To(Equal("1.0.0 Partial"))
		w.run(10 * time.Minute)
		Expect(w.history()[0]).To(Equal("1.0.0 Completed"))
		Expect(w.applied("a")).To(Equal("1.0.0"))
	})
})
