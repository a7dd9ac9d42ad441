package scenarios_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	. "github.com/upsim/upsim/scenarios/matchers"
)

// Each of these once got a wrong verdict.
var _ = Describe("A regression scenario", func() {
	paths, err := filepath.Glob("testdata/regressions/*.yaml")

	It("is there to run", func() { Expect(paths, err).NotTo(BeEmpty()) })

	for _, path := range paths {
		It("passes: "+filepath.Base(path), func() {
			scenario, err := scenarios.Load(path)
			Expect(err).NotTo(HaveOccurred())
			for _, variant := range scenario.VariantNames() {
				Expect(scenarios.Run(scenario, scenarios.Options{Variant: variant})).To(Pass())
			}
		})
	}
})
