package scenarios_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

var updateGolden = flag.Bool("update", false, "rewrite the transcripts in testdata/golden")

// milestones are the events that tell the story of a run, beside the steps.
var milestones = []string{"FaultStarted", "FaultHealed", "Drained", "Rebooting", "Joining", "Removing", "FailedToDrain", "Crashed"}

func inStory(event sim.Event) bool {
	return event.Actor == "admin" || slices.Contains(milestones, event.Verb) || event.Code == 0 && event.Key.Kind == "ClusterVersion"
}

func transcript(result *scenarios.Result) string {
	const mostLines, longestLine = 30, 200
	var lines []string
	for event := range result.Trace.All() {
		if event.At.Seconds() >= result.StartSeconds-0.05 && inStory(event) {
			lines = append(lines, event.String())
		}
	}
	if extra := len(lines) - mostLines; extra > 1 {
		lines = slices.Replace(lines, mostLines/2, mostLines/2+extra, fmt.Sprintf("... %d more", extra))
	}
	found := func(what string, findings []invariant.Finding) {
		for _, f := range findings {
			lines = append(lines, fmt.Sprintf("%s of %s by %s: %s", what, f.Invariant, f.Subject, f.Message))
		}
	}
	found("violation", result.Violations)
	if len(result.Warnings) > mostLines {
		lines = append(lines, fmt.Sprintf("%d warnings", len(result.Warnings)))
	} else {
		found("warning", result.Warnings)
	}
	text := fmt.Sprintf("%s, %s at %.1fs, digest %s\n", result.Verdict, result.Outcome, result.OutcomeSeconds, result.TraceDigest)
	for _, line := range lines {
		text += fmt.Sprintf("  %.*s\n", longestLine, strings.ReplaceAll(line, "\n", " "))
	}
	return text
}

func expectGolden(name, text string) {
	GinkgoHelper()
	file := filepath.Join("testdata", "golden", name+".txt")
	if *updateGolden {
		Expect(os.WriteFile(file, []byte(text), 0o644)).To(Succeed())
	}
	saved, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	Expect(strings.Split(text, "\n")).To(BeComparableTo(strings.Split(string(saved), "\n")),
		"if the change is meant, run: go test ./scenarios -ginkgo.focus=golden -update")
}

var _ = Describe("The golden transcript", func() {
	for _, scenario := range scenarios.Library() {
		It("of "+scenario.Name+" is unchanged", func() {
			var parts []string
			for _, variant := range scenario.VariantNames() {
				result, err := scenarios.Run(scenario, scenarios.Options{Variant: variant})
				Expect(err).NotTo(HaveOccurred())
				parts = append(parts, variant+": "+transcript(result))
			}
			expectGolden(scenario.Name, strings.Join(parts, "\n"))
		})
	}

	It("of 4.19 to 4.20 is unchanged", func() {
		text := transcript(runOnCorpus(corpusUpdate("4.19", "4.20"), scenarios.Options{}))
		expectGolden("4.19-to-4.20", strings.ReplaceAll(text, inCorpus(""), ""))
	})
})
