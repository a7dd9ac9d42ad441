package campaign

import (
	"fmt"
	"strings"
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

func TestAPassOverManyFailingManifestsTimesOut(t *testing.T) {
	g, coverage := gomega.NewWithT(t), map[string]int{}
	var files []string
	for i := range 400 {
		files = append(files, fmt.Sprintf("0000_50_c%d_all.yaml: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, namespace: default}}]", i, i))
	}
	scenario, err := scenarios.Parse("wide", fmt.Appendf(nil, `{apiVersion: upsim/v1, kind: Scenario, releases: [{version: 1.0.1, files: {%s}}],
		steps: [{fault: {type: api-error, kind: ConfigMap, for: 15m}}, {update: 1.0.1}]}`, strings.Join(files, ", ")))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	followed := newTracker()
	g.Expect(scenarios.Run(scenario, scenarios.Options{OnEvent: followed.onEvent})).To(gomega.HaveField("Verdict", scenarios.Passed))
	followed.reached.countIn(coverage)
	g.Expect(coverage).To(gomega.HaveKey("pass-timed-out"))
}
