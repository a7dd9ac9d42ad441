package reduce_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/internal/reduce"
	"github.com/upsim/upsim/scenarios"
)

func TestOnlyALargePartIsWorthAnotherSeed(t *testing.T) {
	const original, lucky = 1<<63 + 1, 4
	for name, seed := range map[string]uint64{"small": original, strings.Repeat("large", 40): lucky} {
		start := &scenarios.Scenario{Seed: original, Steps: []scenarios.Step{{Cordon: name}, {UpdateNodes: true}}}
		// Without the first step, it holds with one other seed only.
		reduced, err := reduce.Scenario(start, func(s *scenarios.Scenario) bool {
			last := len(s.Steps) - 1
			return last >= 0 && s.Steps[last].UpdateNodes && (s.Seed == lucky || s.Seed == original && s.Steps[0].Cordon == name)
		})
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(reduced.Seed).To(Equal(seed))
		g.Expect(reduced.Steps[0].UpdateNodes).To(Equal(seed == lucky))
	}
}
