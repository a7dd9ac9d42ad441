package invariants_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const override = "overrides: [{group: apps, kind: Deployment, namespace: shop, name: web, unmanaged: true}]"

func gate(acknowledged string) func(*stage, *promises) {
	return func(s *stage, _ *promises) {
		s.create(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}`))
		s.create(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}`))
		s.create(parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-gates, namespace: openshift-config-managed}, data: {ack-1.1-api: read, ack-1.0-old: read}}`))
		s.create(parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-acks, namespace: openshift-config}, data: {ack-1.1-api: "` + acknowledged + `"}}`))
	}
}

func overridden(s *stage, _ *promises)     { s.spec(override) }
func notUpgradeable(s *stage, _ *promises) { s.operatorIs("Upgradeable", "False") }

func warnOnPatch(s *stage, in *promises) {
	s.spec(override)
	in.OverridesWarnOnPatch = true
}

var _ = Describe("blocked-never-starts", func() {
	DescribeTable("knows what must be refused, and update-finishes what must not", func(prepare func(*stage, *promises), target, objection string) {
		accepting, refusing := newStage(prepare), newStage(prepare)
		accepting.begin(target)
		refusing.request(target)
		if objection == "" {
			Expect(accepting.violations(invariant.Completed)).To(BeEmpty())
			Expect(refusing.violations(invariant.Blocked)).To(ConsistOf(about("update-finishes", version, "nothing forbids it")))
		} else {
			Expect(accepting.violations(invariant.Completed)).To(ConsistOf(about("blocked-never-starts", version, "was accepted", objection)))
			Expect(refusing.violations(invariant.Blocked)).To(BeEmpty())
		}
	},
		Entry("a plain minor update", nil, "1.2.0", ""),
		Entry("an override", overridden, "1.1.1", "an override leaves "+web),
		Entry("an override that only warns on a patch", warnOnPatch, "1.1.1", ""),
		Entry("the same on a minor update", warnOnPatch, "1.2.0", "an override"),
		Entry("Upgradeable=False on a minor update", notUpgradeable, "1.2.0", "ClusterOperator/etcd"),
		Entry("Upgradeable=False on a patch", notUpgradeable, "1.1.1", ""),
		Entry("an admin gate", gate("no"), "1.2.0", "ack-1.1-api"),
		Entry("an acknowledged gate", gate("true"), "1.2.0", ""),
		Entry("a rollback", nil, "1.0.0", "rollback"),
		Entry("a rollback to the previous patch", func(s *stage, _ *promises) { s.accept("1.1.1"); s.complete() }, "1.1.0", ""),
		Entry("two minor versions", nil, "1.3.0", "more than one minor"),
		Entry("a major version", nil, "2.0.0", "major"),
		Entry("a minor update during another", func(s *stage, _ *promises) { s.accept("1.1.1") }, "1.2.0", "still in progress"),
		Entry("a dump's own condition", func(s *stage, in *promises) {
			s.says("Upgradeable", "False", "ask first")
			in.Installed = nil
		}, "1.2.0", "ask first"),
	)

	It("lets force through", func() {
		s := newStage(overridden)
		s.spec("desiredUpdate: {version: 1.3.0, force: true}")
		s.accept("1.3.0")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})

	DescribeTable("allows for a race", func(after time.Duration, fault string, violations int) {
		s := newStage(nil)
		s.request("1.2.0")
		s.fault("FaultStarted", fault)
		s.operatorIs("Upgradeable", "False")
		s.wait(after)
		s.accept("1.2.0")
		Expect(s.violations(invariant.Completed)).To(HaveLen(violations))
	},
		Entry("of seconds", 2*time.Second, "slow-pod", 0),
		Entry("with a stale cache", 5*time.Minute, "stale-cache", 0),
		Entry("but not of minutes", 5*time.Minute, "slow-pod", 1),
	)

	DescribeTable("watches what is written meanwhile", func(actor, value string, violations int) {
		s := newStage(overridden)
		s.request("1.1.1")
		s.writeAs("admin", "early", "edited")
		s.writeAs(actor, "early", value)
		Expect(s.violations(invariant.Blocked)).To(And(HaveLen(violations), Not(ContainElement(Not(about("blocked-never-starts", version, "ConfigMap/default/early"))))))
	},
		Entry("the refused release", foreign, "1.1.1", 1),
		Entry("the release in force", foreign, "1.1.0", 0),
		Entry("an administrator's own edit", "admin", "1.1.1", 0),
	)

	It("catches a cordon for a refused update", func() {
		s := newStage(overridden)
		s.create(parse(`{apiVersion: v1, kind: Node, metadata: {name: worker-0}}`))
		s.request("1.1.1")
		Expect(s.send(foreign, s.patchRequest(kube.Patch, kube.Nodes.GroupKind, "", "worker-0", "spec: {unschedulable: true}"))).To(Succeed())
		Expect(s.violations(invariant.Blocked)).To(ConsistOf(about("blocked-never-starts", version, "worker-0 was cordoned")))
	})
})

