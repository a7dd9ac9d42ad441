package reports_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

var _ = Describe("Saving a report", func() {
	var results *reports.Results
	var folder string

	BeforeEach(func() {
		results, folder = recordedOutage("as-reported"), GinkgoT().TempDir()
	})

	It("writes the page, the results, JUnit and the whole trace", func() {
		files := folderContent(savedFolder(results))
		Expect(files).To(SatisfyAll(HaveLen(6), HaveKey("index.html"), HaveKey("results.json"), HaveKey("junit.xml")))

		run, lines := results.Runs[0], strings.Split(strings.TrimSpace(files["trace.jsonl"]), "\n")
		Expect(lines).To(HaveLen(run.Trace.Len()))
		id := run.Violations[0].Events[1]
		var event struct {
			ID, Cause        int32
			Verb, Kind, Name string
		}
		Expect(json.Unmarshal([]byte(lines[id-1]), &event)).To(Succeed())
		Expect(event).To(SatisfyAll(HaveField("ID", int32(id)), HaveField("Cause", int32(run.Trace.Event(id).Cause)),
			HaveField("Verb", "evict"), HaveField("Kind", "Pod"), HaveField("Name", "prometheus-k8s-0")))
	})

	It("replaces an earlier report whole, and leaves other files alone", func() {
		putFile(folder, "notes.txt", "mine")
		Expect(recordedOutage("fixed", "budget-alone").Save(folder)).To(Succeed())
		Expect(reports.CheckFolder(folder)).To(Succeed())
		Expect(results.Save(folder)).To(Succeed())

		wanted := folderContent(savedFolder(results))
		wanted["notes.txt"] = "mine"
		Expect(folderContent(folder)).To(Equal(wanted))
	})

	It("keeps a trace of an earlier report that has been edited", func() {
		Expect(recordedOutage("fixed", "budget-alone").Save(folder)).To(Succeed())
		putFile(folder, "trace-prometheus-outage-fixed-seed-1.jsonl", "annotated")
		Expect(results.Save(folder)).To(Succeed())
		Expect(folderContent(folder)).To(HaveKeyWithValue("trace-prometheus-outage-fixed-seed-1.jsonl", "annotated"))
	})

	DescribeTable("refuses, beforehand too, and changes nothing", func(prepare func(report string), cause string) {
		report := filepath.Join(folder, "report")
		prepare(report)
		before := folderContent(folder)
		Expect(reports.CheckFolder(report)).To(MatchError(ContainSubstring(cause)))
		Expect(results.Save(report)).To(MatchError(And(ContainSubstring(report), ContainSubstring(cause))))
		Expect(folderContent(folder)).To(Equal(before))
	},
		Entry("someone's own page", func(report string) { putFile(report, "index.html", "mine") }, "index.html is there"),
		Entry("someone's own results", func(report string) { putFile(report, "results.json", "{}") }, "results.json is there"),
		Entry("someone's own index", func(report string) { putFile(report, "upsim-report.json", "{}") }, "not an index that upsim wrote"),
		Entry("a folder in a file's place", func(report string) { putFile(filepath.Join(report, "junit.xml"), "inside", "mine") }, "junit.xml is there"),
		Entry("a file in the folder's place", func(string) { putFile(folder, "report", "mine") }, "it is a file"),
		Entry("an edited page", func(report string) {
			Expect(results.Save(report)).To(Succeed())
			putFile(report, "index.html", "edited")
		}, "index.html has changed"),
		Entry("a link to nowhere", func(report string) {
			Expect(os.Mkdir(report, 0o777)).To(Succeed())
			Expect(os.Symlink("../elsewhere", filepath.Join(report, "index.html"))).To(Succeed())
		}, "index.html is there"),
		Entry("a link to a copy of its own file", func(report string) {
			Expect(results.Save(report)).To(Succeed())
			Expect(os.Rename(filepath.Join(report, "junit.xml"), filepath.Join(folder, "kept.xml"))).To(Succeed())
			Expect(os.Symlink("../kept.xml", filepath.Join(report, "junit.xml"))).To(Succeed())
		}, "junit.xml has changed"),
		Entry("an index that names a file outside", func(report string) {
			putFile(report, "upsim-report.json", `{"kind": "Report", "format": 1, "files": [{"name": "../mine.json"}]}`)
		}, "not an index that upsim wrote"),
		Entry("a newer report", func(report string) { putFile(report, "upsim-report.json", `{"kind": "Report", "format": 2}`) }, "format 2"),
	)

	It("leaves nothing behind when it only checks", func() {
		Expect(reports.CheckFolder(filepath.Join(folder, "new", "deep"))).To(Succeed())
		Expect(folderContent(folder)).To(BeEmpty())
	})

	It("leaves the earlier report, or no folder, if a file cannot be written", func() {
		source := savedFolder(recordedOutage("fixed", "budget-alone"))
		loaded, err := reports.Load(source)
		Expect(err).NotTo(HaveOccurred())
		putFile(source, "trace-prometheus-outage-fixed-seed-1.jsonl", "damaged")

		Expect(results.Save(folder)).To(Succeed())
		before := folderContent(folder)
		Expect(loaded.Results.Save(folder)).To(MatchError(ContainSubstring("is damaged")))
		Expect(loaded.Results.Save(filepath.Join(folder, "new", "deep"))).NotTo(Succeed())
		Expect(folderContent(folder)).To(Equal(before))
	})

	It("gives runs whose names make one file name a trace each", func() {
		results = recordedOutage("fixed", "as-reported")
		results.Runs[0].Variant, results.Runs[1].Variant = "../A b", "a/B"
		Expect(folderContent(savedFolder(results))).To(SatisfyAll(HaveLen(7),
			HaveKey("trace-prometheus-outage-..-a-b-seed-1.jsonl"), HaveKey("trace-prometheus-outage-a-b-seed-1.jsonl")))
		results.Runs[0].Variant = "A b"
		Expect(folderContent(savedFolder(results))).To(SatisfyAll(HaveLen(7), HaveKey("trace-prometheus-outage-a-b-seed-1.2.jsonl")))
	})
})

