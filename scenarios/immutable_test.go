package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

// changedInPlace runs a scenario, and names the objects that are no longer as they were when they were stored.
func changedInPlace(scenario *scenarios.Scenario, variant string, meddle func(kube.Object)) (changed []string) {
	GinkgoHelper()
	copies := map[kube.Object]runtime.Object{}
	_, err := scenarios.Run(scenario, scenarios.Options{Variant: variant, OnRequest: func(exchange kube.Exchange) {
		for _, change := range exchange.Changes {
			if change.New != nil {
				copies[change.New] = change.New.DeepCopyObject()
				meddle(change.New)
			}
		}
	}})
	Expect(err).NotTo(HaveOccurred())
	for stored, copied := range copies {
		if !equality.Semantic.DeepEqual(stored, copied) {
			changed = append(changed, kube.KeyOf(stored).String())
		}
	}
	return changed
}

// Components read stored objects without copying them, so one that wrote to any would change the past.
var _ = Describe("Stored objects", func() {
	leave := func(kube.Object) {}
	for _, scenario := range scenarios.Library() {
		It("stay as they are in "+scenario.Name, func() {
			for _, variant := range scenario.VariantNames() {
				Expect(changedInPlace(scenario, variant, leave)).To(BeEmpty(), variant)
			}
		})
	}

	It("stay as they are from 4.19 to 4.20, and in a real dump", func() {
		Expect(changedInPlace(corpusUpdate("4.19", "4.20"), "", leave)).To(BeEmpty())
		Expect(changedInPlace(rehearsal("dumps/support-bundle"), "", leave)).To(BeEmpty())
	})

	It("stay as they are in generated scenarios, some with a defect", func() {
		defects := scenarios.Defects()
		for seed := range 4 * len(defects) {
			scenario := fuzz.Scenarios().Example(seed)
			if scenario.Defects = nil; seed < len(defects) && scenario.Updater.Via == "" {
				scenario.Defects = []string{defects[seed].Name}
			}
			Expect(changedInPlace(scenario, "", leave)).To(BeEmpty(), "seed %d", seed)
		}
	})

	It("are caught when something does change them", func() {
		Expect(changedInPlace(scenarioOfDump(dumpedNode("w0", "a: b")), "", func(object kube.Object) {
			if node, ok := object.(*corev1.Node); ok {
				node.Spec.PodCIDR += "x"
			}
		})).To(ContainElement("Node/w0"))
	})
})