var _ = Describe("ordered", func() {
	const late = "ConfigMap/default/late"
	var s *stage
	BeforeEach(func() {
		s = newStage(nil)
		s.begin("1.1.1")
	})

	It("catches a write before an earlier operator has reported", func() {
		s.write("early", "1.1.1")
		s.write("late", "1.1.1")
		Expect(s.violations(invariant.Completed)).To(ConsistOf(about("ordered", late, "ClusterOperator/etcd", "had not reported version 1.1.1")))
	})

	It("catches a write before an earlier one", func() {
		s.reports("1.1.1")
		s.write("late", "1.1.1")
		s.write("early", "1.1.1")
		Expect(s.violations(invariant.Completed)).To(ConsistOf(about("ordered", late, "ConfigMap/default/early", "yet to be applied")))
	})

	It("holds for writes in order, and for the repair of what was done", func() {
		s.write("early", "1.1.1")
		s.reports("1.1.1")
		s.writeAs("admin", "early", "edited")
		s.reports("1.1.0")
		s.write("late", "1.1.1")
		s.write("early", "1.1.1")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
		Expect(s.monitor.Findings().Checked).To(HaveKeyWithValue("ordered", 1))
	})

	It("does not wait for an operator that is overridden", func() {
		s.spec("overrides: [{group: config.openshift.io, kind: ClusterOperator, name: etcd, unmanaged: true}]")
		s.write("early", "1.1.1")
		s.write("late", "1.1.1")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})

	It("leaves alone an administrator's write, and one for the release before", func() {
		s.writeAs("admin", "late", "1.1.1")
		s.write("late", "1.1.0")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})
})

var _ = Describe("honest-status", func() {
	var s *stage
	BeforeEach(func() {
		s = newStage(nil)
		s.begin("1.1.1")
		s.write("early", "1.1.1")
	})
	dishonest := func(words ...string) OmegaMatcher { return ConsistOf(about("honest-status", version, words...)) }

	It("catches a status that names no cause, for as long as it stands", func() {
		s.says("Progressing", "True", "Unable to apply 1.1.1: an unknown error has occurred")
		s.wait(time.Minute)
		s.says("Progressing", "True", "Working towards 1.1.1, waiting on etcd")
		s.wait(time.Hour)
		f := only(s.violations(invariant.Completed), "honest-status")
		Expect(f.To - f.From).To(BeNumerically("~", 61, 0.1))
	})

	It("catches a failure that is only a wait", func() {
		s.says("Failing", "True", "Cluster operator etcd is updating versions")
		Expect(s.violations(invariant.Completed)).To(dishonest("only updating"))
	})

	It("holds for a failure that is one", func() {
		s.operatorIs("Available", "False")
		s.says("Failing", "True", "Cluster operator etcd is not available")
		s.wait(2 * time.Hour)
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})

	DescribeTable("gives a degraded operator 40 minutes", func(degradedFor time.Duration, violations int) {
		s.reports("1.1.1")
		s.wait(time.Hour)
		s.operatorIs("Degraded", "True")
		s.wait(degradedFor)
		s.says("Failing", "True", "Cluster operator etcd is degraded")
		Expect(s.violations(invariant.Completed)).To(HaveLen(violations))
	}, Entry("and no less", 3*time.Minute, 1), Entry("and no more", 41*time.Minute, 0))

	DescribeTable("wants a failure after the grace, unless a refused write held the pass", func(refusedFor time.Duration, violations int) {
		s.reports("1.1.1")
		s.says("Progressing", "True", "Working towards 1.1.1, waiting on etcd")
		s.operatorIs("Degraded", "True")
		s.wait(30 * time.Minute)
		Expect(s.send(foreign, s.patchRequest(kube.Patch, kube.ConfigMaps.GroupKind, "default", "early", `data: {"no/good": key}`))).NotTo(Succeed())
		s.wait(refusedFor)
		s.write("early", "1.1.1")
		s.wait(35 * time.Minute)
		Expect(s.violations(invariant.Completed)).To(HaveLen(violations))
	}, Entry("for a second", time.Second, 1), Entry("for minutes", 10*time.Minute, 0))

	It("catches a lasting failure that is not reported, even if it passes", func() {
		s.says("Progressing", "True", "Working towards 1.1.1")
		s.operatorIs("Available", "False")
		s.wait(time.Hour)
		s.reports("1.1.1")
		s.operatorIs("Available", "True")
		Expect(s.violations(invariant.Completed)).To(dishonest("ClusterOperator/etcd has been unavailable"))
	})

	It("asks for no report while the only control-plane node is down", func() {
		s.create(parse(`{apiVersion: v1, kind: Node, metadata: {name: master-0, labels: {node-role.kubernetes.io/master: ""}}}`))
		ready := func(status string) {
			patch := `status: {conditions: [{type: Ready, status: "` + status + `"}]}`
			Expect(s.send("kubelet", s.patchRequest(kube.PatchStatus, kube.Nodes.GroupKind, "", "master-0", patch))).To(Succeed())
		}
		ready("True")
		s.operatorIs("Available", "False")
		ready("False")
		s.wait(time.Hour)
		ready("True")
		s.operatorIs("Available", "True")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})

	DescribeTable("wants a write that is long refused to be named", func(message string, violations int) {
		s.reports("1.1.1")
		s.says("Failing", "True", message)
		for range 10 {
			Expect(s.send(foreign, s.patchRequest(kube.Patch, kube.ConfigMaps.GroupKind, "default", "late", `data: {"no/good": key}`))).NotTo(Succeed())
			s.wait(4 * time.Minute)
		}
		Expect(s.violations(invariant.Completed)).To(HaveLen(violations))
	}, Entry("and it is", `Could not update configmap "default/late"`, 0), Entry("and it is not", "Try again later", 2))

	It("catches Completed before an operator has reported", func() {
		s.complete()
		Expect(s.violations(invariant.Completed)).To(dishonest("as completed", "ClusterOperator/etcd"))
	})

	It("catches Completed before a manifest is applied", func() {
		s.reports("1.1.1")
		s.complete()
		s.write("late", "1.1.1")
		Expect(s.violations(invariant.Completed)).To(dishonest("as completed", "ConfigMap/default/late"))
	})

	It("holds for Completed after both", func() {
		s.reports("1.1.1")
		s.write("late", "1.1.1")
		s.complete()
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})
})

