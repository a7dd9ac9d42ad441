package reports_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

var _ = Describe("Recording", func() {
	timelineOf := func(results *reports.Results) timeline.Timeline {
		GinkgoHelper()
		var saved []struct{ Timeline timeline.Timeline }
		Expect(json.Unmarshal([]byte(folderContent(savedFolder(results))["timelines.json"]), &saved)).To(Succeed())
		return saved[0].Timeline
	}
	laneOf := func(recorded timeline.Timeline, name string) *timeline.Lane {
		GinkgoHelper()
		at := slices.IndexFunc(recorded.Lanes, func(lane *timeline.Lane) bool { return lane.Name == name })
		Expect(at).NotTo(Equal(-1), "no lane "+name)
		return recorded.Lanes[at]
	}

	It("gives the same report live as from a second run, and keeps the caller's hook", func() {
		requests, live := 0, &reports.Results{}
		options := scenarios.Options{Variant: "as-reported", OnRequest: func(kube.Exchange) { requests++ }}
		finish := live.RecordLive(&options)
		run, err := scenarios.Run(libraryScenario("prometheus-outage"), options)
		Expect(err).NotTo(HaveOccurred())
		finish(run)
		run.Replay, live.Runs = "upsim run it", []*scenarios.Result{run}
		Expect(requests).To(BeNumerically(">", 100))
		Expect(folderContent(savedFolder(live))).To(Equal(folderContent(savedFolder(recordedOutage("as-reported")))))
	})

	It("refuses a second run that went another way", func() {
		results := recordedOutage("fixed")
		Expect(results.Record(results.Runs[0], libraryScenario("prometheus-outage"), scenarios.Options{Variant: "as-reported"})).To(MatchError(ContainSubstring("another way")))
	})

	It("counts ready replicas as the invariants do", func() {
		for _, scenario := range scenarios.Library() {
			results := recordedRuns(scenario, scenarios.Options{Variant: "as-reported"})
			run, recorded := results.Runs[0], timelineOf(results)
			judgedUntil := run.VirtualSeconds
			for _, lane := range recorded.Lanes {
				if lane.Name == "Search for further blockers" {
					judgedUntil = lane.Spans[0].From
				}
			}
			for _, workload := range run.Workloads {
				if strings.HasPrefix(workload.Subject, "Pod/") {
					continue // a guard pod that a drain takes is not held to be down
				}
				counts, down := laneOf(recorded, workload.Subject).Counts, 0.0
				for i, point := range append(counts[1:], [3]float64{run.VirtualSeconds}) {
					if before := counts[i]; before[1] == 0 && before[2] > 0 {
						down += max(0, min(point[0], judgedUntil)-max(before[0], run.StartSeconds))
					}
				}
				// Each time is rounded to a tenth of a second.
				Expect(down).To(BeNumerically("~", workload.DownSeconds, 0.05*float64(len(counts)+2)), scenario.Name+" "+workload.Subject)
			}
		}
	})

	It("has each node's states in turn, and the faults", func() {
		scenario, err := scenarios.Parse("crash.yaml", []byte(`{apiVersion: upsim/v1, kind: Scenario, steps: [
			{fault: {type: node-crash, node: worker-2, for: 2m}}, {after: 10m, updateNodes: true}]}`))
		Expect(err).NotTo(HaveOccurred())
		recorded := timelineOf(recordedRuns(scenario, scenarios.Options{}))

		states := map[string]*timeline.Span{}
		for _, span := range laneOf(recorded, "Node/worker-2").Spans {
			states[span.State] = span
		}
		cordoned, draining, rebooting, crashed := states["cordoned"], states["draining"], states["rebooting"], states["crashed"]
		Expect(slices.IsSorted([]float64{crashed.To, cordoned.From, draining.From, draining.To, rebooting.From, rebooting.To, cordoned.To})).To(BeTrue())
		Expect(rebooting.To - rebooting.From).To(BeNumerically("~", 210, 100))
		Expect(crashed.To - crashed.From).To(BeNumerically("~", 120, 0.2))
		Expect(laneOf(recorded, "Fault/node-crash").Spans).To(ConsistOf(And(HaveField("From", crashed.From), HaveField("To", crashed.To))))
	})

	It("keeps the level that waits open while a new pass checks the earlier ones", func() {
		scenario, err := scenarios.Parse("levels.yaml", []byte(`{apiVersion: upsim/v1, kind: Scenario,
			cluster: {timings: {operatorRollout: 4m-4m}},
			releases: [{version: 1.0.0, files: {
				0000_10_early_settings.yaml: [{apiVersion: v1, kind: ConfigMap, metadata: {name: early, namespace: default}, data: {version: $VERSION}}],
				0000_80_late_status.yaml: [{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: late},
					status: {versions: [{name: operator, version: $VERSION}]}}]}},
				{version: 1.0.1, base: 1.0.0}],
			steps: [{install: 1.0.0}, {update: 1.0.1}, {after: 1m, delete: ConfigMap/default/early}]}`))
		Expect(err).NotTo(HaveOccurred())
		recorded := timelineOf(recordedRuns(scenario, scenarios.Options{}))
		early, late := laneOf(recorded, "Run level 10"), laneOf(recorded, "Run level 80")
		Expect(early.Marks).To(ContainElement(HaveField("Text", ContainSubstring("create ConfigMap/default/early"))))
		Expect(early.Spans).To(HaveLen(1))
		Expect(late.Spans).To(HaveLen(1))
		Expect(late.Spans[0].To - late.Spans[0].From).To(BeNumerically(">", 200))
	})

	It("keeps the page small however many findings there are", func() {
		results := recordedOutage("as-reported")
		run := results.Runs[0]
		for i := range 3000 {
			finding := run.Violations[0]
			finding.Subject = fmt.Sprint("Deployment/shop/web-", i)
			run.Violations, run.Warnings = append(run.Violations, finding), append(run.Warnings, finding)
		}
		page := folderContent(savedFolder(results))["index.html"]
		Expect(len(page)).To(BeNumerically("<", 3<<20))
		Expect(regexp.MustCompile(`\d+ more violations|And \d+ more, which results.json has`).FindAllString(page, -1)).To(
			ContainElements("2997 more violations", "And 2797 more, which results.json has"))
	})

	It("chooses the first seed, each with news, and one to compare with", func() {
		run := func(variant string, seed uint64, subjects ...string) *scenarios.Result {
			result := &scenarios.Result{Variant: variant, Seed: seed, Verdict: scenarios.Passed}
			for _, subject := range subjects {
				result.Verdict, result.Violations = scenarios.Failed, append(result.Violations, invariant.Finding{Invariant: "available", Subject: subject})
			}
			return result
		}
		runs := []*scenarios.Result{run("a", 1), run("a", 2), run("a", 3, "web"), run("a", 4, "web"), run("a", 5, "web", "db"), run("b", 1), run("b", 2), run("b", 3)}
		Expect((&reports.Results{Runs: runs}).WorthRecording()).To(HaveExactElements(runs[0], runs[2], runs[4], runs[5], runs[6]))
	})

	Describe("private values", func() {
		// In base64 a Secret's data begins so.
		private := Or(ContainSubstring("hunter"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("hunter"))))

		It("stay out of every file, though each write is a cause", func() {
			scenario, err := scenarios.Load("testdata/private.yaml")
			Expect(err).NotTo(HaveOccurred())
			results, options := &reports.Results{}, scenarios.Options{}
			finish := results.RecordLive(&options)
			run, err := scenarios.Run(scenario, options)
			Expect(err).NotTo(HaveOccurred())
			everything := invariant.Finding{Invariant: "everything"}
			for event := range run.Trace.All() {
				everything.Events = append(everything.Events, event.ID)
			}
			run.Violations, results.Runs = append(run.Violations, everything), []*scenarios.Result{run}
			finish(run)

			files := folderContent(savedFolder(results))
			for name, text := range files {
				Expect(text).NotTo(private, name)
			}
			for _, shown := range []string{"containers[web].env[TOKEN].value", "data.key", "data.TOKEN", "last-applied-configuration", "<ins>web2</ins>"} {
				Expect(files["index.html"]).To(ContainSubstring(shown))
			}
		})

		It("stay out of a campaign's page, if it varied the user's input", func() {
			text, err := os.ReadFile("testdata/private.yaml")
			Expect(err).NotTo(HaveOccurred())
			report := campaignReport(shardFolder(0, func(s *campaign.Summary) { s.Input = "dump.json" }, string(text)))
			files := folderContent(report)
			for name, text := range files {
				Expect(text).NotTo(private, name)
			}
			Expect(files["index.html"]).To(And(ContainSubstring("image: web2"), ContainSubstring("Some values are hidden")))
			Expect(folderContent(campaignReport(report))).To(Equal(files))
		})
	})
})
