package campaign

import (
	"testing"

	"github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

// A situation is told by an event's words, so this notices when those change.
func TestGeneratedScenariosReachCommonSituations(t *testing.T) {
	g, coverage := gomega.NewWithT(t), map[string]int{}
	for seed := range 400 {
		followed := newTracker()
		_, err := scenarios.Run(fuzz.Scenarios().Example(seed), scenarios.Options{OnEvent: followed.onEvent, OnRequest: followed.onRequest})
		g.Expect(err).NotTo(gomega.HaveOccurred())
		followed.reached.countIn(coverage)
	}
	rare := []string{"pass-timed-out", "drain-overdue", "crash-mid-drain"}
	g.Expect(neverReached(coverage)).NotTo(gomega.ContainElement(gomega.Not(gomega.BeElementOf(rare))))
}
