package scenarios_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/scenarios/matchers"
)

// This file runs the Go examples of the manual, which must match it to the letter.

func TestUpdate(t *testing.T) {
	result, err := scenarios.Run(&scenarios.Scenario{
		Releases: []scenarios.Release{{Path: "example/1.0.0"}, {Path: "example/1.1.0"}},
		Steps:    []scenarios.Step{{Install: "example/1.0.0"}, {Update: "example/1.1.0"}},
	}, scenarios.Options{Seed: 7})
	if err != nil {
		t.Fatal(err)
	} else if result.Verdict != scenarios.Passed {
		t.Error(result.Verdict, result.Surprises)
	}
}

func TestDroppedEnv(t *testing.T) {
	g := NewWithT(t)
	scenario, err := scenarios.Load("testdata/dropped-env.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for _, variant := range scenario.VariantNames() {
		for seed := range uint64(10) {
			g.Expect(scenarios.Run(scenario, scenarios.Options{Variant: variant, Seed: 1 + seed})).To(matchers.Pass())
		}
	}
}

var _ = It("keeps Prometheus up", func() {
	scenario, err := scenarios.Builtin("prometheus-outage")
	Expect(err).NotTo(HaveOccurred())
	result, err := scenarios.Run(scenario, scenarios.Options{Variant: "fixed", Invariants: []invariant.Invariant{onlyEvictions}})
	Expect(err).NotTo(HaveOccurred())
	Expect(result).To(matchers.HaveOutcome(invariant.Completed))
	Expect(result).NotTo(matchers.Violate("available", "StatefulSet/openshift-monitoring/prometheus-k8s"))
	Expect(result).NotTo(matchers.Violate("only-evictions"))
})

var onlyEvictions = invariant.Invariant{Name: "only-evictions", Start: func(judge invariant.Judge) {
	judge.OnRequest(func(request kube.Exchange) {
		if request.Event.Actor != "node-pools" || request.Kind != kube.Pods.GroupKind {
			return
		}
		pod := request.Event.Key.String()
		judge.Checked(pod)
		if request.Verb == kube.Delete {
			judge.Violate(pod, "was deleted by a drain", "Evict it, so that its budget is asked.")
		}
	})
}}
