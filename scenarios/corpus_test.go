package scenarios_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

var corpusCache scenarios.Cache

func inCorpus(path string) string {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		Skip("UPSIM_CORPUS is not set")
	}
	return filepath.Join(corpus, path)
}

func corpusUpdate(from, to string) *scenarios.Scenario {
	from, to = inCorpus("releases/"+from), inCorpus("releases/"+to)
	return &scenarios.Scenario{Releases: []scenarios.Release{{Path: from}, {Path: to}}, Steps: []scenarios.Step{{Install: from}, {Update: to}}}
}

func rehearsal(dump string) *scenarios.Scenario {
	return &scenarios.Scenario{Cluster: scenarios.Cluster{Snapshot: inCorpus(dump)}, Steps: []scenarios.Step{{UpdateNodes: true}}}
}

func runOnCorpus(scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Result {
	GinkgoHelper()
	options.Cache = &corpusCache
	result, err := scenarios.Run(scenario, options)
	Expect(err).NotTo(HaveOccurred())
	return result
}

func saying(invariant, subject string, texts ...string) OmegaMatcher {
	all := []OmegaMatcher{HaveField("Invariant", invariant), HaveField("Subject", subject)}
	for _, text := range texts {
		all = append(all, HaveField("Message", ContainSubstring(text)))
	}
	return ContainElement(And(all...))
}

// recordedDrain is what a real scheduler and kubectl did with a dump.
type recordedDrain struct {
	Outcome       invariant.Outcome
	FewestReady   int
	Unschedulable []string
	Refusal       string
}

func (recorded recordedDrain) mustMatch(result *scenarios.Result) {
	GinkgoHelper()
	Expect(result).To(HaveOutcome(recorded.Outcome))
	firstSentence := func(message string) string {
		sentence, _, _ := strings.Cut(message, ". ")
		return sentence
	}
	var wanted, waits []string
	for _, message := range recorded.Unschedulable {
		wanted = append(wanted, firstSentence(message))
	}
	if recorded.Refusal != "" {
		wanted = append(wanted, recorded.Refusal)
	}
	Expect(result.Workloads).To(HaveLen(1))
	for _, wait := range result.Workloads[0].Waits {
		if strings.HasPrefix(wait, "0/") {
			wait = firstSentence(wait)
		}
		waits = append(waits, wait)
	}
	Expect(waits).To(ContainElements(wanted))
	Expect(result.Workloads[0].FewestReady).To(Equal(recorded.FewestReady))
}

func recordedDrains() map[string]recordedDrain {
	files, err := filepath.Glob(inCorpus("drains/*.json"))
	Expect(files, err).NotTo(BeEmpty())
	drains := map[string]recordedDrain{}
	for _, file := range files {
		var recorded recordedDrain
		data, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Unmarshal(data, &recorded)).To(Succeed())
		drains["drains/"+strings.TrimSuffix(filepath.Base(file), ".json")+".yaml"] = recorded
	}
	return drains
}

var _ = Describe("Real releases", func() {
	const autoscaler = "Deployment/openshift-machine-api/cluster-autoscaler-operator"

	It("go from 4.2 to 4.3 with no duplicate port", func() {
		result := runOnCorpus(corpusUpdate("4.2", "4.3"), scenarios.Options{Allow: []string{"available=Deployment/openshift-console/downloads"}})
		Expect(result).To(And(Pass(), HaveOutcome(invariant.Completed), Not(Violate("unique-port-names"))))
	})

	It("show bug 1801300 on the manifests that caused it", func() {
		result := runOnCorpus(corpusUpdate("4.2", "4.3"), scenarios.Options{Defects: []string{"keep-dropped-ports"}})
		Expect(result.Violations).To(saying("unique-port-names", autoscaler, "metrics", "kube-rbac-proxy", "cluster-autoscaler-operator", "8080"))
		Expect(result.Violations).To(ContainElement(HaveField("Cause", ContainElement(ContainSubstring("update "+autoscaler)))))
	})

	It("go from 4.19 to 4.20 on 20 seeds, through every node", func() {
		digests := map[string]bool{}
		for seed := range uint64(20) {
			result := runOnCorpus(corpusUpdate("4.19", "4.20"), scenarios.Options{Seed: seed + 1})
			Expect(result).To(Pass())
			Expect(result.Nodes).To(Equal(scenarios.NodeCounts{Total: 6, Drained: 6, Rebooted: 6}))
			Expect(result.Warnings).To(saying("drift", "Deployment/openshift-cluster-node-tuning-operator/cluster-node-tuning-operator", "nodeSelector", "master"))
			digests[result.TraceDigest] = true
		}
		Expect(digests).To(HaveLen(20))
	})

	It("end as the real operator left them", func() {
		view := cluster.ViewOf(runOnCorpus(corpusUpdate("4.19", "4.20"), scenarios.Options{}).Objects)
		data, err := os.ReadFile(inCorpus("expected/updated-4.19-to-4.20.json"))
		Expect(err).NotTo(HaveOccurred())
		var expected unstructured.UnstructuredList
		Expect(expected.UnmarshalJSON(data)).To(Succeed())
		Expect(expected.Items).NotTo(BeEmpty())

		allocated := regexp.MustCompile(`^(status|spec\.clusterIPs?\b|metadata\.(uid|resourceVersion|generation|creationTimestamp|ownerReferences\[.*\]\.uid))`)
		var differences []string
		for _, want := range expected.Items {
			stored := view.Get(kube.KindOf(&want), want.GetNamespace(), want.GetName())
			Expect(stored).NotTo(BeNil(), kube.KeyOf(&want).String())
			got, err := convert.Object(stored)
			Expect(err).NotTo(HaveOccurred())
			for _, d := range fieldpath.Diff(want.Object, got.Object) {
				if !allocated.MatchString(d.Path) && !strings.Contains(d.Old, "registry.example/release") {
					differences = append(differences, kube.KeyOf(&want).String()+" "+d.Path+": want "+d.Old+", got "+d.New)
				}
			}
		}
		Expect(differences).To(BeEmpty())
	})
})

