//go:build unix

package scenarios_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/exact"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("A guest", Ordered, ContinueOnFailure, func() {
	var stock, repeatable string
	BeforeAll(func() {
		folder := GinkgoT().TempDir()
		stock, repeatable = filepath.Join(folder, "stock"), filepath.Join(folder, "exact")
		Expect(exec.Command("go", "build", "-C", "../sim/guest", "-o", stock, "./internal/probe").CombinedOutput()).To(BeEmpty())
		Expect(exact.Build{Folder: "../sim/guest", Package: "./internal/probe", Program: repeatable, Output: GinkgoWriter}.Run(context.Background())).To(Succeed())
	})
	start := func(steps string, options scenarios.Options, guest scenarios.Guest) (*scenarios.Result, error) {
		scenario, err := scenarios.Parse("guest.yaml", []byte("{apiVersion: upsim/v1, kind: Scenario, cluster: {nodes: none, pools: [{name: worker, nodes: 2}]}, steps: ["+steps+"]}"))
		Expect(err).NotTo(HaveOccurred())
		guest.Name = "probe"
		options.Guests = []scenarios.Guest{guest}
		return scenarios.Run(scenario, options)
	}
	const idle = "{updateNodes: true}"
	run := func(program, steps string, arguments ...string) (*scenarios.Result, error) {
		return start(steps, scenarios.Options{}, scenarios.Guest{Program: program, Args: arguments})
	}
	logOf := func(result *scenarios.Result, err error) (lines []string) {
		GinkgoHelper()
		Expect(err).NotTo(HaveOccurred())
		for _, event := range eventsOf(result, "Logged") {
			lines = append(lines, event.Note)
		}
		return lines
	}
	workload := func(kind, more string) string {
		return `{apply: [{apiVersion: ` + kind + `, metadata: {name: agent, namespace: default}, spec: {` + more + `serviceAccountName: default,
  containers: [{name: c, image: "probe:1", args: [word], env: [{name: WHERE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]}}}}]}, `
	}
	daemonSet := workload("apps/v1, kind: DaemonSet", "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {")
	const mayAll = `{apply: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all}, roleRef: {kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: default, namespace: default}]}]}, `

	It("needs no step in its scenario's file", func() {
		Expect(run(repeatable, "", "clock")).To(Pass())
		scenario, err := scenarios.Parse("idle.yaml", []byte("{apiVersion: upsim/v1, kind: Scenario}"))
		Expect(err).NotTo(HaveOccurred())
		Expect(scenarios.Run(scenario, scenarios.Options{})).Error().To(MatchError(And(ContainSubstring("idle.yaml"), ContainSubstring("nothing to do"))))
	})

	for mode, program := range map[string]*string{"on stock Go": &stock, "in the exact mode": &repeatable} {
		It("shares the kernel's clock, "+mode, func() {
			result, err := run(*program, idle, "clock")
			Expect(result, err).To(Pass())
			logged, created := eventsOf(result, "Logged")[0], eventsOf(result, "create")
			late := created[slices.IndexFunc(created, func(event sim.Event) bool { return event.Key.Name == "late" })]
			Expect(logged.Note).To(HavePrefix("life 1 at 2026-01-01T"))
			Expect(late.At - logged.At).To(BeNumerically("~", 10*time.Minute, time.Second))
		})

		It("hears of changes, and loses its package variables in a restart, "+mode, func() {
			Expect(logOf(run(*program, idle+`, {after: 1m, fault: {type: restart, actor: probe}},
  {after: 1m, apply: [{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: default}}]}`, "mirror"))[:3]).To(Equal([]string{"life 1", "life 1", "copied key <nil>"}))
		})

		DescribeTable("is a finding when it ends badly, "+mode, func(how, words string) {
			Expect(run(*program, idle, how)).To(And(HaveOutcome(invariant.Crashed), HaveField("Violations", ContainElement(HaveField("Message", ContainSubstring(words))))))
		}, Entry(nil, "fail", "out of luck"), Entry(nil, "panic", "out of bounds"), Entry(nil, "exit", "out of here"))

		It("dials nothing, "+mode, func() {
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { defer GinkgoRecover(); Fail("it was reached") }))
			defer server.Close()
			Expect(logOf(run(*program, idle, "reach", server.URL))).To(ContainElements(ContainSubstring("cannot reach"), ContainSubstring("upsim.invalid")))
		})
	}

	It("is started again after it has given up on an API that was down", func() {
		result, err := run(repeatable, idle+", {after: 1m, fault: {type: api-outage, for: 1m}}", "renew")
		Expect(result, err).To(And(Pass(), WarnOf("guest")))
	})

	It("may write to no effect at each resync, but not in a hot loop", func() {
		Expect(run(repeatable, idle, "resync", "30s")).To(And(Pass(), HaveField("Warnings", ConsistOf(HaveField("Subject", "Namespace/default")))))
		Expect(run(repeatable, idle, "resync", "10s")).To(And(Violate("quiescent", "Namespace/default"), Violate("quiescent", "ConfigMap/default/same")))
	})

	It("may keep its leader's lease in a ConfigMap", func() {
		Expect(run(repeatable, idle, "annotate", "control-plane.alpha.kubernetes.io/leader")).To(Pass())
		Expect(run(repeatable, idle, "annotate", "example.com/seen")).To(Violate("quiescent", "ConfigMap/default/lock"))
	})

	It("repeats in the exact mode, and is warned of otherwise", func() {
		digests := map[uint64][]string{}
		for _, seed := range []uint64{1, 2, 1, 2} {
			result, err := start(idle, scenarios.Options{Seed: seed}, scenarios.Guest{Program: repeatable, Args: []string{"race"}})
			Expect(result, err).NotTo(WarnOf("guest"))
			digests[seed] = slices.Compact(append(digests[seed], result.TraceDigest))
		}
		Expect(digests).To(HaveEach(HaveLen(1)))
		Expect(digests[1]).NotTo(Equal(digests[2]))
		Expect(run(stock, idle, "race")).To(WarnOf("guest"))
	})

	It("bears the usual hazards in the exact mode, and starts no program", func() {
		Expect(logOf(run(repeatable, idle, "hazards"))).To(ContainElements(ContainSubstring("cannot start"), HavePrefix("life 1 at")))
	})

	It("is stopped with the goroutine and the cure, when it blocks outside virtual time", func() {
		Expect(run(stock, idle, "block")).Error().To(MatchError(And(ContainSubstring("wait.NeverStop"), ContainSubstring("probe/main.go"))))
	})

	It("leaves no process behind", func() {
		for pid := range strings.FieldsSeq(logOf(run(stock, idle, "parent"))[0]) {
			Eventually(func() string {
				state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output() // ps fails if there is no such process
				return strings.TrimSpace(string(state))
			}).Should(Or(BeEmpty(), HavePrefix("Z")))
		}
	})

	It("must be a program that calls guest.Main", func() {
		Expect(run("/bin/sh", idle)).Error().To(MatchError(ContainSubstring("not a Go program")))
		Expect(run(os.Args[0], idle)).Error().To(MatchError(ContainSubstring("does not call guest.Main")))
	})

	Context("in the pods of an image", func() {
		inPods := func(steps, how string, settings bool) (*scenarios.Result, error) {
			return start(steps, scenarios.Options{}, scenarios.Guest{Program: repeatable, Image: "probe", Args: []string{how}, PodSettings: settings})
		}

		It("gets their settings only on request, and stops with them", func() {
			steps := mayAll + daemonSet + idle + ", {after: 5m, delete: DaemonSet/default/agent}"
			Expect(logOf(inPods(steps, "pod", true))).To(ConsistOf(`on worker-0 with ["word"] and "worker-0": <nil>`, `on worker-1 with ["word"] and "worker-1": <nil>`, "told to stop", "told to stop"))
			Expect(logOf(inPods(steps, "pod", false))).To(ContainElement(`on worker-0 with [] and "": <nil>`))
		})

		It("has only the rights of their account", func() {
			Expect(logOf(inPods(daemonSet+idle, "pod", false))).To(ContainElement(ContainSubstring("403 Forbidden")))
			Expect(inPods(daemonSet+idle, "mirror", false)).To(Violate("permitted"))
		})

		It("reboots its node, and starts again after that", func() {
			result, err := inPods(mayAll+daemonSet+idle, "reboot", false)
			Expect(err).NotTo(HaveOccurred())
			Expect(eventsOf(result, "Rebooting")).To(HaveLen(2))
			Expect(slices.DeleteFunc(eventsOf(result, "Started"), func(event sim.Event) bool { return event.Actor != "probe" || event.Key.Kind != "Pod" })).To(HaveLen(4))
		})

		It("completes a Job when it ends", func() {
			result, err := inPods(mayAll+workload("batch/v1, kind: Job", "template: {spec: {restartPolicy: Never, ")+idle, "job", false)
			Expect(err).NotTo(HaveOccurred())
			status := kube.Jobs.Get(cluster.ViewOf(result.Objects), "default", "agent").Status
			Expect(status.CompletionTime.Sub(status.StartTime.Time)).To(BeNumerically("~", 10*time.Minute, 30*time.Second))
		})
	})
})
