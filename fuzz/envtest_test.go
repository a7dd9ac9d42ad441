package fuzz_test

import (
	"flag"
	"fmt"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

var onEnvtest = flag.Int("envtest-scenarios", 4, "how many generated scenarios to run on a real API server too")

// judgement is what must not depend on the back end.
func judgement(result *scenarios.Result) []string {
	var violations []string
	for _, violation := range result.Violations {
		violations = append(violations, violation.Invariant+" "+violation.Subject)
	}
	return append([]string{string(result.Verdict), string(result.Outcome)}, slices.Compact(slices.Sorted(slices.Values(violations)))...)
}

var _ = Describe("A real API server gives the same verdict", Label("envtest"), func() {
	BeforeEach(func() {
		if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
			Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
		}
	})
	compare := func(scenario *scenarios.Scenario) {
		backend, err := live.Envtest(live.Options{Progress: os.Stderr})
		Expect(err).NotTo(HaveOccurred())
		GinkgoWriter.Print(file(scenario))
		served := run(scenario, scenarios.Options{Backend: backend})
		Expect(served.Backend).To(Equal("envtest"))
		Expect(judgement(served)).To(Equal(judgement(run(scenario, scenarios.Options{}))))
	}

	// These come first, since what they break is the server's to decide.
	defects := []string{"erase-ca-bundle", "mounts-by-name"}
	for _, defect := range scenarios.Defects() {
		if !slices.Contains(defects, defect.Name) {
			defects = append(defects, defect.Name)
		}
	}
	for i := range *onEnvtest {
		if i%2 == 0 {
			It(fmt.Sprintf("on scenario %d", i), func() { compare(fuzz.Scenarios().Example(i)) })
			continue
		}
		defect := defects[i/2%len(defects)]
		It(fmt.Sprintf("on scenario %d, which fails by %s", i, defect), func() {
			compare(firstGenerated(defect, everyInvariantHolds.brokenIn))
		})
	}
})
