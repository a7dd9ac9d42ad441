package conformance_test

import (
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

// sample has the variants that are compared in a run that is not long.
var sample = []string{"prometheus-outage fixed", "rolebinding-roleref-changed as-reported", "webhook-blocks-own-pods as-reported"}

var cache scenarios.Cache

// runOnBoth returns the result of a run that goes the same way on both back ends.
func runOnBoth(scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Result {
	GinkgoHelper()
	judge := newReferee(GinkgoTB())
	options.Cache = &cache
	ours, err := scenarios.Run(scenario, options)
	Expect(err).NotTo(HaveOccurred())
	options.Backend = judge
	theirs, err := scenarios.Run(scenario, options)
	Expect(err).NotTo(HaveOccurred())

	judge.report(GinkgoTB())
	Expect(theirs.Backend).To(Equal("envtest"))
	Expect(theirs.Outcome).To(Equal(ours.Outcome))
	Expect(theirs.Violations).To(BeComparableTo(ours.Violations))
	Expect(theirs.Warnings).To(BeComparableTo(ours.Warnings))
	Expect(theirs.Workloads).To(BeComparableTo(ours.Workloads))
	Expect(theirs.TraceDigest).To(Equal(ours.TraceDigest))
	return theirs
}

func inCorpus(path string) string {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		Skip("UPSIM_CORPUS is not set")
	}
	return filepath.Join(corpus, path)
}

func update(from, to string) *scenarios.Scenario {
	from, to = inCorpus("releases/"+from), inCorpus("releases/"+to)
	return &scenarios.Scenario{Releases: []scenarios.Release{{Path: from}, {Path: to}}, Steps: []scenarios.Step{{Install: from}, {Update: to}}}
}

func rehearsal(dump string) *scenarios.Scenario {
	return &scenarios.Scenario{Cluster: scenarios.Cluster{Snapshot: dump}, Steps: []scenarios.Step{{UpdateNodes: true}}}
}

var _ = Describe("Both back ends give the same run", func() {
	for _, scenario := range scenarios.Library() {
		for _, variant := range scenario.Variants {
			name := scenario.Name + " " + variant.Name
			It("of the built-in "+name, func() {
				if !slices.Contains(sample, name) {
					onlyIfLong()
				}
				Expect(runOnBoth(scenario, scenarios.Options{Variant: variant.Name})).To(Pass())
			})
		}
	}

	It("of the real update from 4.2 to 4.3, with bug 1801300", func() {
		Expect(runOnBoth(update("4.2", "4.3"), scenarios.Options{Defects: []string{"keep-dropped-ports"}})).To(
			Violate("unique-port-names", "Deployment/openshift-machine-api/cluster-autoscaler-operator"))
	})

	DescribeTable("of the real update from 4.2 to 4.3, with another bug about ports", func(defect, breaks, subject string) {
		onlyIfLong()
		Expect(runOnBoth(update("4.2", "4.3"), scenarios.Options{Defects: []string{defect}})).To(Violate(breaks, subject))
	},
		Entry(nil, "unmerged-service-ports", "service-targets", "Service/openshift-machine-api/machine-api-operator"),
		Entry(nil, "undefaulted-target-port", "quiescent", "Service/openshift-cluster-version/cluster-version-operator"),
	)

	DescribeTable("of a real update", func(from, to string) {
		onlyIfLong()
		Expect(runOnBoth(update(from, to), scenarios.Options{})).To(And(HaveOutcome(invariant.Completed), Not(Violate("unique-port-names"))))
	}, Entry(nil, "4.2", "4.3"), Entry(nil, "4.19", "4.20"))

	It("of each recorded drain", func() {
		pattern := "drains/replicas-apart-with-budget.yaml"
		if *long {
			pattern = "drains/*.yaml"
		}
		dumps := must(filepath.Glob(inCorpus(pattern)))
		Expect(dumps).NotTo(BeEmpty())
		for _, dump := range dumps {
			By(dump)
			runOnBoth(rehearsal(dump), scenarios.Options{})
		}
	})

	DescribeTable("of a real dump", func(dump string) {
		onlyIfLong()
		runOnBoth(rehearsal(inCorpus(dump)), scenarios.Options{})
	}, Entry(nil, "dumps/must-gather"), Entry(nil, "dumps/support-bundle"), Entry(nil, "dumps/openshift-4.19.json"))
})