var _ = DescribeTable("converges leaves an unmanaged object to the administrator", func(group string, violations int) {
	s := newStage(nil)
	s.begin("1.1.1")
	s.spec("overrides: [{group: " + group + ", kind: ConfigMap, namespace: default, name: early, unmanaged: true}]")
	s.wait(time.Minute)
	s.write("early", "1.1.1")
	Expect(s.violations(invariant.Completed)).To(And(HaveLen(violations), Not(ContainElement(Not(about("converges", "ConfigMap/default/early", "unmanaged"))))))
}, Entry("of its group", "v1", 1), Entry("and no other", "apps", 0))

var _ = Describe("the quiet minutes", func() {
	It("see a change, and begin again when told to", func() {
		s := newStage(nil)
		s.monitor.Settled(invariant.Completed)
		s.write("early", "restless")
		s.monitor.Settled(invariant.Completed)
		s.write("late", "restless")
		Expect(s.violations(invariant.Completed)).To(ConsistOf(about("quiescent", "ConfigMap/default/late", "data.version")))
	})

	It("put up with two writes to no effect", func() {
		s := newStage(nil)
		s.monitor.Settled(invariant.Completed)
		s.write("early", "1.1.0")
		s.write("early", "1.1.0")
		Expect(s.violations(invariant.Completed)).To(BeEmpty())
	})
})

var _ = Describe("no-crash", func() {
	It("names the component and the panic", func() {
		s := newStage(nil)
		s.kernel.NewActor(foreign).After(0, func() { panic("out of range") })
		crash, _ := errors.AsType[*sim.Crash](s.kernel.Run(time.Second))
		s.monitor.End(invariant.Crashed, crash)
		Expect(s.monitor.Findings().Violations).To(ConsistOf(about("no-crash", "Component/"+foreign, "out of range")))
	})

	It("does not take a hang for a crash", func() {
		s := newStage(nil)
		s.begin("1.1.1")
		Expect(s.violations(invariant.Stuck)).To(ConsistOf(about("update-finishes", "ClusterOperator/etcd", "has not reported version 1.1.1")))
	})
})

var _ = Describe("a user's invariant", func() {
	It("has its repeats folded, and is frozen with the rest", func() {
		s := newStage(func(_ *stage, in *promises) {
			in.Extra = []invariant.Invariant{{Name: "no-writes", Start: func(j invariant.Judge) {
				j.OnRequest(func(exchange kube.Exchange) {
					j.Checked(exchange.Name)
					j.Violate(exchange.Name, "was written", "")()
				})
			}}}
		})
		s.write("early", "a")
		s.write("early", "b")
		s.monitor.End(invariant.Completed, nil)
		s.write("late", "c")
		report := s.monitor.Findings()
		Expect(report.Violations).To(ConsistOf(And(about("no-writes", "early", "2 times"), HaveField("Cause", ConsistOf(ContainSubstring("patch ConfigMap/default/early"))))))
		Expect(report.Checked).To(HaveKeyWithValue("no-writes", 1))
	})
})