var _ = Describe("Loading reports", func() {
	loadResults := func(folders ...string) *reports.Results {
		GinkgoHelper()
		saved, err := reports.Load(folders...)
		Expect(err).NotTo(HaveOccurred())
		return saved.Results
	}
	unchanged := func(*campaign.Summary) {}

	It("gives the same page and traces again, even into the same folder", func() {
		folder := savedFolder(recordedOutage("as-reported", "budget-alone"))
		before := folderContent(folder)
		Expect(loadResults(folder).Save(folder)).To(Succeed())
		after := folderContent(folder)
		Expect(after).To(HaveLen(len(before)))
		for name, text := range before {
			// JUnit's text takes a node's milestones from a trace that is in memory.
			if name != "junit.xml" && name != "upsim-report.json" {
				Expect(after[name]).To(Equal(text), name)
			}
		}
	})

	It("sums up seeds, and counts a run once", func() {
		seeds := func(a, b uint64) string {
			return savedFolder(recordedRuns(libraryScenario("prometheus-outage"), scenarios.Options{Variant: "fixed", Seed: a}, scenarios.Options{Variant: "fixed", Seed: b}))
		}
		merged := loadResults(seeds(1, 2), seeds(2, 3))
		Expect(merged.Runs).To(HaveExactElements(HaveField("Seed", uint64(1)), HaveField("Seed", uint64(2)), HaveField("Seed", uint64(3))))
		Expect(folderContent(savedFolder(merged))).To(HaveKey("trace-prometheus-outage-fixed-seed-3.jsonl"))
	})

	It("keeps runs of one name and seed apart if they went differently", func() {
		changed := recordedOutage("claim-dropped")
		changed.Runs[0].Variant, changed.Runs[0].To = "fixed", "4.9.1"
		before, after := savedFolder(recordedOutage("fixed")), savedFolder(changed)
		Expect(loadResults(before, after).Runs).To(HaveExactElements(HaveField("Variant", "fixed ("+before+")"), HaveField("Variant", "fixed ("+after+")")))
	})

	DescribeTable("names what is wrong with a folder", func(spoil func(folder string), cause string) {
		folder := savedFolder(recordedOutage("fixed"))
		spoil(folder)
		Expect(reports.Load(folder)).Error().To(MatchError(And(ContainSubstring(folder), ContainSubstring(cause))))
	},
		Entry("a newer format", func(folder string) {
			putFile(folder, "upsim-report.json", `{"kind": "Report", "format": 2, "files": {}}`)
		}, "use the newer upsim"),
		Entry("a broken index", func(folder string) { putFile(folder, "upsim-report.json", `{"kind":`) }, "not an index"),
		Entry("broken results", func(folder string) { putFile(folder, "results.json", `{"runs": [`) }, "results.json is damaged"),
		Entry("a missing file", func(folder string) { Expect(os.Remove(filepath.Join(folder, "timelines.json"))).To(Succeed()) }, "timelines.json is missing"),
		Entry("no index", func(folder string) { Expect(os.Remove(filepath.Join(folder, "upsim-report.json"))).To(Succeed()) }, "holds no saved report"),
		Entry("no folder", func(folder string) { Expect(os.RemoveAll(folder)).To(Succeed()) }, "cannot read"),
	)

	It("reopens a merged campaign without its shards", func() {
		shards := []string{shardFolder(0, unchanged, "name: first\n"), shardFolder(1, unchanged, "name: second\n")}
		report := campaignReport(shards...)
		for _, shard := range shards {
			Expect(os.RemoveAll(shard)).To(Succeed())
		}
		again := campaignReport(report)
		files := folderContent(again)
		files["index.html"] = strings.ReplaceAll(files["index.html"], again, report) // its commands name the folder
		files["upsim-report.json"] = folderContent(report)["upsim-report.json"]      // which has the page's digest
		Expect(files).To(Equal(folderContent(report)))
		Expect(folderContent(report)["index.html"]).To(And(ContainSubstring("1 finding in 800 runs"), ContainSubstring("name: first")))
	})

	It("refuses campaigns of different builds, and a campaign with results", func() {
		shard := shardFolder(0, unchanged, "")
		Expect(reports.Load(shard, shardFolder(1, func(s *campaign.Summary) { s.Build = "v2" }, ""))).Error().To(MatchError(ContainSubstring("another build")))
		Expect(reports.Load(shard, savedFolder(recordedOutage("fixed")))).Error().To(MatchError(ContainSubstring("cannot be merged with a campaign")))
	})
})
