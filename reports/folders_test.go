package reports_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

func libraryScenario(name string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Builtin(name)
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

// recordedRuns runs a scenario once with each of the options, and records every run.
func recordedRuns(scenario *scenarios.Scenario, each ...scenarios.Options) *reports.Results {
	GinkgoHelper()
	results := &reports.Results{}
	for _, options := range each {
		run, err := scenarios.Run(scenario, options)
		Expect(err).NotTo(HaveOccurred())
		run.Replay = "upsim run it"
		results.Runs = append(results.Runs, run)
		Expect(results.Record(run, scenario, options)).To(Succeed())
	}
	return results
}

func recordedOutage(variants ...string) *reports.Results {
	GinkgoHelper()
	var each []scenarios.Options
	for _, variant := range variants {
		each = append(each, scenarios.Options{Variant: variant})
	}
	return recordedRuns(libraryScenario("prometheus-outage"), each...)
}

func savedFolder(results *reports.Results) string {
	GinkgoHelper()
	folder := filepath.Join(GinkgoT().TempDir(), "report")
	Expect(results.Save(folder)).To(Succeed())
	return folder
}

// folderContent has each file's text by its path. A folder or a link has its type.
func folderContent(folder string) map[string]string {
	GinkgoHelper()
	content := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		data := []byte(entry.Type().String())
		if entry.Type().IsRegular() {
			data, err = os.ReadFile(filepath.Join(folder, path))
		}
		content[path] = string(data)
		return err
	})).To(Succeed())
	return content
}

func putFile(folder, name, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(folder, 0o777)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666)).To(Succeed())
}

// shardFolder saves one of two shards of a campaign, with one finding.
func shardFolder(index int, change func(*campaign.Summary), scenario string) string {
	GinkgoHelper()
	summary := &campaign.Summary{
		APIVersion: scenarios.APIVersion, Kind: "Campaign", Build: "v1", Runs: 400, Seconds: 8,
		Parts:    []campaign.Part{{Seed: 1, Shard: campaign.Shard{Index: index, Count: 2}, Runs: 400, Finished: true}},
		Coverage: map[string]int{"eviction-refused": 100}, History: []campaign.Sample{{Seconds: 4, Runs: 150}, {Seconds: 8, Runs: 400}},
		Findings: []campaign.Finding{{
			Invariant: "available", Cause: "available by drain", Count: 7, Seed: 1, Run: 3 + index, Subject: "Deployment/shop/web",
			Message: "none of its 2 replicas was ready", File: "finding.yaml", Lines: 2, Shrunk: true,
		}},
	}
	change(summary)
	data, err := json.Marshal(summary)
	Expect(err).NotTo(HaveOccurred())
	folder := GinkgoT().TempDir()
	putFile(folder, "campaign.json", string(data))
	putFile(folder, "finding.yaml", scenario)
	return folder
}

// campaignReport merges campaigns, and returns the folder of their page.
func campaignReport(folders ...string) string {
	GinkgoHelper()
	saved, err := reports.Load(folders...)
	Expect(err).NotTo(HaveOccurred())
	folder := GinkgoT().TempDir()
	Expect(reports.SaveCampaign(folder, saved.Campaign)).To(Succeed())
	return folder
}
