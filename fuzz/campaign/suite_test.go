package campaign_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/scenarios"
)

const workerArgument = "work"

// TestMain is also the program of the workers that the specs start.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == workerArgument {
		fmt.Fprintln(os.Stderr, campaign.Work(misbehaving(os.Args[2])))
		os.Exit(2)
	}
	os.Exit(m.Run())
}

func TestCampaign(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Campaign")
}

// unlucky has two workloads with no budget, whose pods can be slower than a reboot.
// So each fails in some runs. Host ports keep their pods apart.
const unlucky = `
apiVersion: upsim/v1
kind: Scenario
name: unlucky
cluster:
  pools: [{name: worker, nodes: 3}]
  timings: {podStart: 10s-4m, reboot: 2m-5m}
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: web, ports: [{containerPort: 80, hostPort: 8080}]}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: db, ports: [{containerPort: 80, hostPort: 8081}]}]}
steps: [{updateNodes: true}]
`

// harmless never fails.
const harmless = `
apiVersion: upsim/v1
kind: Scenario
name: harmless
cluster: {pools: [{name: worker, nodes: 2}]}
steps: [{updateNodes: true}]
`

func parse(text string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Parse("scenario.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

// varying is a campaign in a new folder.
func varying(scenario string, runs int) campaign.Options {
	return campaign.Options{Scenario: parse(scenario), Runs: runs, Workers: 2, Folder: filepath.Join(GinkgoT().TempDir(), "out")}
}

func try(options campaign.Options) (*campaign.Summary, error) {
	return campaign.Run(context.Background(), options)
}

func run(options campaign.Options) *campaign.Summary {
	GinkgoHelper()
	summary, err := try(options)
	Expect(err).NotTo(HaveOccurred())
	return summary
}

func load(folder string) *campaign.Summary {
	GinkgoHelper()
	summary, err := campaign.Load(folder)
	Expect(err).NotTo(HaveOccurred())
	return summary
}

func write(path, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o777)).To(Succeed())
	Expect(os.WriteFile(path, []byte(text), 0o666)).To(Succeed())
}

func read(path string) string {
	GinkgoHelper()
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// substance is all of a summary that does not depend on where or how fast it ran.
func substance(s *campaign.Summary) campaign.Summary {
	kept := campaign.Summary{Runs: s.Runs, Inconclusive: s.Inconclusive, Coverage: s.Coverage, NeverReached: s.NeverReached}
	for _, finding := range s.Findings {
		finding.Folder = ""
		kept.Findings = append(kept.Findings, finding)
	}
	return kept
}

// replay runs a finding's file.
func replay(finding campaign.Finding) *scenarios.Result {
	GinkgoHelper()
	scenario, err := scenarios.Load(finding.Path())
	Expect(err).NotTo(HaveOccurred())
	result, err := scenarios.Run(scenario, scenarios.Options{})
	Expect(err).NotTo(HaveOccurred())
	return result
}