var _ = Describe("Real dumps", func() {
	It("drain as a real scheduler and kubectl drained them, on 20 seeds", func() {
		for dump, recorded := range recordedDrains() {
			By(dump)
			for seed := range uint64(20) {
				recorded.mustMatch(runOnCorpus(rehearsal(dump), scenarios.Options{Seed: seed + 1}))
			}
		}
	})

	It("give the same result as a must-gather and as one file", func() {
		gathered := runOnCorpus(rehearsal("dumps/must-gather"), scenarios.Options{})
		single := runOnCorpus(rehearsal("drains/replicas-share-a-zone-with-budget.yaml"), scenarios.Options{})
		Expect(gathered).To(HaveOutcome(invariant.Stuck))
		Expect(gathered.Violations).To(Equal(single.Violations))
		Expect(gathered.Workloads).To(Equal(single.Workloads))
	})

	It("say what a support bundle lacks", func() {
		result := runOnCorpus(rehearsal("dumps/support-bundle"), scenarios.Options{})
		Expect(result.Verdict).NotTo(Equal(scenarios.Passed))
		Expect(result.Warnings).To(ContainElement(And(HaveField("Invariant", "not-checked"), HaveField("Message", MatchRegexp("(?i)budget")))))
		Expect(result.Warnings).To(ContainElement(HaveField("Message", ContainSubstring("DaemonSet"))))
	})

	DescribeTable("keep every pod when nodes are left alone", func(dump string) {
		scenario := rehearsal(dump)
		scenario.Cluster.Nodes = scenarios.LeaveNodes
		var touched []string
		scheduled := regexp.MustCompile(`-\d{8}-\w{5}$`) // the pods of CronJobs come and go
		runOnCorpus(scenario, scenarios.Options{OnRequest: func(exchange kube.Exchange) {
			if exchange.Kind == kube.Pods.GroupKind && slices.Contains([]kube.Verb{kube.Create, kube.Delete, kube.Evict}, exchange.Verb) &&
				!scheduled.MatchString(exchange.Event.Key.Name) {
				touched = append(touched, exchange.Event.String())
			}
		}})
		Expect(touched).To(BeEmpty())
	}, Entry(nil, "dumps/support-bundle"), Entry(nil, "dumps/must-gather"), Entry(nil, "dumps/openshift-4.19.json"))

	It("refuse a minor update for the dump's own reason, unless it is forced", func() {
		scenario, target := rehearsal("dumps/openshift-4.19.json"), inCorpus("releases/4.20")
		scenario.Releases, scenario.Steps = []scenarios.Release{{Path: target}}, []scenarios.Step{{Update: target}}
		blocked := runOnCorpus(scenario, scenarios.Options{})
		Expect(blocked).To(HaveOutcome(invariant.Blocked))
		Expect(blocked.Violations).To(BeEmpty())
		Expect(blocked.Reason).To(ContainSubstring("v1beta1 group version is deprecated"))
		Expect(blocked.Prospects).To(HaveExactElements(HaveField("Accepted", true), HaveField("Accepted", false)))

		scenario.Steps[0].Force = true
		Expect(runOnCorpus(scenario, scenarios.Options{})).To(And(HaveOutcome(invariant.Completed), HaveField("Violations", BeEmpty())))
	})

	It("get fixes that work", func() {
		for _, dump := range []string{"drains/budget-allows-nothing.yaml", "drains/two-budgets.yaml"} {
			result := runOnCorpus(rehearsal(dump), scenarios.Options{})
			Expect(scenarios.TryFixes(rehearsal(dump), scenarios.Options{}, result)).To(Succeed())
			Expect(result.Violations).To(ContainElement(HaveField("Fix.Trial", Equal(&invariant.Trial{Cures: true, Passes: true}))), dump)
		}
	})
})
